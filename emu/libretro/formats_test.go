package libretro

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func FuzzState(f *testing.F) {
	f.Add(state{[]byte("core"), -1, 2, []byte{3}, []byte{4}, []byte{5}, driveState{}}.appendTo(nil))
	f.Add(state{own: []byte("NST\x1a\x08\x00\x00\x00IMG\x00\x00\x00\x00\x00"), drive: driveState{disc: 1, open: true, closesIn: 2}}.appendTo(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := parseState(data); err == nil {
			if again, err := parseState(s.appendTo(nil)); err != nil || !reflect.DeepEqual(again, s) {
				t.Errorf("%v became %v, %v", s, again, err)
			}
		}
		nestopiaChunk(data, "NST\x1a", "IMG\x00", "DSK\x00")
		hideMGBASave(slices.Concat(make([]byte, 0x11800), data))
	})
}

func FuzzPackedFiles(f *testing.F) {
	packed, _ := packFiles(fstest.MapFS{"game.card": {Data: []byte("saved")}, "game/nvram": {}})
	f.Add(packed)
	f.Fuzz(func(t *testing.T, data []byte) {
		files, err := unpackFiles(data)
		if err != nil {
			return
		}
		root := t.TempDir()
		_ = copyFiles(filepath.Join(root, "saves"), files, "game")
		if made, _ := os.ReadDir(root); len(made) != 1 {
			t.Errorf("unpacking made %v", made)
		}
	})
}

func TestPackedFilesPastTheLimitAreRefused(t *testing.T) {
	for name, want := range map[string]error{"../card": errDamaged, "card": errTooManyFiles} {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		_, err := archive.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: 2 * maxPackedBytes})
		if err = errors.Join(err, archive.Close()); err == nil {
			_, err = unpackFiles(packed.Bytes())
		}
		if !errors.Is(err, want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzCoreTexts(f *testing.F) {
	f.Add("Speed; slow|fast")
	f.Add("corename = \"\x1b\"\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		var o options
		if o.declare(parseVariable("key", text)); !slices.Contains(o.list[0].Values, o.list[0].Value) {
			t.Errorf("%+v", o.list)
		}
		var c Core
		if c.readInfo(text); strings.ContainsRune(c.Name, '\x1b') {
			t.Errorf("%q", c.Name)
		}
	})
}

func TestInfoFile(t *testing.T) {
	var got Core
	got.readInfo("\uFEFFcorename=\"A B\"\r\n\r\n# hw_render = \"false\"\r\n hw_render = true \r\nsupported_extensions = \"NES|fds\"\r\nfirmware0_path = \"x.rom\"")
	if want := (Core{Name: "A B", Extensions: []string{"nes", "fds"}, gpu: true, firmware: []string{"x.rom"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
