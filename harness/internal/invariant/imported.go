package invariant

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/freetext"
	"github.com/rolldrill/rolldrill/harness/internal/harmless"
	"github.com/rolldrill/rolldrill/harness/internal/noise"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// maxRewrittenFields is how many fields the doubt about rewritten workloads names.
const maxRewrittenFields = 10

var (
	// assignedForm matches what a control plane assigns: a UID or an IPv4 address.
	assignedForm = regexp.MustCompile(noise.UID.String() + `|\d+(\.\d+){3}`)
	// digestPath matches the fields in which an operator may keep a digest or a revision of its input.
	digestPath = regexp.MustCompile(`metadata\.(annotations|labels)\[|\.env\[[^\]]*(?i:hash|checksum|digest|sha\d|md5|revision)[^\]]*\]\.value$|` +
		`\.(configMap(Ref)?\.name|secretRef\.name|secretName)$`)
	// digestForm matches a digest in hexadecimal, in base 64, or in the letters of Kubernetes' own hashes.
	digestForm = regexp.MustCompile(`[A-Za-z0-9+/]{20,}=*|\b[0-9a-f]{6,}\b|\b[b-df-hj-np-tv-z0-9]{6,}\b`)
)

// doubtImports adds doubts if the judged steps did not start from the workloads and pods that setup applied.
func doubtImports(t *timeline.Timeline, f *findings) {
	imports := newImports(t)
	var halfDone, rewritten, fields, placeholders []string
	for _, o := range t.Objects.All {
		applied, found := appliedInSetup(t, o)
		if !found {
			continue
		}
		if signs := applied.Annotations[trace.HalfDoneAnnotation]; signs != "" {
			halfDone = append(halfDone, fmt.Sprintf("%s (%s)", o.Ref(), signs))
		}
		placeholders = append(placeholders, leftoverPlaceholders(t, o)...)
		changed := imports.rewrittenFields(o, applied.At)
		if changed != nil {
			rewritten = append(rewritten, o.Ref())
			fields = append(fields, changed...)
		}
	}
	if rewritten != nil {
		fields = distinct(fields, func(field string) string { return field })
		if len(fields) > maxRewrittenFields {
			fields = append(fields[:maxRewrittenFields], fmt.Sprintf("and %d more", len(fields)-maxRewrittenFields))
		}
		hint := ""
		if imports.scrubbed != nil {
			hint = " If a placeholder of import's is the cause, import again with --keep-value."
		}
		f.doubt(fmt.Sprintf("%s rewrote %s during setup, so the run did not start from the dump's state.\n  %s\n"+
			"Make the old release, with its flags and settings, the one that production runs, and dump the Secrets and ConfigMaps too. "+
			"To start from what it renders, leave the workloads out.%s",
			firstOperator(t), doubt.NameSome(rewritten), strings.Join(fields, "\n  "), hint))
	}
	if placeholders != nil {
		f.doubt(fmt.Sprintf("import replaced text that an operator had written, and the operator put it back only after setup, which may itself restart pods: %s.\n"+
			"Import again with --keep-value for each of these, if it is no secret.", doubt.NameSome(distinct(placeholders, func(field string) string { return field }))))
	}
	if halfDone != nil {
		f.doubt(fmt.Sprintf("the dump was taken in the middle of a rollout, but here each pod starts from its latest template: %s.\n"+
			"Finish the rollout and take the dump again. To rehearse as if it had finished, leave the pods, the status and the annotation %s out.",
			doubt.NameSome(halfDone), trace.HalfDoneAnnotation))
	}
}

