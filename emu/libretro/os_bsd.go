//go:build unix && !linux

package libretro

import "os"

func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "nullmodem-core-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
