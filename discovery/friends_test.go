package discovery

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
)

func TestOneContactMakesFriendsWhoFindEachOtherAgain(t *testing.T) {
	simulate(t, func(w *world) {
		annKey, annID := newKey(w)
		bobKey, bobID := newKey(w)
		annConfig := Config{Name: "ann", FriendsFile: filepath.Join(w.TempDir(), "friends.json")}
		bobConfig := Config{Name: "bob", FriendsFile: filepath.Join(w.TempDir(), "friends.json")}
		ann := start(w, w.host(faraway, libp2p.Identity(annKey)), annConfig)
		bob := start(w, w.host(faraway, libp2p.Identity(bobKey)), bobConfig)
		check(w, ann.Advertise(den))
		check(w, bob.Advertise(Advert{Room: 3, Name: "attic"}))
		contact := ann.Contact()
		p, err := bob.Reach(w.Context(), "add me: "+contact.String())
		check(w, err)
		if want := (Peer{ID: annID, Name: "ann", Friend: true, Connected: true, Shares: true}); p != want {
			w.Fatalf("got %+v, want %+v", p, want)
		}
		lists(w, bob, "den")
		time.Sleep(moment)
		lists(w, ann, "attic")

		// Each in turn comes back at a new address, and calls the other's last.
		restart := func(s *Service, config Config) *Service {
			check(w, s.Close())
			check(w, s.host.Close())
			time.Sleep(time.Minute)
			return start(w, w.host(faraway, libp2p.Identity(s.key)), config)
		}
		bob = restart(bob, bobConfig)
		comesToList(w, bob, "den")
		check(w, bob.Advertise(Advert{Room: 4, Name: "cellar"}))
		ann = restart(ann, annConfig)
		if got, want := ann.Peers(), []Peer{{ID: bobID, Name: "bob", Friend: true}}; !slices.Equal(got, want) {
			w.Fatalf("got %+v, want %+v", got, want)
		}
		comesToList(w, ann, "cellar")
		if ann.Contact().Secret != contact.Secret {
			w.Error("a restart spoilt the contact")
		}
	})
}

func TestUnfriendHidesRoomsBothWaysAndSpoilsTheContact(t *testing.T) {
	simulate(t, func(w *world) {
		ann, bob, cat := w.node(faraway), w.node(faraway), w.node(faraway)
		check(w, ann.Advertise(den))
		check(w, bob.Advertise(Advert{Room: 3, Name: "attic"}))
		contact := ann.Contact()
		check(w, bob.befriend(w.Context(), contact))
		check(w, cat.befriend(w.Context(), contact))
		check(w, ann.Unfriend(bob.host.ID()))
		for _, wait := range []time.Duration{moment, 12 * time.Second} {
			time.Sleep(wait)
			lists(w, ann)
			lists(w, bob)
			lists(w, cat, "den")
		}
		for range 2 {
			if err := bob.befriend(w.Context(), contact); err == nil || !strings.Contains(err.Error(), "no longer works") {
				w.Fatalf("got %v, want a refusal", err)
			}
		}
		lists(w, bob)
		check(w, bob.befriend(w.Context(), ann.Contact()))
		lists(w, bob, "den")
	})
}

func TestContactOfAnAbsentNodeIsPresentedLater(t *testing.T) {
	simulate(t, func(w *world) {
		config := Config{FriendsFile: filepath.Join(w.TempDir(), "friends.json")}
		ann, bob := start(w, w.host(faraway), config), w.node(faraway)
		contact := ann.Contact()
		check(w, ann.Close())
		check(w, ann.host.Close())
		ctx, cancel := context.WithTimeout(w.Context(), 10*time.Second)
		defer cancel()
		if bob.befriend(ctx, contact) == nil {
			w.Fatal("befriended a node that is not running")
		}
		w.hosts = 0
		ann = start(w, w.host(faraway, libp2p.Identity(ann.key)), config)
		check(w, ann.Advertise(den))
		comesToList(w, bob, "den")
	})
}

// friendsV1 must open in every later release.
const friendsV1 = `{
  "version": 1,
  "secret": "18446744073709551615",
  "friends": [
    {
      "id": "12D3KooWD3eckifWpRn9wQpMG9R9hX3sD158z7EqHWmweQAJU5SA",
      "name": "ann",
      "addrs": ["/ip4/192.168.1.20/tcp/44900"],
      "secret": "7"
    }
  ]
}`

func TestFriendsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "friends.json")
	load := func(content string) (friends, error) {
		check(t, os.WriteFile(path, []byte(content), 0o600))
		return loadFriends(path)
	}
	for _, content := range []string{friendsV1, "\ufeff" + strings.ReplaceAll(friendsV1, "\n", "\r\n\r\n")} {
		list, err := load(content)
		check(t, err)
		if list.secret != 1<<64-1 || len(list.byID) != 1 {
			t.Fatalf("got %+v", list)
		}
		for _, f := range list.byID {
			if f.Name != "ann" || f.Secret != 7 || f.Addrs[0].String() != "/ip4/192.168.1.20/tcp/44900" {
				t.Errorf("got %+v", f)
			}
		}
	}
	for content, cause := range map[string]string{
		friendsV1[:60]:                        "unexpected end",
		`{"version":2,"friends":{}}`:          "version 2, from a newer nullmodem, and this one reads version 1; update the program",
		`{}`:                                  "no version",
		`{"version":1,"friends":[null]}`:      "friend 1 has no ID",
		strings.Repeat(" ", maxFriendsFile+1): "larger than 4 MiB",
	} {
		if _, err := load(content); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, cause)
		}
	}
}

func FuzzFriendsFile(f *testing.F) {
	f.Add([]byte(friendsV1))
	f.Fuzz(func(t *testing.T, data []byte) {
		if list, err := parseFriends(data); err == nil && (list.secret == 0 || list.byID[""] != nil) {
			t.Fatalf("accepted %+v", list)
		}
	})
}
