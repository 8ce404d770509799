package finding

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// findJobs reports each Job and each hook's pod that the judged steps made, whether a cluster owns it or not.
func findJobs(s *survey) {
	for _, o := range s.t.Objects.All {
		hook := o.Annotations[trace.HelmHookAnnotation]
		isJob := o.Kind == "Job" && !o.Custom
		isHookPod := o.Pod != nil && hook != "" && o.Versions[0].Owner == ""
		if o.Created() < s.t.Start || (!isJob && !isHookPod) {
			continue
		}
		s.covered[o.Ref()] = true
		d := s.about("job", result.Caution, o.Ref(), s.groupOf(o, nil))
		made := "is made"
		if hook != "" {
			made += " as a " + hook + " hook"
		}
		if s.Header.RealNodes {
			d.say("%s, and runs", made)
		} else {
			d.say("%s; it did not really run, so what it does is unknown", made)
		}
		d.harm = "run the " + shortName(o.Ref()) + ", whose work was not rehearsed"
		d.Details = commandsOf(o.Versions[0])
		d.distinguishBy(d.Details...)
		d.Next = "Read what its command does, and try it on a real cluster first."
		s.blameCreation(d, o)
	}
}

// commandsOf returns a line for each container of a Job or a pod.
func commandsOf(v timeline.Version) []string {
	spec := v.Spec
	if v.Pod == nil {
		spec = explain.Field(spec, "template.spec")
	}
	type container struct {
		Image         string
		Command, Args []string
	}
	var pod struct{ InitContainers, Containers []container }
	// What cannot be read is only left out of the details.
	_ = json.Unmarshal(spec, &pod)
	var lines []string
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		words := slices.Concat([]string{"runs", c.Image}, c.Command, c.Args)
		lines = append(lines, oneLine(strings.Join(words, " ")))
	}
	return lines
}
