package link

// FIFOSize is how many bytes each of a port's two FIFOs holds.
const FIFOSize = 64

type fifo struct {
	bytes   [FIFOSize]byte
	head, n int
}

func (f *fifo) push(b byte) bool {
	if f.n == FIFOSize {
		return false
	}
	f.bytes[(f.head+f.n)%FIFOSize] = b
	f.n++
	return true
}

func (f *fifo) at(i int) byte { return f.bytes[(f.head+i)%FIFOSize] }

func (f *fifo) pop() byte {
	b := f.at(0)
	f.head = (f.head + 1) % FIFOSize
	f.n--
	return b
}
