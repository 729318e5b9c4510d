package linked

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
)

// Two homes cannot write their saves in one instant, so they commit them in two phases. A save
// point is a confirmed frame at which both games have finished saving. Each machine
//
//  1. writes its own save of that point to a journal,
//  2. tells the other that it has, and
//  3. makes that save the player's once the other has said the same.
//
// So if a cut leaves one home with the point and the other without, the other has it in its
// journal. At their next meeting each says which point it has kept, and the one that is behind
// catches up. No machine ever takes a save that it has not worked out itself.

const (
	journalVersion = 1
	// maxWaiting is how many save points may wait for the other machine.
	maxWaiting = 16
)

// Home is where one player's save is kept.
type Home interface {
	// ReadJournal returns nothing if there is no journal of that name.
	ReadJournal(name string) []byte
	// WriteJournal and WriteSave return once the data is on the disk. After an error the home
	// keeps trying to write the save, and tells the player if it never can.
	WriteJournal(name string, data []byte) error
	WriteSave(save []byte) error
	// SetAside keeps a save that does not become the player's own, and tells the player why.
	SetAside(save []byte, cause string)
}

// mark names a save point: the link, by a random number, and the frames up to the point.
type mark struct {
	Link   uint64 `json:"link,string"`
	Frames int    `json:"frames"`
}

// journal is about the latest link between one cartridge here and one of another player's.
type journal struct {
	Version int  `json:"version"`
	Kept    mark `json:"kept"`
	// Sum is the checksum of the player's save at that point.
	Sum     uint64      `json:"sum,string"`
	Waiting []savePoint `json:"waiting"`
}

type savePoint struct {
	Frames int `json:"frames"`
	// Save is nil if only the other player's has changed since the last point.
	Save []byte `json:"save"`
}

func journalName(mine, partner, theirs string) string {
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%q %q %q", mine, partner, theirs)))
}

// parseJournal takes a damaged journal, or a later release's, for an empty one.
func parseJournal(data []byte) (j journal) {
	if json.Unmarshal(data, &j) != nil || j.Version != journalVersion || j.Kept.Frames < 0 {
		return journal{}
	}
	return j
}

// ledger keeps one journal and the save that follows from it.
type ledger struct {
	home Home
	name string
	journal
	// save is the player's at the point that is kept, and written says that the ledger wrote it.
	save    []byte
	written bool
	heard   []int // the other machine's latest points
}

// openLedger reads a journal. save is the player's as it is now.
func openLedger(home Home, name string, save []byte) *ledger {
	l := &ledger{home: home, name: name, journal: parseJournal(home.ReadJournal(name)), save: save}
	// The program may have died between writing the save and noting that in the journal.
	if i := slices.IndexFunc(l.Waiting, func(p savePoint) bool { return p.Save != nil && slices.Equal(p.Save, save) }); i >= 0 && xxh3.Hash(save) != l.Sum {
		l.advance(i)
	}
	return l
}

// advance notes that the waiting points up to one are kept.
func (l *ledger) advance(last int) {
	l.Kept.Frames, l.Sum, l.Waiting = l.Waiting[last].Frames, xxh3.Hash(l.save), l.Waiting[last+1:]
}

func (l *ledger) write() error {
	l.Version = journalVersion
	data, err := json.Marshal(l.journal)
	if err != nil {
		return err
	}
	return l.home.WriteJournal(l.name, data)
}

// saveAt returns the player's save at a waiting point, or nil if it is still the one that is kept.
func (l *ledger) saveAt(last int) (save []byte) {
	for _, p := range l.Waiting[:last+1] {
		if p.Save != nil {
			save = p.Save
		}
	}
	return save
}

func (l *ledger) commit(last int) error {
	if save := l.saveAt(last); save != nil {
		if err := l.home.WriteSave(save); err != nil {
			return err
		}
		l.save, l.written = save, true
	}
	l.advance(last)
	return l.write()
}

// catchUp takes the point that the other machine has kept, if that waits here, and reports
// whether the save has changed. A save with which the player has played on stays.
func (l *ledger) catchUp(theirs mark, partner string) (bool, error) {
	last := slices.IndexFunc(l.Waiting, func(p savePoint) bool { return p.Frames == theirs.Frames })
	if theirs.Link != l.Kept.Link || last < 0 || l.saveAt(last) == nil {
		return false, nil
	}
	if xxh3.Hash(l.save) == l.Sum {
		return true, l.commit(last)
	}
	l.home.SetAside(l.saveAt(last), fmt.Sprintf("%s has kept the trade that was cut off last time, and you have played on without it", partner))
	l.advance(last)
	return false, l.write()
}

// begin starts a new link. The last one's journal stays on the disk until the first save point.
func (l *ledger) begin(link uint64) {
	l.journal, l.written = journal{Kept: mark{Link: link}, Sum: xxh3.Hash(l.save)}, false
}

// prepare writes a point to the journal. The other machine may then be told of it.
func (l *ledger) prepare(p savePoint) error {
	if len(l.Waiting) >= maxWaiting {
		return errors.New("the other player's machine does not keep its saves")
	}
	l.Waiting = append(l.Waiting, p)
	err := l.write()
	if err != nil {
		l.Waiting = l.Waiting[:len(l.Waiting)-1]
	}
	return err
}

// hear notes that the other machine has prepared a point.
func (l *ledger) hear(frames int) {
	l.heard = append(l.heard[max(len(l.heard)-maxWaiting, 0):], frames)
}

// commitAgreed keeps the latest point that both machines have prepared.
func (l *ledger) commitAgreed() error {
	for i, p := range slices.Backward(l.Waiting) {
		if slices.Contains(l.heard, p.Frames) {
			return l.commit(i)
		}
	}
	return nil
}
