package home

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nullmodem-net/nullmodem/internal/folder"
)

// MaxFileSize is the limit, in bytes, on each of the folder's own JSON files.
const MaxFileSize = 1 << 20

const (
	privateDir  = 0o700
	fileVersion = 1
)

// ErrNewer is the error of a file that a later release wrote.
var ErrNewer = errors.New("from a newer nullmodem")

func tooLarge(limit int) error { return fmt.Errorf("it is larger than %d MiB", limit>>20) }

// advice says what to do about a file that cannot be read. One from a later
// release is not damaged, and must not be thrown away.
func advice(err error, ifDamaged string) string {
	if errors.Is(err, ErrNewer) {
		return "update nullmodem, or name another folder with --home"
	}
	return ifDamaged
}

// WriteFile replaces the file at path, so that a crash leaves either the old
// content or the new. A new file, and any folder made for it, is private to the user.
func WriteFile(path string, data []byte) error {
	err := os.MkdirAll(filepath.Dir(path), privateDir)
	if err == nil {
		err = folder.WriteFile(path, data)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil && len(data) >= MaxFileSize {
		err = tooLarge(MaxFileSize)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return WriteFile(path, append(data, '\n'))
}

// ReadText reads at most limit bytes, and honours the byte order mark that Windows editors write.
func ReadText(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if len(text) > limit {
		return nil, tooLarge(limit)
	}
	return text, err
}

// Decode reads a versioned JSON object into value, unless its version is past newest.
func Decode(text []byte, newest int, value any) error {
	var header struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(text, &header)
	if header.Version > newest {
		return fmt.Errorf("it is version %d, %w, and this one reads version %d", header.Version, ErrNewer, newest)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	if err == nil {
		err = json.Unmarshal(text, value)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("it holds a JSON %s in place of an object", wrong.Value)
		}
		wanted := map[reflect.Kind]string{reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object"}
		return fmt.Errorf("%q holds a %s in place of %s", wrong.Field, wrong.Value, cmp.Or(wanted[wrong.Type.Kind()], "a string"))
	}
	return err
}
