package discovery

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

var (
	hostName   = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)
	numberLike = regexp.MustCompile(`^[\d.]+$`)
)

// Reach connects to the node that a user named. A contact makes the two
// friends. Anything else is kept connected until Close:
// a multiaddr, with or without its /p2p/ part, or an IP address or host name,
// with or without a port. Where the text has no ID, whoever answers is believed.
//
// The other node may not have started yet, so Reach keeps trying until ctx
// ends. Text that can never work fails at once.
func (s *Service) Reach(ctx context.Context, text string) (Peer, error) {
	var id peer.ID
	var err error
	if form := ParseText(text).Form; form == FormContact || form == FormInvite {
		var c Contact
		if c, err = ParseContact(text); err == nil {
			id, err = c.Peer.ID, s.befriend(ctx, c)
		}
	} else {
		var p peer.AddrInfo
		if p, err = s.resolve(ctx, unquote(text)); err == nil {
			id, err = p.ID, s.connect(ctx, p)
		}
		if err != nil {
			err = fmt.Errorf("cannot reach %.80q: %w", unquote(text), err)
		}
	}
	if err != nil {
		return Peer{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.describe(id), nil
}

// splitAddress reads a bare address.
func splitAddress(text string) (host string, port uint16, err error) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		host, portText = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), strconv.Itoa(DefaultPort)
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || number == 0 {
		return "", 0, errors.New("the port must be a number from 1 to 65535")
	}
	ip, err := netip.ParseAddr(host)
	switch {
	case err != nil && (len(host) > 253 || !hostName.MatchString(host) || numberLike.MatchString(host)):
		return "", 0, errors.New("it is not a contact or an address; an address looks like 192.168.1.20 or 192.168.1.20:44900")
	case ip.IsUnspecified() || ip.IsMulticast() || ip.Is6() && ip.IsLinkLocalUnicast():
		return "", 0, errors.New("that kind of address cannot be dialled; use another of the machine's addresses")
	}
	return host, uint16(number), nil
}

func (s *Service) resolve(ctx context.Context, text string) (peer.AddrInfo, error) {
	var p peer.AddrInfo
	if strings.HasPrefix(text, "/") {
		addr, err := ma.NewMultiaddr(text)
		if err != nil {
			return p, err
		}
		addr, p.ID = peer.SplitAddr(addr)
		if len(addr) > 0 {
			p.Addrs = []ma.Multiaddr{addr}
		}
	} else {
		host, port, err := splitAddress(text)
		if err != nil {
			return p, err
		}
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			return p, fmt.Errorf("no machine of that name was found; check the spelling, or use its IP address: %w", err)
		}
		for _, ip := range ips[:min(len(ips), maxEndpoints)] {
			p.Addrs = append(p.Addrs, p2p.Endpoint{At: netip.AddrPortFrom(ip, port), Transports: p2p.OverQUIC | p2p.OverTCP}.Addrs()...)
		}
	}
	for pauses := (retry.Backoff{First: firstRedial}); p.ID == ""; {
		var err error
		if p.ID, err = s.whoIsAt(ctx, p.Addrs); err == nil {
			break
		}
		if errors.Is(err, swarm.ErrDialToSelf) {
			return p, errSelf
		}
		select {
		case <-time.After(pauses.Next(askedRedial)):
		case <-s.ctx.Done():
			return p, errClosed
		case <-ctx.Done():
			return p, &dialError{errors.Join(ctx.Err(), err)}
		}
	}
	return p, nil
}

// whoIsAt tries all addresses at once, so that a blocked transport costs no time.
func (s *Service) whoIsAt(ctx context.Context, addrs []ma.Multiaddr) (peer.ID, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ids, errs := make([]peer.ID, len(addrs)), make([]error, len(addrs))
	var probes sync.WaitGroup
	for i, addr := range addrs {
		probes.Go(func() {
			ids[i], errs[i] = s.probe(ctx, addr)
			if errs[i] == nil {
				cancel()
			}
		})
	}
	probes.Wait()
	for _, id := range ids {
		if id != "" {
			return id, nil
		}
	}
	return "", errors.Join(errs...)
}

// probe learns the ID at an address.
//
// Workaround: libp2p dials only peers that it can name. So probe asks for one that
// does not exist, and the handshake's error names the real one.
func (s *Service) probe(ctx context.Context, addr ma.Multiaddr) (peer.ID, error) {
	_, key, err := crypto.GenerateKeyPair(crypto.Ed25519, 0)
	if err != nil {
		return "", err
	}
	nobody, err := peer.IDFromPublicKey(key)
	if err != nil {
		return "", err
	}
	s.host.Peerstore().AddAddr(nobody, addr, peerstore.TempAddrTTL)
	defer s.host.Peerstore().ClearAddrs(nobody)
	_, err = s.host.Network().DialPeer(ctx, nobody)
	if mismatch, ok := errors.AsType[sec.ErrPeerIDMismatch](err); ok {
		return mismatch.Actual, nil
	}
	return "", err
}
