package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/nullmodem-net/nullmodem/node"
)

// agrees asks the player. It stops waiting at Ctrl-C.
func (p *program) agrees(ctx context.Context, input io.Reader, question string) bool {
	p.out.note(question + " [y/N]")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(input).ReadString('\n') // no answer is no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-ctx.Done():
		return false
	}
}

// canOfferInternet reports whether a person is there to be asked, and has not said already.
func (p *program) canOfferInternet() bool {
	return !p.json && !p.given("internet") && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

// wantsInternet asks whether to do as --internet does, which is for this start only.
func (p *program) wantsInternet(ctx context.Context, reason string) bool {
	p.out.note(reason + ". On the internet, strangers can see your IP address and that you run nullmodem, and your router is asked to open a port.")
	return p.agrees(ctx, os.Stdin, "Look on the internet this time?")
}

// withNodeForCode is withNode, which starts again on the internet if a code needs that and the player agrees.
func (p *program) withNodeForCode(ctx context.Context, use func(*node.Node) error) error {
	err := p.withNode(use)
	if errors.Is(err, node.ErrNoInternet) && ctx.Err() == nil && p.canOfferInternet() && p.wantsInternet(ctx, "nobody on this LAN has that code") {
		p.internet = true
		return p.withNode(use)
	}
	return err
}
