package node

import "github.com/nullmodem-net/nullmodem/node/internal/room"

// MaxDatagram is the size of the largest datagram, in bytes.
const MaxDatagram = room.MaxDatagram

// SendDatagram sends data to one member at once, outside the log. It travels as inputs do,
// through a third member if need be, and may be lost, repeated or overtaken. It never
// waits, and fails only if data is over [MaxDatagram] or the room is over.
func (r *Room) SendDatagram(person string, data []byte) error {
	return r.do(func() error { return r.core.SendDatagram(person, data) })
}

// HandleDatagrams has handle called for each datagram from a member, in place of the last
// handler. With nil they are dropped. It is called from many goroutines at once, and may
// call the room. It must not block, nor keep data after it returns.
func (r *Room) HandleDatagrams(handle func(from string, data []byte)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onDatagram = handle
}

// datagram is one that the packet being received has brought.
type datagram struct {
	from string
	data []byte
}

func (r *Room) hearDatagram(from string, data []byte) { r.datagram = datagram{from, data} }

// unlockAndHandle is unlock, and then passes on the datagram that has arrived, if one has.
func (r *Room) unlockAndHandle() {
	d, handle := r.datagram, r.onDatagram
	r.datagram = datagram{}
	r.unlock()
	if d.from != "" && handle != nil {
		handle(d.from, d.data)
	}
}
