package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node"
)

// A code is printed for friends beyond the LAN only once a DHT has it.

// publishWithin is how long that may take before the user is warned.
const publishWithin = 20 * time.Second

// invitationFromAfar says that a room's code is on its way, if it is.
func invitationFromAfar(n *node.Node) []string {
	if !n.Internet() {
		return nil
	}
	return []string{"Five words for friends elsewhere follow in a moment."}
}

// printRoomCode waits for the room that is being opened, and then for its code to work.
func (p *program) printRoomCode(ctx context.Context, opened <-chan *node.Room, n *node.Node, game *play.Game) {
	select {
	case r := <-opened:
		retry.Sleep(ctx, pathsEvery) // the room's greeting is printed first
		command := "nullmodem join %s"
		if game.Hash != play.Paddles {
			command += " GAME"
		}
		p.printOncePublished(ctx, n, r.Code, "From anywhere, a friend types:", command)
	case <-ctx.Done():
	}
}

func (p *program) printContactCode(ctx context.Context, n *node.Node) {
	p.printOncePublished(ctx, n, n.Code, "From anywhere, a friend can add you with:", "nullmodem --peer %s")
}

// printOncePublished puts the code in command's %s. It gives up on a room that has closed, whose code is empty.
func (p *program) printOncePublished(ctx context.Context, n *node.Node, current func() string, heading, command string) {
	var waited time.Duration
	for range retry.Every(ctx, pathsEvery) {
		code := current()
		if code == "" {
			return
		}
		if n.Published(code) {
			p.out.event("published", fields{"code": code}, heading, "    "+fmt.Sprintf(command, code)+" "+p.sameInternet())
			return
		}
		if n.Internet() {
			waited += pathsEvery
			if waited == publishWithin {
				p.out.warn("friends beyond this network cannot find you yet, and nullmodem keeps trying. To see why: nullmodem doctor " + p.sameInternet())
			}
		}
	}
}
