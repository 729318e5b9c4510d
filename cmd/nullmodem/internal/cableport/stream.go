package cableport

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/nullmodem-net/nullmodem/link"
)

// maxMessage is a tag and the most data.
const maxMessage = 1 + link.MaxData

// Stream carries link messages on a reliable byte stream, each after its length
// as a varint. One goroutine may receive while another sends.
type Stream struct {
	reader *bufio.Reader
	writer io.Writer
	frame  []byte
}

// NewStream returns a Stream on rw.
func NewStream(rw io.ReadWriter) *Stream {
	return &Stream{reader: bufio.NewReader(rw), writer: rw}
}

// Send writes one message, as link.Remote.Next gives it, in one Write.
func (s *Stream) Send(message []byte) error {
	s.frame = append(binary.AppendUvarint(s.frame[:0], uint64(len(message))), message...)
	_, err := s.writer.Write(s.frame)
	return err
}

// Receive reads one message, as link.Remote.Receive takes it, into memory that
// the caller may keep. It returns io.EOF only if the stream ends between messages.
func (s *Stream) Receive() ([]byte, error) {
	size, err := binary.ReadUvarint(s.reader)
	if err != nil {
		return nil, err
	}
	if size > maxMessage {
		return nil, fmt.Errorf("%w: it is %d bytes long, and the limit is %d", link.ErrMessage, size, maxMessage)
	}
	message := make([]byte, size)
	if _, err := io.ReadFull(s.reader, message); errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	return message, nil
}
