package main

import "github.com/nullmodem-net/nullmodem/node"

// serveLobby serves the lobby for N64 frontends, and returns its URL, if any.
func (a *app) serveLobby(*node.Node) (url string, stop func(), err error) {
	return "", func() {}, nil
}
