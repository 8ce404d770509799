package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"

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

var errTooLarge = fmt.Errorf("it is over the limit of %d MiB", maxSize>>20)

// prompt matches a line of a shell session, with or without a command: sh, zsh and PowerShell. A Markdown fence counts as one.
var prompt = regexp.MustCompile(`(?m)^(?:\([\w.-]+\) )?(?:[$%❯➜]|PS [^>\n]*>|[A-Z]:\\[^>\n]*>|\[?[\w.-]+@[\w.-]+[: ][^\n$#%"']*[$#%])(?:[ \t]*\r?$|[ \t][^\n]*$|(?:kubectl|oc) [^\n]*$)|^(?:kubectl|oc) get [^\n]*$|^\x60{3}\w*\r?$`)

// ReadFile is fs.ReadFile with a limit on the size. If the size is known beforehand, it does not read a file that is too large.
func ReadFile(files fs.FS, name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxSize {
		return nil, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSize {
		return nil, errTooLarge
	}
	return data, nil
}

// normalize turns a file as people save it into YAML. A pasted shell prompt ends a document. Lines keep their numbers.
func normalize(data []byte) []byte {
	data = replacePrompts(toUTF8(data))
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return splitJSON(data)
	}
	return data
}

// replacePrompts puts a document's marker in place of each prompt. No prompt is indented, which spares most lines the slow pattern.
func replacePrompts(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for line := range bytes.Lines(data) {
		if line[0] != ' ' {
			line = prompt.ReplaceAll(line, []byte("---"))
		}
		out = append(out, line...)
	}
	return out
}

// toUTF8 decodes UTF-16, which PowerShell writes, and drops byte order marks.
func toUTF8(data []byte) []byte {
	isUnmarkedUTF16 := len(data) > 1 && data[0] != 0 && data[1] == 0
	if isUnmarkedUTF16 {
		data = append([]byte{0xff, 0xfe}, data...)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		data = decoded
	}
	// If files were concatenated, each has brought its own mark.
	return bytes.ReplaceAll(data, []byte("\n\ufeff"), []byte("\n"))
}

// splitJSON makes a YAML document of each value in a stream of JSON. It returns anything else as it is.
func splitJSON(data []byte) []byte {
	if json.Valid(data) {
		// A decoder would hold several copies of a large value.
		value := bytes.TrimLeft(data, " \t\r\n")
		breaks := bytes.Repeat([]byte("\n"), countLines(data[:len(data)-len(value)]))
		return slices.Concat(breaks, []byte("--- "), bytes.TrimSpace(value))
	}
	var split []byte
	previousEnd := 0
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return split
		}
		if err != nil {
			return data
		}
		end := int(decoder.InputOffset())
		newlines := countLines(data[previousEnd : end-len(value)])
		if previousEnd > 0 {
			// A document's marker must start a line.
			newlines = max(newlines, 1)
		}
		split = append(split, bytes.Repeat([]byte("\n"), newlines)...)
		split = append(split, "--- "...)
		split = append(split, value...)
		previousEnd = end
	}
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }
