package node

import (
	"sync"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
)

// announceTopic has this node found under a topic in both DHTs, until stop is called.
func (n *Node) announceTopic(topic internet.Topic) (stop func()) {
	n.moreTopics.Store(&topic, true)
	return sync.OnceFunc(func() { n.moreTopics.Delete(&topic) })
}

// topics returns what this node is found under in both DHTs, the most urgent first.
// awaited says that a player is waiting for somebody to look one up.
func (n *Node) topics() (topics []internet.Topic, awaited bool) {
	for topic := range n.moreTopics.Range {
		topics = append(topics, *topic.(*internet.Topic))
	}
	rooms := n.Joined()
	awaited = len(topics)+len(rooms) > 0
	for _, code := range n.heldCodes() {
		topics = append(topics, internet.OfCode(code.ID()))
	}
	for _, r := range rooms {
		topics = append(topics, internet.OfRoom(r.id))
	}
	return topics, awaited
}

// Published reports whether a code from [Node.Code] or [Room.Code] works beyond the LAN
// yet. That takes some seconds after a room opens, or the internet comes on.
func (n *Node) Published(code string) bool {
	typed := discovery.ParseText(code)
	if !typed.Form.IsCode() || typed.Err != nil {
		return false
	}
	topic := internet.OfCode(typed.Code.ID())
	return n.mainline.Announced(string(topic)) || n.internet.Announced(topic)
}
