package mainline

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/home"
)

const (
	fileVersion = 1
	maxFileSize = 1 << 20
	// maxRemembered nodes are kept, and triedAtOnce of them are asked at each try to join.
	maxRemembered, triedAtOnce = 64, 24
	rememberEvery              = 10 * time.Minute // at the longest
)

// nodesFile is only a cache: a damaged one is replaced, and one that cannot be written is done without.
type nodesFile struct {
	Version int `json:"version"`
	// Routers tells one DHT from another, so that a group's node never enters the public one.
	Routers []string         `json:"routers,omitempty"`
	Nodes   []netip.AddrPort `json:"nodes"`
}

func readNodes(path string) (file nodesFile, err error) {
	text, err := home.ReadText(path, maxFileSize)
	if err == nil {
		err = home.Decode(text, fileVersion, &file)
	}
	return file, err
}

// recall reads the nodes of the last start, if it was in the same DHT: the public one,
// or one with a router in common.
func (c *Client) recall() {
	file, err := readNodes(c.config.File)
	shared := slices.ContainsFunc(file.Routers, func(router string) bool { return slices.Contains(c.config.Routers, router) })
	if err == nil && (shared || len(file.Routers)+len(c.config.Routers) == 0) {
		c.locked(func() { c.remembered = file.Nodes[:min(len(file.Nodes), maxRemembered)] })
	}
}

// remember puts the nodes that answered last before those known earlier, and stores the list.
func (c *Client) remember() {
	nodes := c.goodNodes()
	if len(nodes) == 0 {
		return
	}
	slices.Reverse(nodes)
	var kept []netip.AddrPort
	c.locked(func() {
		for _, at := range append(nodes, c.remembered...) {
			if len(kept) < maxRemembered && !slices.Contains(kept, at) {
				kept = append(kept, at)
			}
		}
		c.remembered = kept
	})
	if _, err := readNodes(c.config.File); errors.Is(err, home.ErrNewer) {
		return
	}
	if text, err := json.MarshalIndent(nodesFile{Version: fileVersion, Routers: c.config.Routers, Nodes: kept}, "", "  "); err == nil {
		_ = home.WriteFile(c.config.File, append(text, '\n'))
	}
}

// someRemembered picks at random, so that each try to join asks others. Private
// addresses count only in a DHT that the user named.
func (c *Client) someRemembered() (nodes []netip.AddrPort) {
	c.locked(func() { nodes = slices.Clone(c.remembered) })
	nodes = slices.DeleteFunc(nodes, func(at netip.AddrPort) bool {
		return !at.Addr().Is4() || len(c.config.Routers) == 0 && !c.usable(at)
	})
	rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return nodes[:min(len(nodes), triedAtOnce)]
}
