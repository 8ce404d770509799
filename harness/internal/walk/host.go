package walk

import (
	"io/fs"
	"os"
)

// Host is the machine's file system. Unlike os.DirFS it takes absolute paths and "..", and "-" for standard input.
var Host fs.FS = host{}

type host struct{}

// Stat keeps standard input from being opened, and so closed, before it is read.
func (host) Stat(name string) (fs.FileInfo, error) {
	if name == "-" {
		return os.Stdin.Stat()
	}
	return os.Stat(name)
}

func (host) Open(name string) (fs.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	return os.Open(name)
}
