package discovery

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

const (
	friendsVersion = 1
	maxFriends     = 256
	maxFriendsFile = 4 << 20
)

type friend struct {
	ID     peer.ID        `json:"id"`
	Name   string         `json:"name,omitempty"`
	Addrs  []ma.Multiaddr `json:"addrs,omitempty"`
	Secret uint64         `json:"secret,omitempty,string"` // from their contact, until they have accepted it
}

type friendsFile struct {
	Version int      `json:"version"`
	Secret  uint64   `json:"secret,string"` // in this node's contact
	Friends []friend `json:"friends"`
}

// friends is the file's content while the node runs.
type friends struct {
	secret uint64
	byID   map[peer.ID]*friend
	dirty  bool // not yet saved
}

// random is never zero, which stands for none.
func random() uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:]) // never fails
	return max(1, binary.LittleEndian.Uint64(b[:]))
}

func loadFriends(path string) (friends, error) {
	data, err := home.ReadText(path, maxFriendsFile)
	if path == "" || errors.Is(err, fs.ErrNotExist) {
		return parseFriends(nil)
	}
	var list friends
	if err == nil {
		list, err = parseFriends(data)
	}
	if errors.Is(err, home.ErrNewer) {
		return list, fmt.Errorf("cannot read the friends in %s: %w; update the program", path, err)
	}
	if err != nil {
		return list, fmt.Errorf("cannot read the friends in %s: %w; move the file away to start without them", path, err)
	}
	return list, nil
}

func parseFriends(data []byte) (friends, error) {
	list := friends{byID: map[peer.ID]*friend{}}
	var file friendsFile
	if len(bytes.TrimSpace(data)) > 0 {
		err := home.Decode(data, friendsVersion, &file)
		switch {
		case err != nil:
			return list, err
		case file.Version < 1:
			return list, errors.New("it has no version")
		case len(file.Friends) > maxFriends:
			return list, fmt.Errorf("it has %d friends and the most is %d", len(file.Friends), maxFriends)
		}
	}
	list.secret = file.Secret
	if list.secret == 0 {
		list.secret, list.dirty = random(), true
	}
	for i, f := range file.Friends {
		if f.ID == "" {
			return list, fmt.Errorf("friend %d has no ID", i+1)
		}
		f.Name = clip(f.Name)
		f.Addrs = p2p.Merge(maxKeptAddrs, f.Addrs)
		list.byID[f.ID] = &f
	}
	return list, nil
}

// saveFriends writes the file if it is out of date. It takes Service.mu, and
// does not hold it while the disk works.
func (s *Service) saveFriends() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	if !s.friends.dirty || s.friendsFile == "" {
		s.mu.Unlock()
		return nil
	}
	file := friendsFile{Version: friendsVersion, Secret: s.friends.secret, Friends: []friend{}}
	for _, id := range slices.Sorted(maps.Keys(s.friends.byID)) {
		file.Friends = append(file.Friends, *s.friends.byID[id])
	}
	s.friends.dirty = false
	s.mu.Unlock()
	data, err := json.MarshalIndent(file, "", "  ")
	if err == nil {
		err = home.WriteFile(s.friendsFile, append(data, '\n'))
	}
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.friends.dirty = true
		return fmt.Errorf("save the friends: %w", err)
	}
	return nil
}

// Contact returns this node's contact, with its present addresses. It works
// for any number of people, until the next [Service.Unfriend].
func (s *Service) Contact() Contact {
	addrs := p2p.Merge(maxKeptAddrs, s.ownAddrs())
	s.mu.Lock()
	defer s.mu.Unlock()
	return Contact{Peer: peer.AddrInfo{ID: s.host.ID(), Addrs: addrs}, Secret: s.friends.secret}
}

// befriend makes this node and the contact's friends of each other, and waits
// until the other has agreed. If ctx ends first, it fails but the friend is
// remembered, and the contact is presented when the two next meet.
func (s *Service) befriend(ctx context.Context, c Contact) error {
	id := c.Peer.ID
	if err := s.checkPeer(id); err != nil {
		return err
	}
	s.mu.Lock()
	f := s.addFriend(c.Peer)
	if f == nil {
		s.mu.Unlock()
		return fmt.Errorf("this node has %d friends, which is the most; remove one first", maxFriends)
	}
	f.Secret = c.Secret
	s.keep(c.Peer, 0)
	if x := s.newest(id); x != nil && x.heard != nil {
		s.hearOfFriendship(x, *x.heard) // it may have answered already
	}
	s.greetAll()
	s.mu.Unlock()
	if err := s.saveFriends(); err != nil {
		return err
	}
	err := s.await(ctx, id, func(h *hello) (bool, error) {
		if s.friends.byID[id] == nil {
			return true, errors.New("this contact no longer works, because its maker has removed a friend since; ask for a new one")
		}
		return h.friend && h.shares, nil
	})
	return errors.Join(err, s.saveFriends())
}

// IsFriend reports whether this node counts a peer as a friend.
func (s *Service) IsFriend(id peer.ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.friends.byID[id] != nil
}

// addFriend returns nil if the list is full.
func (s *Service) addFriend(p peer.AddrInfo) *friend {
	f := s.friends.byID[p.ID]
	if f == nil {
		if len(s.friends.byID) >= maxFriends {
			return nil
		}
		f = &friend{ID: p.ID}
		s.friends.byID[p.ID] = f
	}
	f.Addrs, s.friends.dirty = p2p.Merge(maxKeptAddrs, p.Addrs, f.Addrs), true
	s.changed.Fire()
	return f
}

// Unfriend forgets a friend, who from then on sees only what any other peer
// would. Since the friend may hold this node's contact, the contact
// changes too; other friends stay.
func (s *Service) Unfriend(id peer.ID) error {
	s.mu.Lock()
	if s.friends.byID[id] != nil {
		s.friends.secret = random()
		s.removeFriend(id)
	}
	s.mu.Unlock()
	return s.saveFriends()
}

func (s *Service) removeFriend(id peer.ID) {
	delete(s.friends.byID, id)
	s.friends.dirty = true
	s.forget(id)
	s.listing.dropFrom(id, func(e *entry) bool { return e.near })
	s.greetAll()
	s.changed.Fire()
}

func (s *Service) hearOfFriendship(x *exchange, h hello) {
	id := x.conn.RemotePeer()
	f := s.friends.byID[id]
	if f == nil && h.secret == s.friends.secret && (s.blocked == nil || !s.blocked(id)) {
		f = s.addFriend(peer.AddrInfo{ID: id})
	}
	if f == nil {
		x.refused = h.secret
		s.greet(x)
		return
	}
	if !h.friend && f.Secret != 0 && h.refused == f.Secret {
		s.removeFriend(id)
		return
	}
	was := *f
	if h.friend {
		f.Secret, f.Name, f.Addrs = 0, h.name, p2p.Merge(maxKeptAddrs, h.addrs, f.Addrs)
	}
	if f.Secret != was.Secret || f.Name != was.Name || !slices.EqualFunc(f.Addrs, was.Addrs, ma.Multiaddr.Equal) {
		s.friends.dirty = true
	}
	s.keep(peer.AddrInfo{ID: id, Addrs: f.Addrs}, 0)
	s.greetAll()
}
