package drill

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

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
		text, err := readText(filepath.Join(scratch, entry.Name()))
		if err != nil {
			continue
		}
		if err := writeMasked(filepath.Join(dir, entry.Name()), text, secrets); err != nil {
			return err
		}
	}
	return nil
}

// readText holds a file in memory only once, since an operator's log of a fleet is large.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(int(info.Size()))
	_, err = io.CopyN(&text, file, info.Size())
	return text.String(), err
}

func writeMasked(path, text string, secrets *redact.Redactor) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(secrets.Write(file, text), file.Close())
}
