package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// A format is one of the files that a report is written to.
type format struct {
	file   string
	render func(io.Writer, Report) error
}

var formats = []format{
	{"result.json", writeJSON},
	{"junit.xml", writeJUnit},
	{"report.md", writeMarkdown},
	{"report.html", writeHTML},
}

// Write writes the report in each format into dir, which must exist. A format that fails does not stop the others.
// A reader never sees half a file.
func (r Report) Write(dir string) error {
	var errs []error
	for _, f := range formats {
		errs = append(errs, f.write(dir, r))
	}
	return errors.Join(errs...)
}

func (f format) write(dir string, r Report) error {
	var text bytes.Buffer
	if err := f.render(&text, r); err != nil {
		return err
	}
	path := filepath.Join(dir, f.file)
	partial := path + ".partial"
	if err := os.WriteFile(partial, text.Bytes(), 0o644); err != nil {
		_ = os.Remove(partial)
		return err
	}
	return os.Rename(partial, path)
}

// Clear creates dir, checks that each report can be written there, and removes earlier reports.
// Otherwise, if the coming run is killed, they could be taken for its result.
func Clear(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, f := range formats {
		path := filepath.Join(dir, f.file)
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(w io.Writer, r Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
