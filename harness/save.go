package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/plan"
	"github.com/rolldrill/rolldrill/harness/internal/profiles"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/shorthand"
	"github.com/rolldrill/rolldrill/harness/profile"
)

// Save writes a scenario file whose paths lead to the same files from where it lies.
// Those that exist only in memory are written beside it. Go functions cannot be saved, and a URL's login is not.
func (s Scenario) Save(file string) error {
	to, err := newSaver(s.origin, filepath.Dir(file))
	if err != nil {
		return err
	}
	if s.hasFunctionStep() {
		return errors.New("a step that is a Go function cannot be saved")
	}
	// A profile that cannot be read lists nothing, so more is replaced. The mistake shows when the scenario is played.
	prof, _ := s.origin.LoadProfile(s.Profile, &input.Problems{})
	to.profile, to.keep = cmp.Or(prof, &profile.Profile{}), s.KeepValues
	text, err := to.encode(s)
	if err != nil {
		return fmt.Errorf("saving %s: %w", file, err)
	}
	return os.WriteFile(file, text, 0o644)
}

func (s Scenario) hasFunctionStep() bool {
	return slices.ContainsFunc(slices.Concat(s.Setup, s.Steps), func(step Step) bool { return step.Do != nil })
}

// A saver rewrites the paths of a scenario for the folder in which it is saved.
type saver struct {
	origin plan.Origin
	// profile and keep say what a dump may keep.
	profile *profile.Profile
	keep    []string
	dir     string
	// workDir leads from dir to the working directory. It is a relative path if dir lies inside that.
	workDir string
}

// newSaver creates the folder if need be.
func newSaver(origin plan.Origin, dir string) (saver, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return saver{}, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return saver{}, err
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil && filepath.IsLocal(resolved) {
		workDir, err = filepath.Rel(resolved, ".")
		if err != nil {
			return saver{}, err
		}
	}
	return saver{origin: origin, dir: dir, workDir: workDir}, nil
}

// encode returns the text of the scenario's file. It changes nothing that s shares with the caller's copy.
func (to saver) encode(s Scenario) (text []byte, err error) {
	if !slices.Contains(profiles.Names(), s.Profile) {
		s.Profile, err = to.relocate(s.Profile)
		if err != nil {
			return nil, err
		}
	}
	s.Releases = maps.Clone(s.Releases)
	for name, ref := range s.Releases {
		s.Releases[name] = release.WithoutLogin(release.Rebase(ref, to.workDir))
	}
	s.Setup, err = to.relocateSteps(to.admitting(s.Setup))
	if err != nil {
		return nil, err
	}
	s.Steps, err = to.relocateSteps(s.Steps)
	if err != nil {
		return nil, err
	}
	s.Invariants = slices.DeleteFunc(slices.Clone(s.Invariants), func(inv Invariant) bool { return inv.Check != nil })
	raw, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	return shorthand.Format(raw)
}

// admitting returns a setup in which the operator starts before a fleet is applied, if the fleet's resources have never
// been in a cluster. Its webhooks then give them their defaults, as they do when the fleet itself is played.
func (to saver) admitting(setup []Step) []Step {
	apply := slices.IndexFunc(setup, func(step Step) bool { return step.Apply == plan.DumpFile })
	if to.origin.Dump == nil || !to.origin.Dump.Unadmitted || apply < 0 || apply+1 == len(setup) || setup[apply+1].Operator == "" {
		return setup
	}
	setup = slices.Clone(setup)
	setup[apply], setup[apply+1] = setup[apply+1], setup[apply]
	return setup
}

func (to saver) relocateSteps(steps []Step) ([]Step, error) {
	var relocated []Step
	for _, step := range steps {
		var err error
		if step.Apply != "" {
			step.Apply, err = to.relocate(step.Apply)
		} else if step.Exec != nil {
			step.Exec, err = to.relocateExec(step.Exec)
		}
		if err != nil {
			return nil, err
		}
		relocated = append(relocated, step)
	}
	return relocated, nil
}

func (to saver) relocateExec(e *Exec) (*Exec, error) {
	programIsPath := e.Release == "" && len(e.Command) > 0 && strings.Contains(e.Command[0], "/")
	if !programIsPath {
		return e, nil
	}
	program, err := to.relocate(e.Command[0])
	if err != nil {
		return nil, err
	}
	// A bare name would be looked for on PATH.
	if !strings.Contains(program, "/") {
		program = "./" + program
	}
	return &Exec{Command: append([]string{program}, e.Command[1:]...)}, nil
}

// relocate returns the path from the folder to a file that the scenario names.
// If the file is not on the host, it writes it into the folder.
func (to saver) relocate(name string) (string, error) {
	if to.origin.OnHost(name) {
		return release.Rebase(to.origin.Resolve(name), to.workDir), nil
	}
	files, err := to.origin.Export(name, to.profile, to.keep)
	if err != nil {
		return "", err
	}
	for base, data := range files {
		if err := os.WriteFile(filepath.Join(to.dir, base), data, 0o644); err != nil {
			return "", err
		}
	}
	return path.Base(name), nil
}
