package sim

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 0, "play this seed, or start from it if -seeds is given")
	seeds     = flag.Uint64("seeds", 0, "how many seeds to play")
)

func TestSeeds(t *testing.T) {
	first, count := max(*firstSeed, 1), uint64(400)
	switch {
	case *seeds > 0:
		count = *seeds
	case *firstSeed > 0:
		count = 1
	case testing.Short():
		count = 30
	}
	var out io.Writer
	workers := runtime.GOMAXPROCS(0)
	if *story {
		out, workers = os.Stdout, 1
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // worlds are small, and would be collected several times each
	const enough = 20
	var taken, failed atomic.Uint64
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for i := taken.Add(1) - 1; i < count && failed.Load() < enough; i = taken.Add(1) - 1 {
				if err := Play(first+i, out); err != nil {
					failed.Add(1)
					t.Fail()
					// The test's own log would be shown only at the end of a long run.
					fmt.Printf("seed %d: %v\nreplay: go test ./node/internal/sim -run Seeds -story -seed %[1]d\n", first+i, err)
				}
			}
		})
	}
	wg.Wait()
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(8) {
		var first, second bytes.Buffer
		_, _ = Play(seed, &first), Play(seed, &second) // a broken rule is part of the story
		if first.Len() == 0 || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Errorf("seed %d told two different stories", seed)
		}
	}
}
