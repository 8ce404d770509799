package drill

import (
	"os"
	"path/filepath"
)

// saveLogs copies the logs of all processes out of the scratch folder, masking the secrets that are known by now.
// A log that cannot be read is left out, as the backend may be gone already.
func (d *Drill) saveLogs() error {
	if d.config.Logs == "" {
		return nil
	}
	scratch := d.backend.Site().Scratch
	entries, _ := os.ReadDir(scratch)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".log" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(scratch, entry.Name()))
		if err != nil {
			continue
		}
		masked := d.journal.Secrets.Text(string(text))
		if err := os.WriteFile(filepath.Join(d.config.Logs, entry.Name()), []byte(masked), 0o644); err != nil {
			return err
		}
	}
	return nil
}
