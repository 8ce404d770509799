// Package scenarios holds the built-in scenario library, and finds scenarios by name or path.
package scenarios

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/rolldrill/rolldrill/harness"
)

//go:embed library
var library embed.FS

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

// Found is a scenario and its source: the file or library name for which Find returns just this scenario.
type Found struct {
	harness.Scenario
	Source string
}

// Find returns the scenario in a file, the scenarios under a folder, or else the library's scenario of that name.
// If only some files under a folder can be loaded, it returns their scenarios together with the error.
func Find(name string) ([]Found, error) {
	info, err := os.Stat(name)
	exists := err == nil
	if exists && !info.IsDir() {
		return load([]string{name})
	}
	if exists {
		files, walkErr := harness.ScenarioFiles(name)
		if len(files) > 0 || walkErr != nil {
			found, loadErr := load(files)
			return found, errors.Join(walkErr, loadErr)
		}
	}
	// A folder without scenarios, such as the output of an earlier run, does not hide a library scenario of its name.
	builtin := Library()
	for _, s := range builtin {
		if s.Name == name {
			return []Found{{Scenario: s, Source: name}}, nil
		}
	}
	if exists {
		return nil, fmt.Errorf("%s: the folder holds no scenario", name)
	}
	return nil, fmt.Errorf("%s: no such file, folder or library scenario; the nearest in the library is %q", name, nearestName(name, builtin))
}

func nearestName(name string, all []harness.Scenario) string {
	nearest := slices.MinFunc(all, func(a, b harness.Scenario) int {
		return levenshtein.ComputeDistance(name, a.Name) - levenshtein.ComputeDistance(name, b.Name)
	})
	return nearest.Name
}

func load(files []string) ([]Found, error) {
	var found []Found
	var errs []error
	for _, file := range files {
		s, err := harness.Load(file)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		found = append(found, Found{Scenario: s, Source: file})
	}
	return found, errors.Join(errs...)
}
