// Package discovery finds rooms and the nodes that hold them, with no server.
//
// A [Service] runs on a libp2p host. It meets other nodes by mDNS, by an
// address that the user gave, or as friends, and keeps them connected. Every
// player of a room advertises it; a listing merges these adverts into one
// [Room], with the peers that can admit a newcomer.
//
// # Invariants
//
//   - A Service uses only its host and, if asked to, the mDNS port. It joins no DHT.
//   - Only [Service.Reach] and, for half a second at most, [Service.Close] wait for the network.
//   - Every listed advert was signed by the peer that it names, for this app.
//   - A room that is not public reaches only the peers below.
//   - What peers can make it remember is bounded.
//
// # Who sees a room
//
// A public room spreads by gossipsub to every node of the app, from one of its
// players; the rest tell only the nodes that they are connected to. Any other goes
// from its players straight to these peers, who never pass it on:
//
//   - the LAN: peers connected, with no relay, from a private, link-local or
//     loopback address, or from the network of one of this machine's interfaces;
//   - friends: one node presents the other's [Contact], and both remember it;
//   - peers that this node's user named, by address or multiaddr.
//
// Anybody can learn an address and the ID behind it, so dialling them proves
// nothing. Across the internet the dialler shows its rooms, and is shown only
// public ones unless the other names it too; [Peer.Shares] tells which. A
// contact or an [Invite] is the way in from outside.
//
// Such rooms stay off gossipsub because a topic has no audience of the
// author's choosing: a friend's gossip goes on to that friend's friends.
//
// # Adverts
//
// An advert has at most 1 KiB, is signed by its author for one app, and holds
// no time of day. It is repeated every 3 seconds and lives for 10, by the
// reader's clock. Once 20 or more adverts are listed, gossip's repeats slow
// down, to one a minute at the least, and live longer to match. A newcomer is
// told of current rooms as it connects, and a withdrawal is sent at once.
//
// Adverts are numbered, and a node remembers the last numbers of 16,000 that
// have ended, so a replay does not bring a room back. A node that never heard
// of a public room can be shown a replay of it, which then expires.
//
// # Floods
//
// A node lists 2,000 rooms, and 16 from one author. Each neighbour has an
// allowance, and is shut out of gossip for forgeries. When the listing is full,
// space is taken from the neighbour that has filled the most, and never from
// what the LAN and friends say of their own rooms.
package discovery
