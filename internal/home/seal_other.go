//go:build !windows

package home

// A file's permissions keep other users out here.

func seal(secret []byte) ([]byte, error) { return secret, nil }

func unseal(sealed []byte) []byte { return sealed }
