package home

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the limit, in bytes, on each of the folder's own JSON files.
const MaxFileSize = 1 << 20

const (
	privateDir  = 0o700
	fileVersion = 1
)

var errTooLarge = fmt.Errorf("it is larger than %d bytes", MaxFileSize)

// WriteFile replaces the file at path, so that a crash leaves either the old
// content or the new. A new file, and any folder made for it, is private to the user.
func WriteFile(path string, data []byte) error {
	err := os.MkdirAll(filepath.Dir(path), privateDir)
	if err == nil {
		err = atomic.WriteFile(path, bytes.NewReader(data))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil && len(data) >= MaxFileSize {
		err = errTooLarge
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return WriteFile(path, append(data, '\n'))
}

// readText honours the byte order mark that Windows editors write.
func readText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), MaxFileSize+1))
	if len(text) > MaxFileSize {
		return nil, errTooLarge
	}
	return text, err
}

// decode reads a versioned JSON object into value.
func decode(text []byte, value any) error {
	var header struct{ Version int }
	err := json.Unmarshal(text, &header)
	if header.Version > fileVersion {
		return fmt.Errorf("it is version %d, from a newer nullmodem, and this one reads version %d", header.Version, fileVersion)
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
		return fmt.Errorf("%q holds a %s in place of a %s", wrong.Field, wrong.Value, wrong.Type)
	}
	return err
}
