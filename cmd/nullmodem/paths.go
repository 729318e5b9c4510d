package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is how many links in a row Linux follows.
const maxLinks = 40

// resolve returns the absolute path that a write to path would reach. Unlike
// filepath.EvalSymlinks, it follows a link to a file that does not exist yet.
func resolve(path string) string {
	for range maxLinks {
		dir, base := filepath.Split(path) // not Dir, which would take "link/.." for "."
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return path
		}
		if !filepath.IsAbs(dir) {
			here, _ := os.Getwd() // without it the path stays relative, and can still be opened
			here, _ = filepath.EvalSymlinks(here)
			dir = filepath.Join(here, dir)
		}
		path = filepath.Join(dir, base)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = target
		if !filepath.IsAbs(target) {
			path = dir + string(filepath.Separator) + target
		}
	}
	return path
}

// samePath reports whether two resolved paths are one file, or would be where letter
// case does not count.
func samePath(a, b string) bool {
	aInfo, _ := os.Stat(a) // nil is the same as no file
	bInfo, _ := os.Stat(b)
	return strings.EqualFold(a, b) || os.SameFile(aInfo, bInfo)
}

// isUnder reports whether a resolved path is root, or lies below it.
func isUnder(root, path string) bool {
	for !samePath(root, path) {
		if filepath.Dir(path) == path {
			return false
		}
		path = filepath.Dir(path)
	}
	return true
}

// holds reports whether a resolved path is under root, or something under root links to it.
func holds(root, path string) bool {
	root = resolve(root)
	found := isUnder(root, path)
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case found:
			return fs.SkipAll
		case err != nil: // what cannot be read is no input
		case entry.Type()&fs.ModeSymlink != 0:
			found = isUnder(resolve(file), path)
		default:
			found = samePath(file, path)
		}
		return nil
	})
	return found
}
