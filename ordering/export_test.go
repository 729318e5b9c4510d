package ordering

const MaxKept, MaxKey = maxKept, maxKey

// These make a log behave as a changed program could.

// Dismiss tells the others that a member must go.
func (l *Log) Dismiss(id ID) { l.dismissed = append(l.dismissed, id) }

// Usurp invites the players to a view, claiming to play and to have been handed the lead.
func (l *Log) Usurp() {
	l.tail.find(l.self()).Player, l.tail.successor = true, l.self()
	l.lead()
}

// Depose begins a view without the players, claiming to play.
func (l *Log) Depose() {
	l.tail.find(l.self()).Player = true
	l.lead()
	l.begin()
	l.hear(l.store.end())
}

// Inflate raises the number of the view that this member says it has answered.
func (l *Log) Inflate(times uint64) { l.stop(View{times * maxLeap / 2, l.self()}) }
