// Package scenarios holds the built-in scenario library, and finds scenarios by name or path.
package scenarios

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/rolldrill/rolldrill/harness"
)

//go:embed library
var library embed.FS

// saysScenario tells scenarios from the manifests and profiles beside them. It works on text, so
// that a scenario with a broken header or broken YAML is reported and not passed over.
var saysScenario = regexp.MustCompile(`\bkind"?: *["']?Scenario\b|(?m)^"?(steps|invariants)"?:`)

// Library returns the built-in scenarios, in name order. Each passes on its default releases.
func Library() []harness.Scenario {
	files, _ := fs.Glob(library, "library/*.yaml")
	var all []harness.Scenario
	for _, file := range files {
		s, err := harness.LoadFS(library, file)
		if err != nil {
			panic(err)
		}
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b harness.Scenario) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Found is a scenario, and the path or library name that finds it alone.
type Found struct {
	harness.Scenario
	Source string
}

// Find returns the scenario in a file, those under a folder, or else the library's of that name.
func Find(name string) ([]Found, error) {
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() {
		return load([]string{name})
	}
	var files []string
	if err == nil {
		if files, err = scenarioFiles(name); len(files) > 0 || err != nil {
			found, loadErr := load(files)
			return found, errors.Join(err, loadErr)
		}
	}
	all := Library()
	if i := slices.IndexFunc(all, func(s harness.Scenario) bool { return s.Name == name }); i >= 0 {
		return []Found{{all[i], name}}, nil
	}
	if info != nil {
		return nil, fmt.Errorf("%s: the folder holds no scenario", name)
	}
	nearest := slices.MinFunc(all, func(a, b harness.Scenario) int {
		return levenshtein.ComputeDistance(name, a.Name) - levenshtein.ComputeDistance(name, b.Name)
	})
	return nil, fmt.Errorf("%s: no such file, folder or library scenario; the nearest in the library is %q", name, nearest.Name)
}

func scenarioFiles(dir string) (files []string, err error) {
	err = filepath.WalkDir(dir+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		if ext := strings.ToLower(filepath.Ext(file)); err != nil || entry.IsDir() || ext != ".yaml" && ext != ".yml" {
			return err
		}
		data, err := os.ReadFile(file)
		// Without its zero bytes, UTF-16 reads as ASCII.
		if saysScenario.MatchString(strings.ReplaceAll(string(data), "\x00", "")) {
			files = append(files, file)
		}
		return err
	})
	return files, err
}

func load(files []string) ([]Found, error) {
	var found []Found
	var errs []error
	for _, file := range files {
		if s, err := harness.Load(file); err != nil {
			errs = append(errs, err)
		} else {
			found = append(found, Found{s, file})
		}
	}
	return found, errors.Join(errs...)
}
