package lobbycompat_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"time"
)

var order = binary.BigEndian

// giveUpAfter is how long a real core waits for an input.
const giveUpAfter = 10 * time.Second

type key struct {
	buttons uint32
	plugin  byte
}

// core behaves on the wire as mupen64plus's does, at no speed limit. Its methods
// return errors, since each core has a goroutine of its own.
type core struct {
	tcp, udp net.Conn
	seat     int
	id       uint32
	plugin   byte
	// gopher sends its key only on reaching its own port, and a plugin byte only to change its pak.
	gopher bool
	press  func(count int) (k key, sent bool)

	target        byte
	registrations [24]byte
	held          [4]map[int]key
	read          [4][]key
	status        byte
}

// pressOf is what a seat holds at a count: something else every eighth.
func pressOf(seat, count int) uint32 { return uint32(seat+1)<<28 | uint32(count/8+1) }

func (c *client) core(seat int) *core {
	c.t.Helper()
	e := &core{
		tcp: c.site.dial(c.t, "tcp", c.port), udp: c.site.dial(c.t, "udp", c.port),
		seat: seat, id: uint32(1000 + seat), plugin: 5, held: [4]map[int]key{{}, {}, {}, {}},
	}
	e.press = func(count int) (key, bool) { return key{pressOf(seat, count), e.plugin}, true }
	return e
}

func coresOf(clients []*client) []*core {
	var cores []*core
	for seat, c := range clients {
		cores = append(cores, c.core(seat))
	}
	return cores
}

// together runs f for each core at once, and ends the test if any fails.
func together(t *testing.T, cores []*core, f func(*core) error) {
	t.Helper()
	errs := make([]error, len(cores))
	var group sync.WaitGroup
	for i, c := range cores {
		group.Go(func() {
			if err := f(c); err != nil {
				errs[i] = fmt.Errorf("player %d: %w", c.seat+1, err)
			}
		})
	}
	group.Wait()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// call sends a command on TCP, and reads an answer of that size.
func (c *core) call(size int, command ...[]byte) ([]byte, error) {
	answer := make([]byte, size)
	_ = c.tcp.SetDeadline(time.Now().Add(2 * patience))
	_, err := c.tcp.Write(slices.Concat(command...))
	if err == nil {
		_, err = io.ReadFull(c.tcp, answer)
	}
	return answer, err
}

func u32[N int | uint32](n N) []byte { return order.AppendUint32(nil, uint32(n)) }

var errRefused = errors.New("the registration was refused")

func (c *core) register() error {
	answer, err := c.call(2, []byte{5, byte(c.seat), c.plugin, 0}, u32(c.id))
	if c.target = answer[1]; err == nil && answer[0] != 1 {
		return errRefused
	}
	return err
}

func (c *core) learnSeats() error {
	answer, err := c.call(24, []byte{6})
	c.registrations = [24]byte(answer)
	return err
}

func (c *core) boot() error {
	if err := c.register(); err != nil {
		return err
	}
	return c.learnSeats()
}

func (c *core) sendKey(count int) {
	if k, sent := c.press(count); sent {
		_, _ = c.udp.Write(slices.Concat([]byte{0, byte(c.seat)}, u32(count), u32(k.buttons), []byte{k.plugin}))
	}
}

func (c *core) sendSync(vi int, register byte) {
	_, _ = c.udp.Write(slices.Concat([]byte{4}, u32(vi), slices.Repeat([]byte{register}, 128)))
}

func (c *core) polls() int { return len(c.read[c.seat]) }

// play polls every controller so many more times.
func (c *core) play(polls int) error {
	for range polls {
		count := c.polls()
		for seat := range 4 {
			if c.gopher && seat == c.seat || !c.gopher && seat == 0 {
				c.sendKey(count)
			}
			if order.Uint32(c.registrations[6*seat:]) == 0 {
				continue
			}
			if err := c.poll(seat, count); err != nil {
				return err
			}
		}
	}
	return nil
}

// playUntil plays until the status has these bits.
func (c *core) playUntil(bits byte) error {
	for limit := time.Now().Add(patience); c.status&bits != bits; {
		if time.Now().After(limit) {
			return fmt.Errorf("the status is %05b, and lacks %05b", c.status, bits)
		}
		if err := c.play(1); err != nil {
			return err
		}
	}
	return nil
}

func (c *core) poll(seat, count int) error {
	buffer := make([]byte, 512)
	for limit := time.Now().Add(giveUpAfter); time.Now().Before(limit); {
		_, _ = c.udp.Write(slices.Concat([]byte{2, byte(seat)}, u32(c.id), u32(count), []byte{0, byte(len(c.held[seat]))}))
		_ = c.udp.SetReadDeadline(time.Now().Add(5 * time.Millisecond))
		for {
			if k, ok := c.held[seat][count]; ok {
				c.read[seat] = append(c.read[seat], k)
				delete(c.held[seat], count)
				return nil
			}
			n, err := c.udp.Read(buffer)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				break
			} else if err != nil {
				return err
			}
			if n < 5 || buffer[0] != 1 || buffer[3] != 0 || n != 5+9*int(buffer[4]) {
				return fmt.Errorf("the packet %x is not of type 1 with no lag", buffer[:n])
			}
			c.status = buffer[2]
			for in := range slices.Chunk(buffer[5:n], 9) {
				if count := int(order.Uint32(in)); count >= len(c.read[buffer[1]]) {
					c.held[buffer[1]][count] = key{order.Uint32(in[4:]), in[8]}
				}
			}
		}
	}
	return fmt.Errorf("gave up on player %d's input %d", seat+1, count)
}

// wantSameInputs checks that cores read the same as far as all have got, and
// that each one's presses came in order with none left out.
func wantSameInputs(t testing.TB, cores ...*core) {
	t.Helper()
	for _, c := range cores {
		for seat, read := range c.read {
			first := cores[0].read[seat]
			if n := min(len(read), len(first)); !slices.Equal(read[:n], first[:n]) {
				t.Errorf("players %d and %d read other inputs of player %d", cores[0].seat+1, c.seat+1, seat+1)
			}
		}
		presses := 0
		for count, k := range c.read[c.seat] {
			if k.buttons == pressOf(c.seat, 8*presses) {
				presses++
			} else if presses == 0 && k.buttons != 0 || presses > 0 && k.buttons != pressOf(c.seat, 8*presses-8) {
				t.Fatalf("player %d read its own input %d as %08x, after %d presses", c.seat+1, count, k.buttons, presses)
			}
		}
		const longestDelay = 40
		if want := max((c.polls()-longestDelay)/8, 1); presses < want {
			t.Errorf("%d of player %d's presses came in %d polls, want %d", presses, c.seat+1, c.polls(), want)
		}
	}
}

// wantStatus checks what each core was last told.
func wantStatus(t *testing.T, want byte, cores ...*core) {
	t.Helper()
	for _, c := range cores {
		if c.status != want {
			t.Errorf("player %d's status is %05b, want %05b", c.seat+1, c.status, want)
		}
	}
}

func bootAndPlay(polls int) func(*core) error {
	return func(c *core) error {
		if err := c.boot(); err != nil {
			return err
		}
		return c.play(polls)
	}
}

func leftBit(seat int) byte { return 2 << seat }
