package link

import (
	"errors"
	"fmt"
)

// MaxData is how many serial bytes one message may carry. With its tag, such a
// message is 16 KiB, which every WebRTC DataChannel takes.
const MaxData = 16<<10 - 1

// ErrMessage is wrapped by the error for a message that breaks the wire format.
var ErrMessage = errors.New("bad link message")

// Tag is the first byte of a message, which says what follows.
type Tag byte

// The tags.
const (
	TagData Tag = 0x00
	TagRTS  Tag = 0x01
)

// Message is one message of a remote cable.
type Message struct {
	Tag Tag
	// Data is the serial bytes of a TagData message.
	Data []byte
	// Ready is the sender's RTS in a TagRTS message.
	Ready bool
}

// Append appends the message in the wire format to buf.
func (m Message) Append(buf []byte) []byte {
	buf = append(buf, byte(m.Tag))
	switch {
	case m.Tag != TagRTS:
		return append(buf, m.Data...)
	case m.Ready:
		return append(buf, 1)
	}
	return append(buf, 0)
}

// Parse reads one message. Its Data shares b's memory.
func Parse(b []byte) (Message, error) {
	if len(b) == 0 {
		return Message{}, fmt.Errorf("%w: it is empty, and must start with a tag", ErrMessage)
	}
	switch tag, body := Tag(b[0]), b[1:]; tag {
	case TagData:
		if len(body) > MaxData {
			return Message{}, fmt.Errorf("%w: %d serial bytes, and the limit is %d", ErrMessage, len(body), MaxData)
		}
		return Message{Tag: tag, Data: body}, nil
	case TagRTS:
		if len(body) != 1 || body[0] > 1 {
			return Message{}, fmt.Errorf("%w: tag 0x01 must be followed by one byte, 1 for ready or 0 for not", ErrMessage)
		}
		return Message{Tag: tag, Ready: body[0] == 1}, nil
	}
	return Message{}, fmt.Errorf("%w: unknown tag 0x%02X (0x00 is data, 0x01 is RTS); is the sender writing raw bytes?", ErrMessage, b[0])
}
