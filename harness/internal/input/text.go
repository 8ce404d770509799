package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on one file. A dump of 1,000 tenants with their pods has about 100 MiB, and nests 15 deep.
const (
	maxSize  = 1 << 30
	maxDepth = 200
	// maxExpansion bounds the values that aliases may add.
	maxExpansion = 1_000_000
)

// prompt matches a line of a shell session, with or without a command: sh, zsh and PowerShell. A Markdown fence counts as one.
var prompt = regexp.MustCompile(`(?m)^(?:\([\w.-]+\) )?(?:[$%❯➜]|PS [^>\n]*>|[A-Z]:\\[^>\n]*>|\[?[\w.-]+@[\w.-]+[: ][^\n$#%"']*[$#%])(?:[ \t]*\r?$|[ \t][^\n]*$|(?:kubectl|oc) [^\n]*$)|^(?:kubectl|oc) get [^\n]*$|^\x60{3}\w*\r?$`)

// ReadFile refuses a file that is over the limit without reading it.
func ReadFile(files fs.FS, name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data []byte
	info, err := file.Stat()
	if err == nil && info.Size() <= maxSize {
		data, err = io.ReadAll(io.LimitReader(file, maxSize+1))
	}
	if err == nil && max(info.Size(), int64(len(data))) > maxSize {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxSize>>20)
	}
	return data, err
}

// clean returns UTF-8 in which a pasted prompt ends a document, as does each JSON value of several. Lines keep their numbers.
func clean(data []byte) []byte {
	if len(data) > 1 && data[0] != 0 && data[1] == 0 {
		data = append([]byte{0xff, 0xfe}, data...)
	}
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		data = decoded
	}
	// Files that were joined each bring their mark.
	data = bytes.ReplaceAll(data, []byte("\n\ufeff"), []byte("\n"))
	data = prompt.ReplaceAll(data, []byte("---"))
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return data
	}
	var split []byte
	done := 0
	for values := json.NewDecoder(bytes.NewReader(data)); ; {
		var value json.RawMessage
		if err := values.Decode(&value); errors.Is(err, io.EOF) {
			return split
		} else if err != nil {
			return data
		}
		end := int(values.InputOffset())
		if gap := bytes.Count(data[done:end-len(value)], []byte("\n")); gap > 0 || done > 0 {
			split = append(split, bytes.Repeat([]byte("\n"), max(gap, 1))...)
		}
		split, done = append(append(split, "--- "...), value...), end
	}
}
