package recording

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"
)

type buffer struct{ bytes.Buffer }

func (*buffer) Close() error { return nil }

var sampleParts = []Part{
	{Step: 0, State: bytes.Repeat([]byte("state"), 100)},
	{Step: 0, Fingerprint: 7, Inputs: [][][]byte{{{}, nil}, {{}, nil}, {{1, 2}, {}}}},
	{Step: 90, State: []byte("repaired")},
	{Step: 90, Fingerprint: 8, Inputs: [][][]byte{{{1, 2}, {}}}},
}

func sample() []byte {
	var out buffer
	w := NewWriter(&out, Header{Title: "paddles", Seed: 1<<64 - 1, Players: []string{"ann", ""}})
	for _, part := range sampleParts {
		if part.State != nil {
			w.State(part.Step, part.State)
			continue
		}
		for i, inputs := range part.Inputs {
			w.Step(part.Step+i, inputs)
		}
		w.Fingerprint(part.Fingerprint)
		w.Keyframe(part.Step+len(part.Inputs), []byte("keyframe"))
		w.Step(1000, [][]byte{{9}, {9}}) // never reaches a fingerprint
	}
	w.Close()
	return out.Bytes()
}

func readAll(data []byte) (Header, []Part, error) {
	r, err := NewReader(bytes.NewReader(data))
	if err != nil {
		return Header{}, nil, err
	}
	var parts []Part
	for {
		part, err := r.Next()
		if err != nil {
			return r.Header, parts, err
		}
		parts = append(parts, part)
	}
}

func TestALaterFormatIsNeitherReplacedNorPruned(t *testing.T) {
	dir := t.TempDir()
	for age, c := range []struct {
		content string
		refusal error
		stays   bool
	}{
		{string(sample()), nil, true}, // the newest
		{string(sample()), nil, false},
		{string(sample()[:30]), nil, false},
		{magic + "3\n", ErrNewer, true},
	} {
		path, changed := filepath.Join(dir, string(rune('a'+age))+Ext), time.Now().Add(-time.Duration(age)*time.Hour)
		if err := errors.Join(os.WriteFile(path, []byte(c.content), 0o600), os.Chtimes(path, changed, changed)); err != nil {
			t.Fatal(err)
		}
		if err := CheckReplaceable(path); !errors.Is(err, c.refusal) {
			t.Errorf("recording over file %d: %v, want %v", age, err, c.refusal)
		}
		if err := Prune(dir, 0); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(path); (err == nil) != c.stays {
			t.Errorf("file %d after pruning: %v", age, err)
		}
	}
}

func TestWhatWasFingerprintedReadsBack(t *testing.T) {
	header, parts, err := readAll(sample())
	if !errors.Is(err, io.EOF) || header.Seed != 1<<64-1 || !reflect.DeepEqual(parts, sampleParts) {
		t.Errorf("read %+v and %+v, ending with %v", header, parts, err)
	}
}

func TestEveryTruncationGivesAPrefixAndSaysSo(t *testing.T) {
	whole := sample()
	for size := len(magic) + 2; size < len(whole); size++ {
		_, parts, err := readAll(whole[:size])
		if !errors.Is(err, ErrCutShort) || len(parts) > 0 && !reflect.DeepEqual(parts, sampleParts[:len(parts)]) {
			t.Fatalf("the first %d bytes gave %d parts and %v", size, len(parts), err)
		}
	}
}

func TestATailOfZerosIsACut(t *testing.T) {
	for lost := 1; lost < 40; lost++ {
		data := slices.Concat(sample()[:len(sample())-lost], make([]byte, 4096))
		if _, parts, err := readAll(data); !errors.Is(err, ErrCutShort) || len(parts) < 3 {
			t.Fatalf("with %d bytes lost there were %d parts and %v", lost, len(parts), err)
		}
	}
}

func TestNoChangedByteGoesUnnoticed(t *testing.T) {
	for i := range sample() {
		changed := sample()
		changed[i] ^= 0x10
		if _, _, err := readAll(changed); errors.Is(err, io.EOF) {
			t.Fatalf("a change of byte %d was not noticed", i)
		}
	}
}

func TestPruneRemovesTheOldestRecordingsOnly(t *testing.T) {
	dir := t.TempDir()
	for age, name := range []string{"c" + Ext, "a" + Ext, "b" + Ext, "notes.txt"} {
		path, when := filepath.Join(dir, name), time.Now().Add(-time.Duration(age)*time.Hour)
		if err := errors.Join(os.WriteFile(path, make([]byte, 100), 0o600), os.Chtimes(path, when, when)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		limit int64
		left  []string
	}{{250, []string{"a" + Ext, "c" + Ext, "notes.txt"}}, {10, []string{"c" + Ext, "notes.txt"}}} {
		if err := Prune(dir, c.limit); err != nil {
			t.Fatal(err)
		}
		entries, _ := os.ReadDir(dir)
		if !slices.EqualFunc(entries, c.left, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
			t.Errorf("a limit of %d left %v", c.limit, entries)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(t *testing.T, data []byte) {
		header, parts, _ := readAll(data)
		for _, part := range parts {
			if len(part.Inputs) > MaxSteps || len(part.Inputs) > 0 && len(part.Inputs[0]) != len(header.Players) {
				t.Errorf("a part has %d steps, for %d players", len(part.Inputs), len(header.Players))
			}
		}
	})
}
