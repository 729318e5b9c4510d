package cableport

import (
	"io"
	"net"
	"testing"
)

func TestARawPortHangsUpOnAWebPage(t *testing.T) {
	for first, wantErr := range map[string]bool{"POST / HTTP/1.1\r\n\r\nbytes": true, "POSTCARD": false} {
		near, far := net.Pipe()
		go func() { _, _ = io.WriteString(far, first) }()
		end := &rawEnd{conn: near, greeted: true}
		if message, err := end.Receive(); (err != nil) != wantErr || wantErr != (len(message) == 0) {
			t.Errorf("%q gave %q and %v", first, message, err)
		}
	}
}
