package drill

import (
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
		masked := secrets.Text(string(text))
		if err := os.WriteFile(filepath.Join(dir, entry.Name()), []byte(masked), 0o644); err != nil {
			return err
		}
	}
	return nil
}
