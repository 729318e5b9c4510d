package ordering

import "slices"

// This file says who is believed. Anybody may watch a room without a password, so
// what a watcher says of itself or of others is checked against this member's own log.

func (l *Log) mayPlay(m *Member) bool {
	return m.Player || l.config.MayPlay == nil || l.config.MayPlay(m.Person)
}

// mayDismiss reports whether to believe a member that says that a player must go.
func (l *Log) mayDismiss(m *Member) bool {
	return m.Player || m.ID == l.view.Leader || l.config.Trusted != nil && l.config.Trusted(m.Person)
}

// reviewDismissals has a member whom nobody would believe take back the dismissal of one who
// still answers. The room will keep that one, and this member must go on hearing it.
func (l *Log) reviewDismissals() {
	l.dismissed = slices.DeleteFunc(l.dismissed, func(id ID) bool {
		self, p := l.tail.find(l.self()), l.peer(id)
		answers := p != nil && p.aliveAt > l.dismissedAt+quiet && p.saidAt > l.dismissedAt+quiet
		return answers && self != nil && !l.mayDismiss(self) && !slices.Contains(l.removing, id)
	})
}

// mayLead reports whether this member would let p number its entries. A player lets
// only somebody who plays, or may have begun to in entries that it has not had.
func (l *Log) mayLead(p *peer) bool {
	if !l.tail.plays(l.self()) || l.leaving || p.id == l.view.Leader || p.id == l.tail.successor {
		return true
	}
	m := l.tail.find(p.id)
	return m != nil && (m.Player || p.said.flags.has(isPlayer) && l.mayPlay(m))
}

// allKnowMayPlay reports whether every player has heard that m may play. Otherwise they
// would not believe it, if it were left as the only one with the newest entries.
func (l *Log) allKnowMayPlay(m *Member) bool {
	p := l.peer(m.ID)
	if p == nil {
		return true // it is this member
	}
	if p.mayPlayAt == 0 {
		p.mayPlayAt = l.heard
	}
	return l.heldByAll() >= p.mayPlayAt
}
