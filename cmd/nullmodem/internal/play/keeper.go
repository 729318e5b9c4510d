package play

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/states"
)

const (
	// A match gets its automatic state after firstStateAfter of play, and that is replaced
	// every stateEvery and at the end. A shorter match would only push out a better state.
	firstStateAfter, stateEvery = 2 * time.Second, 20 * time.Second
	// confirmFor is how long a state waits for the room while the game stands still. A pause
	// or an outage can leave a game on guessed frames, and it is then saved as it is shown.
	confirmFor = time.Second
	// maxPictureSide is in pixels.
	maxPictureSide = 400
)

var errNoStates = errors.New("this game cannot save or load states: it is linked, a quick match, a recording, or on a core that has none")

// keeper saves a match's states. It takes them between frames, and writes them in the
// background. Its methods belong to the match's goroutine, and do nothing on a nil keeper.
type keeper struct {
	match *match
	about State // all but the time and the data
	// kind is that of its automatic states, or states.Made if it keeps none.
	kind states.Kind
	// requests are the player's. Each gets the outcome, and must have room for it.
	requests <-chan chan<- error

	played, due int // frames, and at how many the next automatic state is
	path        string
	taken       *takenState

	writes          sync.WaitGroup
	writing, failed atomic.Bool // of the automatic state
}

// takenState is the console before a frame that may not be confirmed yet.
type takenState struct {
	frame   int
	data    []byte
	err     error
	picture *image.RGBA
	request chan<- error // nil for an automatic state
	movedAt time.Time    // when the game last ran a frame
}

// keepStates gives a match a keeper, if its console has states.
func (m *match) keepStates(about State, kind states.Kind, requests <-chan chan<- error) {
	if m.console.Info().CanSave {
		m.keeper = &keeper{match: m, about: about, kind: kind, requests: requests, due: m.frames(firstStateAfter)}
	}
}

func (m *match) frames(d time.Duration) int { return int(d.Seconds() * m.console.Info().FrameRate) }

// ran follows each frame. One that a rollback has run again may change the state that waits.
func (k *keeper) ran(frame int, again bool) {
	if k == nil {
		return
	}
	if !again {
		k.played++
	}
	if t := k.taken; t != nil {
		t.movedAt = time.Now()
		if frame+1 == t.frame {
			t.data, t.err = k.match.console.Save(t.data[:0])
		}
	}
}

// restart follows a repair, which makes the state that waits a wrong one.
func (k *keeper) restart() {
	if k != nil && k.taken != nil {
		k.taken = k.take(k.taken.request)
	}
}

// review runs between frames: it takes a state that is wanted, and writes one that is confirmed.
func (k *keeper) review() {
	if k == nil || !k.match.started {
		return
	}
	if k.taken == nil {
		select {
		case request := <-k.requests:
			k.taken = k.take(request)
		default:
		}
	}
	if k.taken == nil && k.played >= k.due && k.isAutomatic() && !k.writing.Load() {
		k.taken, k.due = k.take(nil), k.played+k.match.frames(stateEvery)
	}
	if t := k.taken; t != nil && (t.frame <= k.match.final || time.Since(t.movedAt) > confirmFor) {
		k.taken = nil
		k.write(t)
	}
}

// isAutomatic is false for a watcher.
func (k *keeper) isAutomatic() bool { return k.kind != states.Made && k.match.sampled }

func (k *keeper) take(request chan<- error) *takenState {
	m := k.match
	t := &takenState{frame: m.next, picture: shrink(m.picture), request: request, movedAt: time.Now()}
	t.data, t.err = m.console.Save(nil)
	return t
}

// takeLast takes the state at which a match has ended, unless it ended in trouble.
func (k *keeper) takeLast(cause error) (last *takenState) {
	if k == nil || cause != nil || k.match.stopped != nil || !k.isAutomatic() || k.played < k.match.frames(firstStateAfter) {
		return nil
	}
	if last = k.take(nil); last.err != nil {
		return nil
	}
	return last
}

// finish writes what the player has asked for and the last state, if any, and waits for that.
func (k *keeper) finish(last *takenState) {
	if k == nil {
		return
	}
	if k.taken != nil && k.taken.request != nil {
		k.write(k.taken)
	}
	k.writes.Wait()
	if last != nil {
		k.write(last)
		k.writes.Wait()
	}
}

// naming keeps two states from being given one path.
var naming sync.Mutex

func (k *keeper) write(t *takenState) {
	config, about := k.match.config, k.about
	store, setup := config.states(), about.Setup
	about.Time = time.Now()
	if t.request != nil {
		k.writes.Go(func() {
			naming.Lock()
			defer naming.Unlock()
			path := store.NewPath(states.Made, setup.Title, setup.Hash)
			err := t.writeTo(path, about)
			if err == nil {
				config.report(Event{Kind: StateSaved, Path: path})
			}
			t.request <- err
		})
		return
	}
	k.writing.Store(true)
	k.writes.Go(func() {
		defer k.writing.Store(false)
		if k.path == "" {
			k.path = store.NewPath(k.kind, setup.Title, setup.Hash)
		}
		err := t.writeTo(k.path, about)
		if warned := k.failed.Swap(err != nil); err != nil && !warned {
			config.warn(fmt.Sprintf("the game goes on, but cannot be continued from here later: %v", err))
		}
		_ = store.Prune(states.MaxAutomatic, k.path) // what cannot be removed now is tried after the next
	})
}

func (t *takenState) writeTo(path string, about State) error {
	header, err := json.Marshal(about)
	var picture bytes.Buffer
	if t.picture != nil {
		err = errors.Join(err, png.Encode(&picture, t.picture))
	}
	if err = errors.Join(t.err, err); err == nil {
		err = states.Write(path, states.File{Header: header, Picture: picture.Bytes(), State: t.data})
	}
	if err != nil {
		return fmt.Errorf("the state is not saved: %w", err)
	}
	return nil
}

// shrink copies a picture, which may be nil, and leaves out rows and columns of a large one.
func shrink(from *image.RGBA) *image.RGBA {
	if from == nil || from.Rect.Empty() {
		return nil
	}
	size := from.Rect.Size()
	across, down := (size.X-1)/maxPictureSide+1, (size.Y-1)/maxPictureSide+1
	to := image.NewRGBA(image.Rect(0, 0, size.X/across, size.Y/down))
	for y := range to.Rect.Dy() {
		row, source := to.Pix[y*to.Stride:][:to.Stride], from.Pix[y*down*from.Stride:]
		if across == 1 {
			copy(row, source)
			continue
		}
		for x := 0; x < len(row); x += 4 {
			*(*[4]byte)(row[x:]) = [4]byte(source[x*across:])
		}
	}
	return to
}
