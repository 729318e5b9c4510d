// Paint is a whole networked game. Run it in two terminals, or on two machines of
// one LAN: steer with w, a, s and d to paint the most, t to taunt, q to leave.
package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

const width, height, seats = 40, 12, 4

// world is the whole state, in fixed-size fields so that it saves as it is.
type world struct {
	Cells [height][width]byte
	X, Y  [seats]uint8
}

func (w *world) step(s lockstep.Step) error {
	for seat, key := range s.Inputs[:min(len(s.Inputs), seats)] {
		if len(key) == 0 || s.Number%4 != 0 { // nil is a seat that nobody has
			continue
		}
		move := strings.IndexByte("wasd", key[0]) + 1
		w.X[seat] = (w.X[seat] + [...]uint8{0, 0, width - 1, 0, 1}[move]) % width
		w.Y[seat] = (w.Y[seat] + [...]uint8{0, height - 1, 0, 1, 0}[move]) % height
		w.Cells[w.Y[seat]][w.X[seat]] = byte(seat + 1)
	}
	return nil
}

func (w *world) save(buf []byte) ([]byte, error) { return binary.Append(buf, binary.LittleEndian, w) }

func (w *world) restore(state []byte) error {
	return binary.Read(bytes.NewReader(state), binary.LittleEndian, w)
}

func (w *world) fingerprint() (uint64, error) {
	state, err := w.save(nil)
	return uint64(crc32.ChecksumIEEE(state)), err
}

func main() {
	if err := play(); err != nil {
		log.Fatal(err)
	}
}

func play() error {
	n, err := node.Start(node.Config{App: "example.com/paint@1"})
	if err != nil {
		return err
	}
	defer n.Close()
	room, err := enter(n)
	if err != nil {
		return err
	}
	if cooked, err := term.MakeRaw(int(os.Stdin.Fd())); err == nil {
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), cooked) }()
	}
	var key atomic.Uint32
	go func() {
		for typed := []byte{0}; typed[0] != 'q' && typed[0] != 3; { // 3 is Ctrl-C
			if _, err := os.Stdin.Read(typed); err != nil {
				break
			} else if typed[0] == 't' {
				_ = room.Send([]byte("you missed a spot"))
			} else {
				key.Store(uint32(typed[0]))
			}
		}
		room.Leave()
	}()

	for changed := room.Changed(); !room.Lobby().Running && room.Err() == nil; changed = room.Changed() {
		<-changed
	}
	w, said := &world{Y: [seats]uint8{1, 4, 7, 10}}, ""
	run := room.Play(room.Lobby().Start, lockstep.Game{
		Sample: func(_, _ int) []byte { return []byte{byte(key.Load())} },
		Step:   w.step, Save: w.save, Restore: w.restore, Fingerprint: w.fingerprint,
	})
	for range time.Tick(time.Second / 60) {
		progress, err := run.Advance()
		if room.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		for _, message := range room.Messages() {
			said = fmt.Sprintf("%q", message.Data)
		}
		screen := fmt.Sprintf("\x1b[H\x1b[Jstep %d %s\r\n", progress.Step, said)
		for _, row := range w.Cells {
			screen += strings.Map(func(cell rune) rune { return rune(".#o+x"[cell%5]) }, string(row[:])) + "\r\n"
		}
		fmt.Print(screen)
	}
	return nil
}

// enter joins the LAN's game, or else starts one that others can drop in to.
func enter(n *node.Node) (*node.Room, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	entrance := node.Entrance{PlayOn: true}
	if listing, err := n.Find(ctx, "paint"); err == nil {
		return n.Join(context.Background(), listing, entrance)
	} else if !errors.Is(err, node.ErrNotFound) {
		return nil, err
	}
	rules := lockstep.Options{Lane: true, Rollback: 8}
	room, err := n.Host(node.RoomConfig{Name: "paint", Settings: lobby.Settings{Seats: seats, Options: rules}}, entrance)
	if err != nil {
		return nil, err
	}
	return room, room.Start(node.StartConfig{})
}