// leftoverPlaceholders returns the paths at which an object still had a placeholder of import's when setup ended, and
// later got other text from a program. A placeholder that an owner has too stands for the user's own value, and is no leftover.
func leftoverPlaceholders(t *timeline.Timeline, o *timeline.Object) []string {
	before := o.AsOf(t.Start)
	if !o.ExistsAt(t.Start) || !freetext.Placeholder.Match(before.Spec) {
		return nil
	}
	owners := t.Objects.Lineage(o.Owner, "")
	isLeftover := func(word string) bool {
		return !slices.ContainsFunc(owners, func(owner *timeline.Object) bool { return bytes.Contains(owner.AsOf(t.Start).Spec, []byte(word)) })
	}
	last := successorAt(t, o, t.Now())
	if last == nil || last.AsOf(t.Now()).By == trace.ByScenario {
		return nil
	}
	var paths []string
	for _, change := range explain.Diff(before.Rooted(), last.AsOf(t.Now()).Rooted()) {
		words := freetext.Placeholder.FindAllString(change.Old, -1)
		if change.Kind == explain.Changed && slices.ContainsFunc(words, isLeftover) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// appliedInSetup returns the first version of a workload or a pod that an apply step of setup wrote.
func appliedInSetup(t *timeline.Timeline, o *timeline.Object) (applied timeline.Version, found bool) {
	if o.Workload == nil && o.Pod == nil {
		return applied, false
	}
	for _, v := range o.Versions {
		if v.At < t.Start && v.By == trace.ByScenario && actionAt(t, v.At) == "apply" {
			return v, true
		}
	}
	return applied, false
}

func actionAt(t *timeline.Timeline, moment int) string {
	step := t.Events[t.StepStart(moment)].Step
	if step == nil {
		return ""
	}
	return step.Action
}

// imports tells what an operator made of a dump from what follows from moving the dump to this control plane.
type imports struct {
	t *timeline.Timeline
	// operatorStart is the moment of the first step that starts an operator.
	operatorStart int
	// assigned holds the UIDs, the cluster IPs and the revisions of Secrets and ConfigMaps that this control plane gave out.
	assigned map[string]bool
	// scrubbed are the scenario's writes of objects in which import has replaced a secret.
	scrubbed []*trace.Write
}

func newImports(t *timeline.Timeline) imports {
	i := imports{t: t, operatorStart: timeline.Never, assigned: map[string]bool{}}
	for at, e := range t.Events[:min(t.Start, len(t.Events))] {
		switch {
		case e.Step != nil && e.Step.Action == "operator":
			i.operatorStart = min(i.operatorStart, at)
		case e.Write != nil && e.Write.Scrubbed:
			i.scrubbed = append(i.scrubbed, e.Write)
		case e.Object != nil:
			i.assigned[e.Object.UID] = true
			if e.Object.Kind == "Service" {
				i.assigned[explain.Text(e.Object.Spec, "clusterIP")] = true
			} else if e.Object.Files != nil {
				i.assigned[strconv.FormatInt(e.Rev, 10)] = true
			}
		}
	}
	delete(i.assigned, "")
	return i
}

// rewrittenFields returns the paths at which an object that was applied at a moment had changed by the time that
// the operator came to rest on it.
func (i imports) rewrittenFields(o *timeline.Object, appliedAt int) []string {
	if i.operatorStart == timeline.Never {
		return nil
	}
	end := i.restAfter(appliedAt)
	if i.inputsEdited(o, i.t.StepEnd(appliedAt), end) || (o.Deleted <= end && i.t.DeletedByScenario(o)) {
		return nil
	}
	var stated timeline.Version
	for _, v := range o.Versions {
		if v.At <= end && v.By == trace.ByScenario {
			stated = v
		}
	}
	last := successorAt(i.t, o, end)
	if last == nil {
		return []string{"the whole " + o.Kind + ", which was deleted"}
	}
	// A digest may cover the config as well as a secret, so scrubbing explains it only if the config is as it was.
	scrubbed := i.dependsOnScrubbed(o) && !slices.ContainsFunc(i.t.Config.ConfigMapChanges(o, stated.At, last, end), func(change explain.Change) bool {
		return !i.followsFromMove(change) && !followsFromScrubbing(change)
	})
	var fields []string
	for _, change := range explain.Diff(stated.Rooted(), last.AsOf(end).Rooted()) {
		// A pod is given its node anew.
		if change.Path != "spec.nodeName" && !i.followsFromMove(change) && (!scrubbed || !followsFromScrubbing(change)) {
			fields = append(fields, change.Cause())
		}
	}
	return fields
}

// restAfter returns the end of the first step in which an operator ran with what was applied at a moment.
// What later steps of setup bring about, the scenario has asked for, unless they only hold the operator back or let it go.
func (i imports) restAfter(appliedAt int) int {
	t := i.t
	end := t.StepEnd(max(appliedAt, i.operatorStart))
	for end < t.Now() && end+1 < t.Start && slices.Contains([]string{"pause", "resume", "fault", "heal", "leader"}, actionAt(t, end+1)) {
		end = t.StepEnd(end + 1)
	}
	return end
}

// inputsEdited reports whether the scenario, between two moments, changed what an operator renders an object from:
// the spec of an owner, or a ConfigMap or a Secret beside it. Pausing and resuming do not count.
func (i imports) inputsEdited(o *timeline.Object, after, until int) bool {
	lineage := i.t.Objects.Lineage(o.UID, "")
	for at := after + 1; at <= until; at++ {
		state := i.t.Events[at].Object
		if state == nil || state.UID == o.UID {
			continue
		}
		input := i.t.Objects.Get(state.UID)
		before, now := input.AsOf(at-1), input.AsOf(at)
		if now.By != trace.ByScenario || input.Created() == at || slices.Contains([]string{"pause", "resume"}, actionAt(i.t, at)) {
			continue
		}
		isNamedFile := now.Files != nil && now.Namespace == o.Namespace && namesObject(lineage, now.Name)
		if isNamedFile || (slices.Contains(lineage, input) && !bytes.Equal(before.Spec, now.Spec)) {
			return true
		}
	}
	return false
}

// namesObject reports whether a name stands in the first spec of any of some objects.
func namesObject(objects []*timeline.Object, name string) bool {
	return slices.ContainsFunc(objects, func(o *timeline.Object) bool { return bytes.Contains(o.Versions[0].Spec, []byte(strconv.Quote(name))) })
}

// successorAt returns the object that has another's kind and name at a moment, which may be the same one, or nil.
func successorAt(t *timeline.Timeline, o *timeline.Object, moment int) *timeline.Object {
	if o.ExistsAt(moment) {
		return o
	}
	for _, other := range t.Objects.All {
		if other.ExistsAt(moment) && other.Ref() == o.Ref() {
			return other
		}
	}
	return nil
}

// followsFromMove reports whether a change only puts this control plane's UIDs, addresses or revisions in place of the dump's.
func (i imports) followsFromMove(change explain.Change) bool {
	if change.Kind != explain.Changed {
		return false
	}
	_, err := strconv.Atoi(change.Old)
	if err == nil && digestPath.MatchString(change.Path) {
		return i.assigned[change.New]
	}
	old, now := assignedForm.FindAllString(change.Old, -1), assignedForm.FindAllString(change.New, -1)
	return differOnlyIn(assignedForm, change.Old, change.New) &&
		slices.EqualFunc(old, now, func(a, b string) bool { return a == b || i.assigned[b] })
}

// dependsOnScrubbed reports whether import has replaced a secret in an object of the same cluster, or in one that it names.
func (i imports) dependsOnScrubbed(o *timeline.Object) bool {
	lineage := i.t.Objects.Lineage(o.UID, "")
	return slices.ContainsFunc(i.scrubbed, func(w *trace.Write) bool {
		if w.Namespace == o.Namespace && namesObject(lineage, w.Name) {
			return true
		}
		return slices.ContainsFunc(i.t.Objects.Lineage(w.UID, w.Owner), func(other *timeline.Object) bool { return slices.Contains(lineage, other) })
	})
}

// followsFromScrubbing reports whether a change only brings another digest, or other words where import replaced a secret.
//
// An operator's own text in place of a placeholder may differ from what the dump had, so it does not count. It does
// where the trace has masked the placeholder, which is then that of a Secret or of a credential.
func followsFromScrubbing(change explain.Change) bool {
	if change.Kind != explain.Changed {
		return false
	}
	// Import replaces a digest too.
	old := freetext.Placeholder.ReplaceAllString(change.Old, "00000000")
	if digestPath.MatchString(change.Path) && differOnlyIn(digestForm, old, change.New) {
		return true
	}
	words := func(text string) []string { return strings.Fields(withoutMasks(text)) }
	return slices.EqualFunc(words(change.Old), words(change.New), func(before, after string) bool {
		if strings.Contains(after, "*") || freetext.Placeholder.MatchString(after) {
			before = freetext.Placeholder.ReplaceAllString(before, "*")
		}
		return harmless.MatchesPattern(before, after)
	})
}

func differOnlyIn(form *regexp.Regexp, a, b string) bool {
	return slices.Equal(form.Split(a, -1), form.Split(b, -1))
}
