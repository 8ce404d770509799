package input

import (
	"errors"
	"io/fs"
	"os"
)

// Host is the machine's file system. Unlike os.DirFS it takes absolute paths and "..".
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

// Cause strips the operation and path from a file error, for a message that names the path itself.
func Cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}
