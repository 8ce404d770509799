// Package walk finds the files under a user's folder. Unlike fs.WalkDir, it follows symbolic links.
package walk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// maxDepth ends a circle of links in a file system whose files os.SameFile cannot compare.
const maxDepth = 255

// File is a file that was found.
type File struct {
	Path string
	// Repeated says that an earlier path has led to the same file.
	Repeated bool
}

// Files returns the wanted files under root in name order, or root itself if it is a file. It enters each folder once.
// A link that leads nowhere is an error, whatever its name, since it may have stood for a folder.
// An error is a *fs.PathError, and comes with the files that were found until then.
func Files(files fs.FS, root string, wanted func(path string) bool) ([]File, error) {
	w := walker{files: files, wanted: wanted, seen: map[likeness][]fs.FileInfo{}}
	info, err := fs.Stat(files, root)
	if err != nil {
		return nil, errorAt(root, err)
	}
	if !info.IsDir() {
		return []File{{Path: root}}, nil
	}
	err = w.enter(root, info, 0, false)
	return w.found, err
}

type walker struct {
	files  fs.FS
	wanted func(path string) bool
	seen   map[likeness][]fs.FileInfo
	found  []File
}

// A likeness narrows down the files that may be the same one.
type likeness struct{ size, modified int64 }

// markSeen records a file or a folder, and reports whether it is new.
func (w *walker) markSeen(info fs.FileInfo) bool {
	key := likeness{info.Size(), info.ModTime().UnixNano()}
	if slices.ContainsFunc(w.seen[key], func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return false
	}
	w.seen[key] = append(w.seen[key], info)
	return true
}

// enter adds the files of a folder. In a backing folder, files that have been found under another name are left out.
func (w *walker) enter(dir string, info fs.FileInfo, depth int, backing bool) error {
	if !w.markSeen(info) {
		return nil
	}
	if depth > maxDepth {
		return errorAt(dir, fmt.Errorf("folders are nested over %d deep", maxDepth))
	}
	entries, err := fs.ReadDir(w.files, dir)
	if err != nil {
		return errorAt(dir, err)
	}
	// Backing folders come last, so that their files are found by the names that people know.
	ordinary := slices.DeleteFunc(slices.Clone(entries), isBacking)
	last := slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !isBacking(entry) })
	for _, entry := range append(ordinary, last...) {
		if err := w.visit(path.Join(dir, entry.Name()), entry, depth, backing || isBacking(entry)); err != nil {
			return err
		}
	}
	return nil
}

// isBacking reports whether an entry is named like "..data", where the kubelet keeps the files of a mounted ConfigMap.
func isBacking(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), "..") }

func (w *walker) visit(name string, entry fs.DirEntry, depth int, backing bool) error {
	isLink := entry.Type()&fs.ModeSymlink != 0
	if !isLink && !entry.IsDir() && !w.wanted(name) {
		return nil
	}
	info, err := fs.Stat(w.files, name)
	switch {
	case isLink && errors.Is(err, fs.ErrNotExist):
		return errorAt(name, errors.New("it is a symbolic link to nothing"))
	case err != nil:
		return errorAt(name, err)
	case info.IsDir():
		return w.enter(name, info, depth+1, backing)
	case !w.wanted(name):
		return nil
	}
	isNew := w.markSeen(info)
	if isNew || !backing {
		w.found = append(w.found, File{Path: name, Repeated: !isNew})
	}
	return nil
}

// errorAt returns an error that names a path once, as the user would write it.
func errorAt(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: "read", Path: name, Err: err}
}
