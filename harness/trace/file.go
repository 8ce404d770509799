package trace

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const (
	format  = "rolldrill/trace"
	version = 1
)

// sameSpec stands in the file for a spec that is equal to the previous one of the same object.
var sameSpec = json.RawMessage(`"same"`)

// Writer writes a trace one whole line at a time, so that what a killed run leaves can be read.
type Writer struct {
	out *json.Encoder
	// specs holds the last spec that was written for each UID.
	specs map[string]json.RawMessage
}

// NewWriter writes the header, filling in its format and version.
func NewWriter(w io.Writer, header Header) (*Writer, error) {
	header.Format = format
	header.Version = version
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	err := out.Encode(header)
	return &Writer{out: out, specs: map[string]json.RawMessage{}}, err
}

// Write appends an event.
func (w *Writer) Write(event Event) error {
	if o := event.Object; o != nil && o.Spec != nil {
		if bytes.Equal(o.Spec, w.specs[o.UID]) {
			short := *o
			short.Spec = sameSpec
			event.Object = &short
		}
		w.specs[o.UID] = o.Spec
	}
	return w.out.Encode(event)
}

// Read parses a trace. A last line that was cut short is dropped, and the trace cannot then pass.
// Any other damage that can be told from the events is an error, which begins with its line.
// harness.ReadTrace also checks the header's profile and invariants.
func Read(r io.Reader) (*Trace, error) {
	lines := bufio.NewReader(r)
	header, err := readHeader(lines)
	if err != nil {
		return nil, err
	}
	events, err := readEvents(lines, newChecker(header))
	if err != nil {
		return nil, err
	}
	return &Trace{Header: header, Events: events}, nil
}

func readHeader(lines *bufio.Reader) (Header, error) {
	line, _, err := readLine(lines)
	if err != nil {
		return Header{}, err
	}
	const byteOrderMark = "\ufeff"
	var header Header
	err = json.Unmarshal(bytes.TrimPrefix(line, []byte(byteOrderMark)), &header)
	switch {
	case header.Format != format:
		return Header{}, errors.New("line 1: not the header of a rolldrill trace")
	case header.Version > version || (err == nil && header.Version < 1):
		return Header{}, fmt.Errorf("line 1: trace version %d; this rolldrill reads up to version %d", header.Version, version)
	case err != nil:
		return Header{}, fmt.Errorf("line 1: %w", err)
	}
	return header, nil
}

// readEvents reads the lines that follow the header, and skips those that are blank.
func readEvents(lines *bufio.Reader, c *checker) ([]Event, error) {
	var events []Event
	for number, atEOF := 2, false; !atEOF; number++ {
		var line []byte
		var err error
		line, atEOF, err = readLine(lines)
		if err != nil {
			return nil, err
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if atEOF && !json.Valid(line) {
			return append(events, c.cutShort()...), nil
		}
		var event Event
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if err := c.admit(event, number); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		events = append(events, event)
	}
	return events, nil
}

// readLine returns the next line. atEOF says that the input ended before the line's newline, which is not an error.
func readLine(lines *bufio.Reader) (line []byte, atEOF bool, err error) {
	line, err = lines.ReadBytes('\n')
	if errors.Is(err, io.EOF) {
		return line, true, nil
	}
	return line, false, err
}
