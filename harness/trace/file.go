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

var sameSpec = json.RawMessage(`"same"`)

// Writer writes a trace one whole line at a time, so that what a killed run leaves can be read.
type Writer struct {
	out   *json.Encoder
	specs map[string]json.RawMessage
}

// NewWriter writes the header, filling in its format and version.
func NewWriter(w io.Writer, header Header) (*Writer, error) {
	header.Format, header.Version = format, version
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	return &Writer{out: out, specs: map[string]json.RawMessage{}}, out.Encode(header)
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
	first, err := lines.ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	t := &Trace{}
	if json.Unmarshal(bytes.TrimPrefix(first, []byte("\ufeff")), &t.Header) != nil || t.Format != format {
		return nil, errors.New("line 1: not the header of a rolldrill trace")
	}
	if t.Version < 1 || t.Version > version {
		return nil, fmt.Errorf("line 1: trace version %d; this rolldrill reads up to version %d", t.Version, version)
	}
	specs := map[string]json.RawMessage{}
	for number := 2; err == nil; number++ {
		var line []byte
		if line, err = lines.ReadBytes('\n'); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		var event Event
		if malformed := json.Unmarshal(line, &event); malformed != nil {
			if err != nil || len(bytes.TrimSpace(line)) == 0 {
				continue
			}
			return nil, fmt.Errorf("line %d: %w", number, malformed)
		}
		if o := event.Object; o != nil {
			if bytes.Equal(o.Spec, sameSpec) {
				o.Spec = specs[o.UID]
			}
			specs[o.UID] = o.Spec
		}
		t.Events = append(t.Events, event)
	}
	return t, nil
}
