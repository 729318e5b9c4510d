package discovery

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

func addrsOf(texts ...string) (addrs []ma.Multiaddr) {
	for _, text := range texts {
		addrs = append(addrs, ma.StringCast(text))
	}
	return addrs
}

var (
	testID      = peer.ID(string(ed25519ID) + "0123456789abcdefghijklmnopqrstuv")
	testPeer    = peer.AddrInfo{ID: testID, Addrs: addrsOf("/ip4/192.168.1.20/udp/44900/quic-v1", "/ip4/192.168.1.20/tcp/44900")}
	testContact = Contact{Peer: testPeer, Secret: 0x0123456789abcdef}
	testInvite  = Invite{Room: 42, Key: []byte("sixteen byte key"), Peers: []peer.AddrInfo{testPeer, {
		ID: peer.ID("\x12\x20" + strings.Repeat("x", 32)), Addrs: addrsOf("/ip6/2001:db8::1/tcp/5", "/dns4/example.com/tcp/6"),
	}}}
)

func TestVersionOneCodesStayReadable(t *testing.T) {
	const (
		contact = "nmc11fn40r32chk6gtkcdsr75gp4rv4cnk6et39d9nprvbedxr72wkkehtqc083r2m0257fspnrjst54c0qmytrkm"
		invite  = "nmi1496580000000000043kd5w78sb5drg64ybmcmg6psbs40r32chk6gtkcdsr75gp4rv4cnk6et39d9nprvbedxr72wkkehtqc083r2m0251228g7gy3rf1w7gy3rf1w7gy3rf1w7gy3rf1w7gy3rf1w7gy3rf1w7gy021rg023dr0000000000000000000g018020v0psbrc5pq0v355shpyv86003cg1k8ew"
	)
	if got, err := ParseContact(contact); err != nil || !reflect.DeepEqual(got, testContact) {
		t.Errorf("got %v, %v; want %v", got, err, testContact)
	}
	if got, err := ParseInvite(invite); err != nil || !reflect.DeepEqual(got, testInvite) {
		t.Errorf("got %v, %v; want %v", got, err, testInvite)
	}
}

func TestCodesSurviveChatProgramsAndShells(t *testing.T) {
	code := testInvite.String()
	if !regexp.MustCompile(`^[a-z0-9]+$`).MatchString(code) {
		t.Fatalf("%s would need quoting", code)
	}
	every := func(gap string) string { return regexp.MustCompile(`.{7}`).ReplaceAllString(code, "${0}"+gap) }
	for _, text := range []string{
		strings.ToUpper(code), "“" + code + "”.", "`" + code + "`", every(" "), every("\r\n> "), every("\u200b"), every("-\n"),
		"Unmistakable fun! Type nullmodem join " + code + " and wait for me",
		"me: " + testContact.String() + " room: " + code,
		code[:40] + " oops, again: " + code,
		strings.NewReplacer("0", "O", "1", "l").Replace(code),
	} {
		if got, err := ParseInvite(text); err != nil || !reflect.DeepEqual(got, testInvite) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestDamagedCodesNameTheCause(t *testing.T) {
	code := testInvite.String()
	refused := func(text string, want error) {
		t.Helper()
		if _, err := ParseInvite(text); !errors.Is(err, want) {
			t.Fatalf("%.200q: got %v, want %v", text, err, want)
		}
	}
	refused("", errNoCode)
	refused("den", errNoCode)
	refused(strings.Repeat(" ", maxTokenText)+code, errNoCode)
	refused(testContact.String(), ErrWrongKind)
	refused("nmi2"+code[prefixSize:], errNewer)
	for i := prefixSize + minToken; i < len(code); i++ {
		refused(code[:i], errCutShort)
	}
	// The last letter has spare bits.
	for i := prefixSize; i < len(code)-1; i++ {
		for _, letter := range tokenAlphabet + "u" {
			if byte(letter) != code[i] {
				refused(code[:i]+string(letter)+code[i+1:], errMistyped)
			}
		}
	}
}

func TestContactKeepsTheAddressesLikeliestToWork(t *testing.T) {
	c := Contact{Peer: peer.AddrInfo{ID: testID, Addrs: addrsOf(
		"/ip4/127.0.0.1/tcp/1", "/ip4/172.17.0.1/tcp/1", "/ip4/10.8.0.2/tcp/1", "/ip6/2001:db8::1/tcp/1",
		"/ip6/2001:db8::2/tcp/1", "/ip4/192.168.1.20/tcp/1", "/ip4/203.0.113.5/tcp/1", "/ip4/0.0.0.0/tcp/1",
		"/ip4/192.168.1.20/udp/1/webrtc-direct/certhash/uEiDDq4_xNyDorZBH3TlGazyJdOWSwvo4PUo5YHFMrvDE8g",
	)}}
	got, err := ParseContact(c.String())
	want := addrsOf("/ip4/203.0.113.5/tcp/1", "/ip4/192.168.1.20/tcp/1", "/ip6/2001:db8::1/tcp/1", "/ip4/10.8.0.2/tcp/1")
	if err != nil || !reflect.DeepEqual(got.Peer.Addrs, want) {
		t.Errorf("got %v, %v; want %v", got.Peer.Addrs, err, want)
	}
}

func TestInviteHasTheLANsAddressAndTheTailnetsBeforeAContainers(t *testing.T) {
	addrs := addrsOf("/ip4/172.17.0.1/tcp/1", "/ip6/2001:db8::1/tcp/1", "/ip4/100.101.1.1/tcp/1", "/ip4/10.0.0.5/tcp/1")
	got, err := ParseInvite(Invite{Peers: []peer.AddrInfo{{ID: testID, Addrs: addrs}}}.String())
	if err != nil || !reflect.DeepEqual(got.Peers[0].Addrs, addrs[1:]) {
		t.Errorf("got %v, %v; want %v", got.Peers, err, addrs[1:])
	}
}

// FuzzCodes also wraps its input in a good checksum, to reach the fields behind it.
func FuzzCodes(f *testing.F) {
	for kind, code := range map[tokenKind]string{contactToken: testContact.String(), inviteToken: testInvite.String()} {
		payload, err := kind.decode(code)
		check(f, err)
		f.Add(payload)
		f.Add([]byte(code))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, text := range []string{string(data), contactToken.encode(data), inviteToken.encode(data)} {
			if c, err := ParseContact(text); err == nil {
				if again, err := ParseContact(c.String()); err != nil || again.Peer.ID != c.Peer.ID || again.Secret != c.Secret {
					t.Fatalf("%v came back as %v, %v", c, again, err)
				}
			}
			if v, err := ParseInvite(text); err == nil {
				if again, err := ParseInvite(v.String()); err != nil || again.Room != v.Room || len(again.Peers) != len(v.Peers) {
					t.Fatalf("%v came back as %v, %v", v, again, err)
				}
			}
		}
	})
}
