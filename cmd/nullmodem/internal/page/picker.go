package page

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// maxFolders is how many of a folder's subfolders the picker lists.
const maxFolders = 2000

type entry struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// folder is what the picker shows. A page cannot learn a path from the browser's own.
type folder struct {
	Path      string  `json:"path"`
	Parent    string  `json:"parent"`
	Folders   []entry `json:"folders"`
	Shortcuts []entry `json:"places"`
}

// browse lists the folder that a user typed, or their home folder.
func browse(typed string) (folder, error) {
	home, _ := os.UserHomeDir() // without one, the working folder serves
	path := strings.Trim(strings.TrimSpace(typed), `"`)
	if path == "" || path == "~" || strings.HasPrefix(path, "~/") {
		path = filepath.Join(home, strings.TrimPrefix(path, "~"))
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return folder{}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return folder{}, fmt.Errorf("cannot list the folder: %w", err)
	}
	f := folder{Path: path, Folders: []entry{}, Shortcuts: shortcuts(home)}
	if parent := filepath.Dir(path); parent != path {
		f.Parent = parent
	}
	for _, e := range entries {
		child := filepath.Join(path, e.Name())
		link := e.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 && isFolder(child) // a junction is irregular
		if (e.IsDir() || link) && !strings.HasPrefix(e.Name(), ".") && len(f.Folders) < maxFolders {
			f.Folders = append(f.Folders, entry{e.Name(), child})
		}
	}
	slices.SortFunc(f.Folders, func(a, b entry) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return f, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// downloadsFolder returns the folder in which browsers put files, or "" if there is none.
func downloadsFolder() string {
	home, err := os.UserHomeDir()
	if path := filepath.Join(home, "Downloads"); err == nil && isFolder(path) {
		return path
	}
	return ""
}

// shortcuts are the folders that the picker always offers.
func shortcuts(home string) []entry {
	all := []entry{{"Home", home}, {"Downloads", downloadsFolder()}}
	if runtime.GOOS == "windows" {
		for drive := 'C'; drive <= 'Z'; drive++ {
			all = append(all, entry{string(drive) + ":", string(drive) + `:\`})
		}
	} else {
		all = append(all, entry{"Volumes", "/Volumes"}, entry{"Media", "/media"}, entry{"Computer", "/"})
	}
	return slices.DeleteFunc(all, func(p entry) bool { return !isFolder(p.Path) })
}
