// Package testjoin writes a request to join a room, for tests that cannot import the
// room's package. A test there checks that a room admits it.
package testjoin

import "github.com/nullmodem-net/nullmodem/wire"

// Request returns the packet by which an incarnation asks to join a room that needs no key.
func Request(room, incarnation uint64, app, name string, locals int) []byte {
	var profile, request, packet wire.Writer
	profile.Text(name)
	profile.Count(locals)
	profile.Bytes(nil) // no addresses

	request.Uint(0)    // a new transfer,
	request.Count(1)   // one chunk of it,
	request.Count(0)   // the first,
	request.Bool(true) // and it is a welcome
	request.Text(app)
	request.Bytes(profile)
	request.Bytes(nil)  // no proof of the key
	request.Bool(false) // never a member before

	packet.Fixed(room)
	packet.Byte(0) // not forwarded
	packet.Fixed(incarnation)
	packet = append(packet, 0, 0, 3) // to any incarnation, a request section
	packet.Bytes(request)
	return packet
}
