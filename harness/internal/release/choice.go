package release

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// A choice is what is known of a release's workloads besides their manifests.
type choice struct {
	// rendering, if not nil, is what Helm has made of the release's chart.
	rendering *renderedChart
	// deployment is the name of the operator's, if the user gave it.
	deployment string
	// programs are those that the user gave for the others, by their names.
	programs map[string]string
	// image is the operator's, if the reference names it.
	image string
	// inSubchart says which manifests a chart's dependencies rendered.
	inSubchart map[*input.Document]bool
}

func newChoice(rendered *renderedChart) *choice {
	return &choice{rendering: rendered, programs: map[string]string{}, inSubchart: map[*input.Document]bool{}}
}

func (c *choice) add(extra extras) {
	c.deployment = cmp.Or(c.deployment, extra.Deployment)
	maps.Copy(c.programs, extra.Programs)
}

// check returns an error if what the user gave does not fit the workloads.
func (c *choice) check(workloads []input.Manifest) error {
	var names []string
	for _, m := range workloads {
		names = append(names, m.Name)
	}
	for _, name := range append(slices.Sorted(maps.Keys(c.programs)), c.deployment) {
		if name != "" && !slices.Contains(names, name) {
			return errors.New(input.Unknown("Deployment", name, names))
		}
	}
	for name, program := range c.programs {
		if program == "" {
			return fmt.Errorf("the program of %s is empty; want a file, a folder, image:REF or %s", name, noProgram)
		}
	}
	allOthers := len(c.programs) > 0 && !slices.ContainsFunc(names, func(name string) bool { return c.programs[name] == "" })
	if allOthers || c.programs[c.deployment] != "" {
		return errors.New("the operator's Deployment is given a program; that is only for the others")
	}
	return nil
}

// operator picks the operator's workload. Each piece of evidence, from the strongest on, narrows the candidates
// unless it would leave none.
func (c *choice) operator(all []*workload) (*workload, error) {
	candidates := all
	for _, evidence := range []func(*workload) bool{
		func(w *workload) bool { return w.Name == c.deployment },
		func(w *workload) bool { return c.programs[w.Name] == "" },
		func(w *workload) bool { return c.image != "" && repositoryOf(w.image) == repositoryOf(c.image) },
		func(w *workload) bool { return !w.scaledToZero },
		func(w *workload) bool { return w.groups != nil },
		func(w *workload) bool { return !c.inSubchart[w.Document] },
		func(w *workload) bool { return namedLikeOperator(w.Name) || namedLikeOperator(path.Base(w.image)) },
		func(w *workload) bool { return namedLikeOperator(w.Name) },
		// An operator writes the kinds of those that it builds on, and they do not write its kinds.
		func(w *workload) bool { return w.coversGroupsOf(candidates) },
		func(w *workload) bool { return w.rights.mayWrite(podMakers...) },
		func(w *workload) bool {
			return !strings.Contains(w.Name, "webhook") && !strings.Contains(w.Name, "admission")
		},
	} {
		left := slices.DeleteFunc(slices.Clone(candidates), func(w *workload) bool { return !evidence(w) })
		if len(left) > 0 {
			candidates = left
		}
	}
	if len(candidates) > 1 {
		first, second := candidates[0].Name, candidates[1].Name
		return nil, fmt.Errorf("%q and %q could both be the operator; name it, as in ?deployment=%[1]s or, in release.yaml, deployment: %[1]s", first, second)
	}
	return candidates[0], nil
}

func (w *workload) coversGroupsOf(others []*workload) bool {
	for _, other := range others {
		if slices.ContainsFunc(other.groups, func(group string) bool { return !slices.Contains(w.groups, group) }) {
			return false
		}
	}
	return true
}

// repositoryOf returns an image's name without its tag and digest.
func repositoryOf(image string) string {
	image, _, _ = strings.Cut(image, "@")
	dir, name := path.Split(image)
	name, _, _ = strings.Cut(name, ":")
	return dir + name
}

func namedLikeOperator(name string) bool {
	return strings.Contains(name, "operator") || strings.Contains(name, "manager") || strings.Contains(name, "controller")
}
