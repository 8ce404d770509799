package input

import (
	"errors"
	"io/fs"

	"github.com/rolldrill/rolldrill/harness/internal/walk"
)

// Host is the machine's file system. It takes absolute paths and "..", and "-" for standard input.
var Host = walk.Host

// Cause strips the operation and path from a file error, for a message that names the path itself.
func Cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}
