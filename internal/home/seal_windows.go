package home

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// seal encrypts a secret for this user. A file on Windows has the permissions of its
// folder, which outside the user's profile let everybody read it.
func seal(secret []byte) ([]byte, error) {
	var out windows.DataBlob
	err := windows.CryptProtectData(blob(secret), nil, nil, 0, nil, windows.CRYPTPROTECT_UI_FORBIDDEN, &out)
	return take(out), err
}

// unseal returns nothing for what is damaged, or another user's.
func unseal(sealed []byte) []byte {
	var out windows.DataBlob
	if windows.CryptUnprotectData(blob(sealed), nil, nil, 0, nil, windows.CRYPTPROTECT_UI_FORBIDDEN, &out) != nil {
		return nil
	}
	return take(out)
}

func blob(b []byte) *windows.DataBlob {
	return &windows.DataBlob{Size: uint32(len(b)), Data: unsafe.SliceData(b)}
}

// take copies a blob that Windows has allocated, and frees it.
func take(b windows.DataBlob) []byte {
	data := slices.Clone(unsafe.Slice(b.Data, b.Size))
	_, _ = windows.LocalFree(windows.Handle(unsafe.Pointer(b.Data))) // it fails only for another kind of memory
	return data
}
