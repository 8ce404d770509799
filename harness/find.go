package harness

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/walk"
)

// looksLikeScenario tells scenarios from the manifests and profiles beside them. It works on text, so
// that a scenario with a broken header or broken YAML is reported and not passed over.
var looksLikeScenario = regexp.MustCompile(`\bkind"?: *["']?Scenario\b|(?m)^"?(steps|invariants)"?:`)

// ScenarioFiles returns the scenario files under dir, and follows symbolic links.
// With an error, it returns those that it had found until then.
func ScenarioFiles(dir string) ([]string, error) {
	found, walkErr := walk.Files(walk.Host, dir, isYAML)
	var files []string
	// A second link to one file is a scenario of its own, since the names in it are relative to the link.
	for _, file := range found {
		data, err := readStart(file.Path)
		if err != nil {
			return files, err
		}
		// Without its zero bytes, UTF-16 reads as ASCII. So Load gets to read such a file, or to say why it cannot.
		text := strings.ReplaceAll(string(data), "\x00", "")
		if looksLikeScenario.MatchString(text) {
			files = append(files, file.Path)
		}
	}
	return files, walkErr
}

// readStart returns as much of a file as a scenario may have. A fleet's dump beside it can be far larger.
func readStart(name string) ([]byte, error) {
	const maxScenarioSize = 64 << 20
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxScenarioSize))
}

func isYAML(file string) bool {
	extension := strings.ToLower(filepath.Ext(file))
	return extension == ".yaml" || extension == ".yml"
}
