// Package nodeparts lets the program reach what a node is made of. Package node
// keeps these out of its API, where libp2p's types would have to stay for good.
package nodeparts

import (
	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/internet"
	"github.com/nullmodem-net/nullmodem/internal/mesh"
)

// Parts belong to their node, which closes them.
type Parts struct {
	Home      *home.Home
	Mesh      *mesh.Mesh
	Discovery *discovery.Service
	Internet  *internet.Net
}

// Of returns the parts of a *node.Node. Package node sets it.
var Of func(node any) Parts
