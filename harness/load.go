package harness

import (
	"cmp"
	"io/fs"
	"path"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/plan"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/shorthand"
)

// Load reads a scenario file. It fails only if the file is no scenario at all. Other mistakes are
// reported by Validate and Run, together with those in the files that the scenario names.
func Load(file string) (Scenario, error) { return LoadFS(input.Host, file) }

// LoadFS is Load for a scenario that lies, with its profile and manifests, in files.
func LoadFS(files fs.FS, file string) (Scenario, error) {
	data, err := input.ReadFile(files, file)
	if err != nil {
		return Scenario{}, &InputError{[]string{file + ": " + input.Cause(err)}}
	}
	var problems input.Problems
	d := input.ParseOne(file, data, &problems)
	if d == nil {
		return Scenario{}, &InputError{problems}
	}
	// A file that has steps is taken for a scenario even with the wrong kind, so that its other mistakes are found too.
	isScenario := d.CheckKind("Scenario", &problems)
	if !isScenario && d.Find("steps") == nil {
		return Scenario{}, &InputError{problems}
	}
	shorthand.Expand(d, &problems)
	var s Scenario
	input.Decode(d, &s, &problems)
	s.origin = plan.Origin{Files: files, Document: d, Problems: problems}
	s.Name = cmp.Or(s.Name, strings.TrimSuffix(path.Base(file), path.Ext(file)))
	for name, ref := range s.Releases {
		s.Releases[name] = release.Rebase(ref, path.Dir(file))
	}
	return s, nil
}
