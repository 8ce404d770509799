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

// Read parses a trace. A last line that was cut short is dropped; a damaged line elsewhere is an error.
func Read(r io.Reader) (*Trace, error) {
	lines := bufio.NewReader(r)
	header, err := readHeader(lines)
	if err != nil {
		return nil, err
	}
	events, err := readEvents(lines)
	if err != nil {
		return nil, err
	}
	restoreSpecs(events)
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
	if err != nil || header.Format != format {
		return Header{}, errors.New("line 1: not the header of a rolldrill trace")
	}
	if header.Version < 1 || header.Version > version {
		return Header{}, fmt.Errorf("line 1: trace version %d; this rolldrill reads up to version %d", header.Version, version)
	}
	return header, nil
}

// readEvents reads the lines that follow the header, and skips those that are blank.
func readEvents(lines *bufio.Reader) ([]Event, error) {
	var events []Event
	for number := 2; ; number++ {
		line, atEOF, err := readLine(lines)
		if err != nil {
			return nil, err
		}
		var event Event
		err = json.Unmarshal(line, &event)
		isBlank := len(bytes.TrimSpace(line)) == 0
		switch {
		case err == nil:
			events = append(events, event)
		case !isBlank && !atEOF:
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if atEOF {
			return events, nil
		}
	}
}

// readLine returns the next line. atEOF says that the input ended before the line's newline, which is not an error.
func readLine(lines *bufio.Reader) (line []byte, atEOF bool, err error) {
	line, err = lines.ReadBytes('\n')
	if errors.Is(err, io.EOF) {
		return line, true, nil
	}
	return line, false, err
}

// restoreSpecs replaces each sameSpec with the spec that it stands for.
func restoreSpecs(events []Event) {
	specs := map[string]json.RawMessage{}
	for _, event := range events {
		o := event.Object
		if o == nil {
			continue
		}
		if bytes.Equal(o.Spec, sameSpec) {
			o.Spec = specs[o.UID]
		}
		specs[o.UID] = o.Spec
	}
}
