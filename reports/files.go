package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// partialSuffix ends the name of a report while it is being written.
const partialSuffix = ".partial"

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
	partial := path + partialSuffix
	if err := os.WriteFile(partial, text.Bytes(), 0o644); err != nil {
		_ = os.Remove(partial)
		return err
	}
	return os.Rename(partial, path)
}

// Clear creates dir, checks that reports can be written there, and removes earlier ones.
// Otherwise, if the coming run is killed, they could be taken for its result.
func Clear(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := Withdraw(dir); err != nil {
		return err
	}
	probe := filepath.Join(dir, formats[0].file+partialSuffix)
	if err := os.WriteFile(probe, nil, 0o644); err != nil {
		return err
	}
	return os.Remove(probe)
}

// Withdraw removes the reports in dir, which need not exist. A report stays if one of the paths to keep leads to it.
func Withdraw(dir string, keep ...string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	var errs []error
	// result.json goes last, since it tells a later call whose the folder is.
	for _, f := range slices.Backward(formats) {
		path := filepath.Join(dir, f.file)
		errs = append(errs, removeFile(path+partialSuffix, keep), removeFile(path, keep))
	}
	return errors.Join(errs...)
}

func removeFile(path string, keep []string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder, and a report must go there", path)
	case slices.ContainsFunc(keep, func(kept string) bool { return sameFile(kept, path) }):
		return nil
	}
	return os.Remove(path)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func writeJSON(w io.Writer, r Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
