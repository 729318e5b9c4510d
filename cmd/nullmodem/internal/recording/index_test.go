package recording

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// match returns a recording that has so many seconds at 50 Hz after each of its states.
func match(rate float64, seconds ...int) []byte {
	var out buffer
	w := NewWriter(&out, Header{FrameRate: rate, Players: []string{"ann", "bob"}})
	state := make([]byte, 100<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(state) // it never fails
	for i, n := range seconds {
		first := 7 + i*100_000 // the steps of an outage are not in the file
		w.State(first, state)
		for step := range 50 * n {
			w.Step(first+step, [][]byte{{byte(step / 9)}, nil})
			if step%50 == 49 {
				w.Fingerprint(1)
			}
		}
	}
	w.Close()
	return out.Bytes()
}

func stored(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "a"+Ext)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLengthIsThatOfTheSteps(t *testing.T) {
	whole := match(50, 10, 0, 20)
	for name, c := range map[string]struct {
		data []byte
		want time.Duration
	}{
		"whole":              {whole, 30 * time.Second},
		"with no frame rate": {match(0, 10, 20), 25 * time.Second},
		"with no steps":      {match(50, 0), 0},
		"cut in its steps":   {whole[:len(whole)-10], 29 * time.Second},
		"cut in a state":     {whole[:len(whole)-50<<10], 10 * time.Second},
	} {
		if got, err := Summarize(stored(t, c.data)); err != nil || got.Length != c.want {
			t.Errorf("%s: got %v (%v), want %v", name, got.Length, err, c.want)
		}
	}
}

func FuzzSummarize(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := Summarize(stored(t, data))
		if _, _, readErr := readAll(data); err != nil && readErr.Error() != err.Error() || got.Length < 0 {
			t.Errorf("got %v and %v, and reading it gives %v", got.Length, err, readErr)
		}
	})
}

func BenchmarkSummarizeAnHour(b *testing.B) {
	path := stored(b, match(50, 3600))
	for b.Loop() {
		if _, err := Summarize(path); err != nil {
			b.Fatal(err)
		}
	}
}
