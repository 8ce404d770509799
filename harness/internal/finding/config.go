package finding

import (
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// findConfig reports the ConfigMaps and Secrets that have changed under pods that go on running.
func findConfig(s *survey) {
	type key struct {
		source  *timeline.Object
		cluster timeline.Group
	}
	var order []key
	causes, pods := map[key][]timeline.Cause{}, map[key][]*timeline.Pod{}
	for _, g := range s.groups {
		for _, pod := range s.pods[g] {
			if !pod.ExistsAt(s.end) {
				continue
			}
			for _, ref := range s.referencesOf(pod.Object, s.end) {
				source := s.t.Objects.Last(ref.Kind, pod.Namespace, ref.Name, s.end)
				if !mayHaveChanged(s, source) {
					continue
				}
				changed := filter(s.t.Config.Unloaded(pod, ref, s.t.Start, s.end), func(c timeline.Cause) bool {
					// A key that is needed and has gone is a missing reference.
					return c.Kind != explain.Removed || ref.Optional || !slices.Contains(ref.Keys, c.Path)
				})
				k := key{source, g.Whole()}
				if changed != nil && pods[k] == nil {
					order = append(order, k)
				}
				if changed != nil {
					causes[k], pods[k] = append(causes[k], changed...), append(pods[k], pod)
				}
			}
		}
	}
	for _, k := range order {
		reportConfig(s, k.source, pods[k], causes[k])
	}
	for _, k := range order {
		s.covered[k.source.Ref()] = true
	}
}

// mayHaveChanged reports whether an object is config that was written in the judged steps, and that no other finding covers.
func mayHaveChanged(s *survey, source *timeline.Object) bool {
	if source == nil || (source.Kind != "ConfigMap" && source.Kind != "Secret") {
		return false
	}
	return source.Name != timeline.RootCA && !s.covered[source.Ref()] && source.AsOf(s.end).At >= s.t.Start
}

func reportConfig(s *survey, source *timeline.Object, pods []*timeline.Pod, causes []timeline.Cause) {
	g := pods[0].Group
	if slices.ContainsFunc(pods, func(pod *timeline.Pod) bool { return pod.Group != g }) {
		g = g.Whole()
	}
	changed := source.AsOf(s.end).At
	d := s.about("config", result.Caution, source.Ref(), g)
	d.Changes = timeline.Describe(s.t.Attribute(g, changed, causes))
	d.Events = []int{s.t.Seq(changed)}
	d.Details = []string{"read by " + podNames(pods)}
	ofSubstance := filter(causes, func(c timeline.Cause) bool { return c.Kind != explain.Reformatted })
	if ofSubstance == nil {
		d.Severity = result.Info
		d.say("is written in another form, with the same keys and values")
		return
	}
	d.say("changes under running pods, which do not restart: %s", keysOf(ofSubstance))
	d.harm = "change the " + shortName(source.Ref()) + " under pods that do not restart"
	d.Next = "Check that the product can run with the change. Pods take it up when they reload or next restart, so restart them at a time that you choose."
}

// keysOf is fieldsOf for config. A file that is one plain value goes by its own name.
func keysOf(causes []timeline.Cause) string {
	named := slices.Clone(causes)
	for i, cause := range named {
		if _, file, found := strings.Cut(cause.Object, ", "); found && cause.Path == "value" {
			named[i].Path = file
		}
	}
	return fieldsOf(named)
}
