package timeline

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Cause is a template field that changed, the object in which it did, and who wrote it.
type Cause struct {
	explain.Change
	Object, By string
	// DigestField is, for a config key, the template field that holds the config's digest.
	DigestField string
	// Author and Origin are as in result.Change. They are "" until Timeline.Attribute has set them.
	Author result.Author
	Origin string
}

// Cause returns the path. For a config key, or a change of form alone, it also says what happened.
func (c Cause) Cause() string {
	if c.DigestField != "" {
		return c.Path + " " + c.Kind
	}
	return c.Change.Cause()
}

// IsDigest reports whether the cause is a template field that seems to hold a digest of config.
func (c Cause) IsDigest() bool {
	return c.DigestField == "" && c.Kind == explain.Changed && digestField.MatchString(c.Path) && looksLikeDigest(c.Change)
}

// Within reports whether a field path is outer itself or lies inside it.
func Within(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// causeFinder explains restarts by the fields and config keys that changed.
type causeFinder struct{ t *Timeline }

// ofRestart returns the causes of a restart, or nil if nothing changed.
func (f causeFinder) ofRestart(r *Restart) []Cause {
	if cut, found := f.ofRemoval(r); found {
		return []Cause{cut}
	}
	causes := f.changedFields(r)
	digest, found := findDigest(causes)
	if !found {
		return causes
	}
	before := f.t.Config.filesAtStart(r.Pod, r.Pod.AsOf(r.Down-1))
	return append(causes, configCauses(digest, before, f.filesAfter(r))...)
}

// ofRemoval returns the cause of a pod that went because its workload was given fewer replicas.
// A template that changed in the same step is not why it went, so allowing that change must not excuse it.
func (f causeFinder) ofRemoval(r *Restart) (cause Cause, found bool) {
	workload := r.Pod.workload
	if r.Next != nil || workload == nil || !f.t.StepFinished(r.Pod.Deleted) {
		return Cause{}, false
	}
	end := f.t.StepEnd(r.Pod.Deleted)
	before, after := workload.AsOf(f.t.ChangeStart(r.Pod.Deleted)), workload.AsOf(end)
	if after.Workload.Replicas >= before.Workload.Replicas {
		return Cause{}, false
	}
	peers := slices.DeleteFunc(slices.Clone(f.t.Pods), func(pod *Pod) bool { return pod.workload != workload })
	if f.t.StillWanted(r.Pod, peers) {
		return Cause{}, false
	}
	return Cause{Change: ReplicasChange(before, after), Object: workload.Kind + " " + workload.Name, By: workload.LastResize(end).By}, true
}

// ReplicasChange returns the change of size between two states of a workload.
func ReplicasChange(before, after Version) explain.Change {
	return explain.Change{Path: "spec.replicas", Kind: explain.Changed, Old: strconv.Itoa(before.Workload.Replicas), New: strconv.Itoa(after.Workload.Replicas)}
}

// filesAfter returns the files that a restarted pod read when it came back or, if it never did, would have read.
func (f causeFinder) filesAfter(r *Restart) []File {
	switch {
	case r.Next != nil:
		recovered := max(r.changed, min(r.End, f.t.Now()))
		return f.t.Config.filesAtStart(r.Next, r.Next.AsOf(recovered))
	case r.Pod.workload != nil:
		return f.t.Config.TemplateFiles(r.Pod.workload, r.Down)
	}
	return nil
}

// changedFields compares templates where there are any, and otherwise the pods themselves.
func (f causeFinder) changedFields(r *Restart) []Cause {
	objects := f.t.Objects
	before := r.Pod.AsOf(r.Down - 1)
	oldSource := templateSource(objects, r.Pod, before)

	if r.InPlace {
		after := r.Pod.AsOf(r.changed)
		causes := f.ofTemplates(oldSource, templateSource(objects, r.Pod, after), objects.workloadOf(after), r.changed)
		if causes != nil {
			return causes
		}
		return podCauses(before, after)
	}
	if r.Next != nil {
		after := r.Next.Versions[0]
		if f.t.specs.template(oldSource) == nil {
			return podCauses(before, after)
		}
		causes := f.ofTemplates(oldSource, templateSource(objects, r.Next, after), r.Next.workload, after.At)
		if causes != nil {
			return causes
		}
	}
	// The template may have changed back by the time that a replacement was made.
	workload := objects.workloadOf(before)
	if workload == nil {
		return nil
	}
	return f.ofTemplates(oldSource, workload.AsOf(r.Down).Object, workload, r.Down)
}

// ofTemplates returns a cause for each difference between the templates of two states. Each is
// attributed to the last write, up to a moment, that touched it in a workload.
func (f causeFinder) ofTemplates(before, after *trace.Object, workload *Object, moment int) []Cause {
	if workload == nil {
		return nil
	}
	var causes []Cause
	for _, change := range f.t.specs.knownTemplateDiff(before, after) {
		causes = append(causes, Cause{Change: change, Object: workload.Kind + " " + workload.Name, By: workload.Versions[0].By})
	}
	if causes == nil {
		return nil
	}
	for i, v := range workload.Versions[1:] {
		previous := workload.Versions[i]
		if v.At <= moment && !bytes.Equal(previous.Spec, v.Spec) {
			attributeTo(v.By, f.t.specs.templateDiff(previous.Object, v.Object), causes)
		}
	}
	return causes
}

// attributeTo makes a writer the author of each cause that one of its changes touched.
func attributeTo(writer string, written []explain.Change, causes []Cause) {
	for _, change := range written {
		for i, cause := range causes {
			if Within(cause.Path, change.Path) || Within(change.Path, cause.Path) {
				causes[i].By = writer
			}
		}
	}
}

func podCauses(before, after Version) []Cause {
	var causes []Cause
	for _, change := range podDiff(before.Rooted(), after.Rooted()) {
		causes = append(causes, Cause{Change: change, Object: "Pod " + after.Name, By: after.By})
	}
	return causes
}

// templateSource returns the state of the workload from whose template a pod in some state was made, or nil for a bare pod.
func templateSource(objects *ObjectIndex, pod *Pod, state Version) *trace.Object {
	for _, ownerUID := range []string{state.Owner, pod.Versions[0].Owner} {
		owner := objects.Get(ownerUID)
		if owner == nil || owner.Workload == nil {
			continue
		}
		source := stateOfRevision(owner, state.Labels["controller-revision-hash"])
		if source != nil {
			return source
		}
		if owner.Created() < pod.Created() {
			return owner.AsOf(pod.Created()).Object
		}
	}
	return nil
}

// stateOfRevision returns the state of a workload that has the template of a controller revision, or nil.
func stateOfRevision(workload *Object, revision string) *trace.Object {
	if revision == "" {
		return nil
	}
	for _, state := range workload.revisions {
		status := state.Workload
		// A CloneSet may label its pods with the hash alone, without the name before it.
		if status.UpdateRevision == revision || strings.HasSuffix(status.UpdateRevision, "-"+revision) {
			// A status names the revision of the generation that it has observed, which need not be the latest.
			return stateOfGeneration(workload, status.ObservedGeneration)
		}
	}
	return nil
}

func stateOfGeneration(workload *Object, generation int64) *trace.Object {
	for _, state := range workload.revisions {
		if state.Generation == generation {
			return state.Object
		}
	}
	return nil
}
