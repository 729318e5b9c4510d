package main

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/nullmodem-net/nullmodem/lobbycompat"
	"github.com/nullmodem-net/nullmodem/node"
)

// serveLobby serves the lobby for N64 frontends, and returns its URL, if any. A
// player who has not asked for one still gets a node when the usual port is taken.
func (p *program) serveLobby(n *node.Node) (url string, stop func(), err error) {
	config, err := p.lobbyConfig()
	usual := config.Addr == lobbycompat.DefaultAddr
	if err != nil || strings.EqualFold(config.Addr, "off") || usual && n.Guest() {
		return "", func() {}, err
	}
	server, err := lobbycompat.Start(n, config)
	if err == nil {
		return server.URL(), func() { server.Close() }, nil
	}
	err = fmt.Errorf("%w; if another nullmodem or a netplay server has the port, stop it, or try another address or off in --lobby", err)
	if usual {
		p.out.warn(err.Error())
		err = nil
	}
	return "", func() {}, err
}

func (p *program) lobbyConfig() (lobbycompat.Config, error) {
	config := lobbycompat.Config{
		Addr: strings.TrimSpace(p.lobby), MOTD: p.motd, Auth: map[string]string{},
		Warn: func(err error) { p.out.warn(err.Error()) },
	}
	if net.ParseIP(config.Addr) != nil {
		_, port, _ := net.SplitHostPort(lobbycompat.DefaultAddr)
		config.Addr = net.JoinHostPort(config.Addr, port)
	}
	if _, _, err := net.SplitHostPort(config.Addr); err != nil && !strings.EqualFold(config.Addr, "off") {
		return config, usageError{fmt.Errorf("--lobby %q is no address: try %s, 0.0.0.0 for the whole LAN, or off", p.lobby, lobbycompat.DefaultAddr)}
	}
	for _, pair := range p.auth {
		emulator, secret, _ := strings.Cut(pair, "=")
		emulator = strings.TrimSpace(emulator)
		if emulator == "" || secret == "" {
			// What was typed may be the secret, so it is not repeated.
			return config, usageError{errors.New("--auth takes EMULATOR=SECRET, such as RMG=RMG")}
		}
		config.Auth[emulator] = secret
	}
	return config, nil
}
