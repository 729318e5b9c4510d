//go:build !windows

package folder

import "io/fs"

func isJunction(fs.FileInfo) bool { return false }

func isBusy(error) bool { return false }
