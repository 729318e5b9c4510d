package room

import (
	"slices"
	"time"

	"github.com/klauspost/compress/snappy"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

// A transfer is a welcome or a state. Whoever wants one asks for it a chunk at a
// time. Each chunk is compressed by itself, so no one call costs the sender much.
const (
	// MaxState is the size of the largest state that is sent or accepted, in bytes.
	MaxState   = 128 << 20
	maxWelcome = 32 << 20
	chunkSize  = 16 << 10
	// maxWindow is how many chunks may be on their way at once.
	maxWindow = 32

	transferIdle = 10 * time.Second
	// maxStates is how many different states a member holds for others at once.
	maxStates = 3
)

type transfer struct {
	serial uint64
	data   []byte
	usedAt time.Duration

	guest ordering.ID         // whom a welcome is for
	state *lockstep.SaveState // or the state, with the run that it is of
	run   int
}

// request asks for chunks of a transfer. With no serial it asks for a new one.
type request struct {
	serial uint64
	chunks []int

	joining bool // for a welcome, with these
	app     string
	info    []byte
	proof   []byte
	again   bool // it has been a member, and would rather watch than be refused

	view ordering.View // or for a state, with these
	run  int
	from int
}

func (q *request) encode() []byte {
	var w wire.Writer
	w.Uint(q.serial)
	w.Count(len(q.chunks))
	for _, index := range q.chunks {
		w.Count(index)
	}
	w.Bool(q.joining)
	if q.joining {
		w.Text(q.app)
		w.Bytes(q.info)
		w.Bytes(q.proof)
		w.Bool(q.again)
	} else {
		q.view.Write(&w)
		w.Count(q.run)
		w.Count(q.from)
	}
	return w
}

func parseRequest(section []byte) (request, error) {
	r := wire.NewReader(section)
	q := request{serial: r.Uint()}
	for range r.Count(maxWindow) {
		q.chunks = append(q.chunks, r.Count(MaxState/chunkSize))
	}
	q.joining = r.Bool()
	if q.joining {
		q.app, q.info, q.proof, q.again = r.Text(maxSecret), r.Bytes(ordering.MaxInfo), r.Bytes(proofSize), r.Bool()
	} else {
		q.view, q.run, q.from = ordering.ReadView(r), r.Count(1<<30), r.Count(1<<31-1)
	}
	return q, r.End()
}

type outcome byte

const (
	chunkFollows outcome = iota
	askAgain             // there will be a transfer soon
	haveNone             // there will not
	isGone               // the transfer asked for is no more
	refusedFull          // number: the seats, or 0 if it is the members that are too many
	refusedLocked
	refusedRemoved
	refusedApp   // data: the room's game ID
	refusedStale // number: the later incarnation that the room knows
	tooLarge     // the state is over MaxState
)

// reply answers a request with one chunk, or says why not.
type reply struct {
	joining bool
	outcome outcome
	number  uint64 // with a chunk, the transfer's serial
	view    ordering.View
	run     int
	step    int
	size    int
	index   int
	data    []byte
}

func (p *reply) encode() []byte {
	var w wire.Writer
	w.Bool(p.joining)
	w.Byte(byte(p.outcome))
	w.Uint(p.number)
	p.view.Write(&w)
	for _, n := range []int{p.run, p.step, p.size, p.index} {
		w.Count(n)
	}
	w.Bytes(p.data)
	return w
}

func parseReply(section []byte) (reply, error) {
	r := wire.NewReader(section)
	p := reply{
		joining: r.Bool(), outcome: outcome(r.Byte()), number: r.Uint(), view: ordering.ReadView(r),
		run: r.Count(1 << 30), step: r.Count(1<<31 - 1), size: r.Count(MaxState), index: r.Count(MaxState / chunkSize),
		data: r.Bytes(2 * chunkSize),
	}
	return p, r.End()
}

func chunkCount(size int) int { return max((size+chunkSize-1)/chunkSize, 1) }

func (m *membership) takeRequest(from ordering.Peer, section []byte) error {
	q, err := parseRequest(section)
	if err != nil {
		return err
	}
	answer := reply{joining: q.joining, view: q.view, run: q.run}
	var p *transfer
	switch {
	case !q.joining && (!m.inView(from, q.view) || m.streams == nil || q.run != m.run):
		return nil
	case q.serial != 0:
		p, answer.outcome = m.findTransfer(func(p *transfer) bool { return p.serial == q.serial }), isGone
		if guest, _ := m.member(from.ID); p != nil && !p.suits(&q, from, guest.Person) {
			return nil
		}
	case q.joining:
		var heard bool
		p, heard = m.takeJoinRequest(from, &q, &answer)
		if !heard {
			return nil
		}
	default:
		p, answer.outcome = m.stateTransfer(q.from)
	}
	if p == nil {
		m.sendSection(m.id, from, replySection, answer.encode())
		return nil
	}
	m.sendChunks(from, p, q.chunks, answer)
	return nil
}

func (p *transfer) suits(q *request, from ordering.Peer, person string) bool {
	if q.joining {
		return p.guest == from.ID && person == from.Person
	}
	return p.state != nil && p.run == q.run
}

func (m *membership) sendChunks(to ordering.Peer, p *transfer, chunks []int, answer reply) {
	p.usedAt = m.now
	answer.outcome, answer.number, answer.size = chunkFollows, p.serial, len(p.data)
	if p.state != nil {
		answer.step = p.state.Step
	}
	for _, index := range chunks {
		if index < chunkCount(len(p.data)) {
			chunk := p.data[index*chunkSize : min((index+1)*chunkSize, len(p.data))]
			answer.index, answer.data = index, snappy.Encode(answer.data[:cap(answer.data)], chunk)
			m.sendSection(m.id, to, replySection, answer.encode())
		}
	}
}

func (m *membership) findTransfer(match func(*transfer) bool) *transfer {
	if i := slices.IndexFunc(m.transfers, match); i >= 0 {
		return m.transfers[i]
	}
	return nil
}

func (m *membership) addTransfer(p *transfer) *transfer {
	m.serial++
	p.serial, p.usedAt = m.serial, m.now
	m.transfers = append(m.transfers, p)
	return p
}

func (m *membership) dropTransfers() {
	m.transfers = slices.DeleteFunc(m.transfers, func(p *transfer) bool { return m.now-p.usedAt > transferIdle })
}

// stateTransfer returns this member's state for another, or else what to tell it.
func (m *membership) stateTransfer(from int) (*transfer, outcome) {
	state, coming := m.streams.ShareState(from)
	switch {
	case state == nil && coming:
		return nil, askAgain
	case state == nil:
		return nil, haveNone
	case len(state.Data) > MaxState:
		return nil, tooLarge
	}
	if p := m.findTransfer(func(p *transfer) bool { return p.state == state }); p != nil {
		return p, chunkFollows
	}
	held := 0
	m.transfers = slices.DeleteFunc(m.transfers, func(p *transfer) bool {
		spare := p.state != nil && m.now-p.usedAt > transferIdle/4
		if p.state != nil && !spare {
			held++
		}
		return spare
	})
	if held >= maxStates {
		return nil, askAgain
	}
	return m.addTransfer(&transfer{data: state.Data, state: state, run: m.run}), chunkFollows
}

func (r *Room) takeReply(from ordering.Peer, to uint16, section []byte) error {
	p, err := parseReply(section)
	switch {
	case err != nil:
		return err
	case p.joining && r.joining != nil && to == uint16(r.joining.id):
		return r.takeWelcome(from, &p)
	case !p.joining && r.m != nil && to == uint16(r.m.id):
		return r.m.takeState(from, &p)
	}
	return nil
}
