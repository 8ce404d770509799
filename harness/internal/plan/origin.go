package plan

import (
	"io/fs"
	"path"

	"github.com/rolldrill/rolldrill/harness/internal/dump"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/profiles"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A scenario that was made of a fleet refers by these names to files that exist only in memory until it is saved.
const (
	// DumpFile stands for Origin.Dump.
	DumpFile = "objects.yaml"
	// GenericProfileFile stands for Origin.GenericProfile.
	GenericProfileFile = "profile.yaml"
)

// KeptFile is saved beside DumpFile. It lists the values that have not been replaced.
const KeptFile = "kept.txt"

// Origin says where a scenario came from, and so where its files are. It is zero for a scenario written in Go.
type Origin struct {
	// Files holds the profile and the manifests. Nil stands for the host's file system.
	Files fs.FS
	// Document is the scenario's file, and Problems are the mistakes that were found in decoding it.
	Document *input.Document
	Problems input.Problems

	// Dump holds the objects of a fleet.
	Dump *dump.Dump
	// GenericProfile is the profile file that was generated for a fleet of an unknown operator.
	GenericProfile []byte
	// Preflight, if set, adds control swaps and a rollback to the steps.
	Preflight *trace.Preflight
}

// Resolve returns the path of a file that the scenario names. Names are relative to the scenario's own file.
func (o Origin) Resolve(name string) string {
	if o.Document == nil || path.IsAbs(name) {
		return name
	}
	return path.Join(path.Dir(o.Document.File), name)
}

// LoadProfile reads and checks the profile that the scenario names. It returns nil if there is none to read.
func (o Origin) LoadProfile(name string, problems *input.Problems) (*profile.Profile, *input.Document) {
	place := o.Document.Place("profile")
	switch {
	case name == "":
		problems.Add(place, "name a built-in profile or a file")
		return nil, nil
	case o.isGenericProfile(name):
		return profiles.Parse(GenericProfileFile, o.GenericProfile, problems)
	}
	return profiles.Load(name, o.files(), o.Resolve(name), place, problems)
}

// OnHost reports whether a file that the scenario names is to be found in the host's file system.
func (o Origin) OnHost(name string) bool {
	return !o.isDump(name) && !o.isGenericProfile(name) && o.files() == input.Host
}

// Export returns the files to save for one that the scenario names, by their names. A dump comes without
// its secrets, and with a list of what it has kept. The profile and keep say which settings are safe.
func (o Origin) Export(name string, prof *profile.Profile, keep []string) (map[string][]byte, error) {
	switch {
	case o.isDump(name):
		objects, kept, err := o.Dump.Shareable(prof, keep)
		return map[string][]byte{DumpFile: objects, KeptFile: kept}, err
	case o.isGenericProfile(name):
		return map[string][]byte{GenericProfileFile: o.GenericProfile}, nil
	}
	data, err := fs.ReadFile(o.files(), o.Resolve(name))
	return map[string][]byte{path.Base(name): data}, err
}

func (o Origin) readManifests(budget *input.Budget, name, place string, problems *input.Problems) []input.Manifest {
	if o.isDump(name) {
		return o.Dump.InOrderOfApplying()
	}
	return budget.ReadManifests(o.files(), o.Resolve(name), place, problems)
}

func (o Origin) isDump(name string) bool { return name == DumpFile && o.Dump != nil }

func (o Origin) isGenericProfile(name string) bool {
	return name == GenericProfileFile && o.GenericProfile != nil
}

func (o Origin) files() fs.FS {
	if o.Files == nil {
		return input.Host
	}
	return o.Files
}
