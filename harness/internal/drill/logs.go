package drill

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/rolldrill/rolldrill/harness/internal/redact"
)

// saveLogs copies the logs of all processes from the scratch folder to dir, if there is one. It masks the secrets that are known by now.
// A log that cannot be read is left out, as the backend may be gone already.
func saveLogs(scratch, dir string, secrets *redact.Redactor) error {
	if dir == "" {
		return nil
	}
	entries, _ := os.ReadDir(scratch)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".log" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(scratch, entry.Name()))
		if err != nil {
			continue
		}
		if err := writeText(filepath.Join(dir, entry.Name()), secrets.Text(string(text))); err != nil {
			return err
		}
	}
	return nil
}

// writeText makes no copy of the text, since an operator's log of a fleet is large.
func writeText(path, text string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
