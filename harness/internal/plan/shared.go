package plan

import (
	"encoding/json"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A sharedSetup is as much of the start of a setup as a snapshot can stand for.
type sharedSetup struct {
	steps []Step
	// manifests counts those that the steps apply, and operator names the release that they start last.
	manifests int
	operator  string
	ended     bool
}

// add takes the next step of the setup, and the number of manifests that all steps up to it apply.
//
// A snapshot holds no fault, and nothing that a tool or a function has done outside the cluster. Nor does it hold an
// operator under another release's CRDs or chart, which may not start again.
func (s *sharedSetup) add(step Step, action string, manifests int) {
	fits := slices.Contains([]string{"operator", "apply", "patch", "delete", "pause", "resume", "sql", "leader"}, action) ||
		action == "install" && s.operator == ""
	s.ended = s.ended || !fits
	if s.ended {
		return
	}
	s.steps, s.manifests = append(s.steps, step), manifests
	if action == "operator" {
		s.operator = step.Operator
	}
}

// Shared returns the steps that runs can share, and a hash of the given settings and of all else that goes into those steps.
// The hash is "" if there are none.
func (p *Plan) Shared(settings []byte) (shared drill.Shared, key string, err error) {
	if p.shared.operator == "" || p.Product != nil {
		return drill.Shared{}, "", nil
	}
	shared = drill.Shared{Steps: len(p.shared.steps), Operator: p.releases[p.shared.operator]}
	inputs := struct {
		Settings []byte
		Written  []Step
		Planned  []trace.Step
		// References hold the options of the releases.
		References []string
		// These decide what is recorded, and what is masked.
		Invariants        []trace.Invariant
		Kinds, KeepValues []string
	}{Settings: settings, Written: p.shared.steps, Kinds: p.ExtraKinds, KeepValues: p.keepValues}
	// A remedy's trials add no-harm to those of the upgrade. It reads only what every run records.
	inputs.Invariants = slices.DeleteFunc(slices.Clone(p.Invariants), func(i trace.Invariant) bool { return i.Custom || i.Name == "no-harm" })

	var releases []*release.Release
	var files []string
	for _, step := range p.Steps[:shared.Steps] {
		inputs.Planned = append(inputs.Planned, step.Step)
		if step.Action != "operator" && step.Action != "install" {
			continue
		}
		releases = append(releases, p.withCompanions(step.Target)...)
		inputs.References = append(inputs.References, p.references[step.Target])
		if chart := p.releases[step.Target].Chart; chart != nil {
			files = append(files, chart.ValuesFiles()...)
		}
	}
	encoded, err := json.Marshal(inputs)
	if err != nil {
		return drill.Shared{}, "", err
	}
	key, err = p.digest(encoded, p.manifests[:p.shared.manifests], releases, files)
	return shared, key, err
}
