package remedy

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/pin"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
)

// A patch is a merge patch of one cluster's resource.
type patch struct {
	resource *timeline.Object
	merge    json.RawMessage
}

func (p patch) step() harness.Step {
	return harness.Step{Patch: &harness.Patch{Object: p.resource.Ref(), Merge: p.merge}}
}

// patchesOf returns the part of an edit that is in resources, in the order of their names.
func patchesOf(t *timeline.Timeline, edit pin.Edit) ([]patch, error) {
	resources := map[pin.Place]*timeline.Object{}
	for _, resource := range t.Objects.Clusters(t.Start) {
		resources[pin.Place(resource.Ref())] = resource
	}
	var patches []patch
	for _, place := range edit.Places() {
		if !place.IsResource() {
			continue
		}
		merge, err := edit.In(place).Patch(pin.Document(t, resources[place]))
		if err != nil {
			return nil, err
		}
		patches = append(patches, patch{resources[place], merge})
	}
	return patches, nil
}

// edited returns the scenario that makes an edit under the old release, and then upgrades. If the edit has values, it writes them into dir.
func edited(l *lab, edit pin.Edit, dir string) (harness.Scenario, error) {
	patches, err := patchesOf(l.base.t, edit)
	if err != nil {
		return harness.Scenario{}, err
	}
	var steps []harness.Step
	for _, p := range patches {
		steps = append(steps, p.step())
	}
	refs := maps.Clone(l.Upgrade.Releases)
	if values := edit.In(pin.InValues); len(values) > 0 {
		file := filepath.Join(dir, valuesName(refs))
		if err := writeYAML(file, values.Overlay(l.values)); err != nil {
			return harness.Scenario{}, err
		}
		refs["pinned"] = release.WithOption(refs["old"], "values", file)
		refs["new"] = release.WithOption(refs["new"], "values", file)
		steps = append(steps, harness.Step{Operator: "pinned"})
	}
	for _, p := range edit.In(pin.InFlags) {
		refs["new"] = release.WithOption(refs["new"], "arg", p.Assignment())
	}
	for _, p := range edit.In(pin.InEnv) {
		refs["new"] = release.WithOption(refs["new"], "env", p.Assignment())
	}
	s := l.around(steps, nil)
	s.Releases = refs
	return s, nil
}

// valuesName returns a name for the file of pinned values. The user may have kept the one of an earlier fix among the releases' values.
func valuesName(refs map[string]string) string {
	name := "pinned-values.yaml"
	for slices.ContainsFunc(slices.Collect(maps.Values(refs)), func(ref string) bool { return strings.Contains(ref, name) }) {
		name = "more-" + name
	}
	return name
}

func writeYAML(file string, value json.RawMessage) error {
	text, err := input.JSONToYAML(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o644)
}
