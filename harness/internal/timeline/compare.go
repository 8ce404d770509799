package timeline

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/noise"
)

// restartStamp matches the annotations with which kubectl and operators ask for a rolling restart.
var restartStamp = regexp.MustCompile(`(?i)^metadata\.annotations\[.*restart(ed)?[-_]?at\]$`)

// rolloutState are the fields of a workload that tell how it got where it is.
var rolloutState = []string{"spec.updateStrategy.rollingUpdate.partition", "spec.updateStrategy.partition", "spec.reserveOrdinals", "spec.scaleStrategy.podsToDelete"}

// isRendered reports whether a change of a pod template is more than a request for a restart.
func isRendered(change explain.Change) bool { return !restartStamp.MatchString(change.Path) }

// A side is a twin, seen under the names of the cluster with which it is compared.
type side struct {
	*Cluster
	// counterparts has the twin's unit for each of the cluster's that has one.
	counterparts map[*Object]*Object
	rename       func([]byte) []byte
}

// A comparison finds the differences between a cluster and its twin. second is the first again if there is only one.
type comparison struct {
	own           *Cluster
	first, second side
	noise         noise.Filter
	by            string
	words         map[string]string
	rendered      renderings
}

func newComparison(c *Cluster, first, second twin, rendered renderings, nodes []string) comparison {
	nodes = slices.Concat(nodes, nodesOf(first.copied.t), nodesOf(second.copied.t))
	filter := noise.NewFilter(first.record.Created, nodes, []string{c.Name, first.pair.Namespace})
	return comparison{
		own: c, first: newSide(c, first), second: newSide(c, second),
		noise: filter, by: first.record.By, words: second.record.Words, rendered: rendered,
	}
}

func nodesOf(t *Timeline) []string {
	nodes := map[string]bool{}
	for _, pod := range t.Pods {
		nodes[explain.Text(pod.Spec, "nodeName")] = true
	}
	return slices.Collect(maps.Keys(nodes))
}

// newSide renames in one direction only. A twin's namespace or name is a word that occurs nowhere else, and the cluster's may be any.
func newSide(c *Cluster, w twin) side {
	names := map[string]string{w.copied.UID: c.UID}
	if w.copied.Namespace != c.Namespace {
		names[w.copied.Namespace] = w.pair.Namespace
	}
	if w.copied.Name != c.Name {
		names[w.copied.Name] = c.Name
	}
	for name, own := range maps.Clone(names) {
		names[strings.ToUpper(name)] = strings.ToUpper(strings.ReplaceAll(own, "-", "_"))
	}
	maps.Copy(names, w.record.Replaced)
	s := side{Cluster: w.copied, rename: noise.Rename(names)}
	s.counterparts = pairUnits(c, s)
	// Bare pods may have made-up names, or numbers that history has moved on.
	for own, theirs := range s.counterparts {
		if own.Pod != nil && s.nameOf(theirs) != own.Name {
			names[theirs.Name] = own.Name
		}
	}
	s.rename = noise.Rename(names)
	return s
}

func (s side) nameOf(o *Object) string { return string(s.rename([]byte(o.Name))) }

// componentOf returns that of a unit's pods, or "" if it has none or the profile names none.
func (c *Cluster) componentOf(unit *Object) string {
	pods := c.podsOf(unit)
	if len(pods) == 0 {
		return ""
	}
	return c.t.Profile.Match(pods[0].Labels).Name
}

// pairUnits pairs units by name, and those that are left by component, in the order of their names.
func pairUnits(c *Cluster, s side) map[*Object]*Object {
	byName := func(a, b *Object) int { return cmp.Compare(a.Name, b.Name) }
	sameName := func(own, theirs *Object) bool { return own.Name == s.nameOf(theirs) }
	sameComponent := func(own, theirs *Object) bool { return c.componentOf(own) == s.componentOf(theirs) }

	pairs := map[*Object]*Object{}
	single := slices.SortedFunc(slices.Values(s.Units), byName)
	for _, fits := range []func(own, theirs *Object) bool{sameName, sameComponent} {
		for _, own := range slices.SortedFunc(slices.Values(c.Units), byName) {
			i := slices.IndexFunc(single, func(theirs *Object) bool { return own.Kind == theirs.Kind && fits(own, theirs) })
			if pairs[own] == nil && i >= 0 {
				pairs[own] = single[i]
				single = slices.Delete(single, i, i+1)
			}
		}
	}
	return pairs
}

func (c comparison) differences() []Difference {
	var found []Difference
	matched := map[*Object]bool{}
	for _, unit := range c.own.Units {
		d := Difference{Object: unit.Kind + " " + unit.Name, OnlyInCluster: !c.hasCounterpart(unit)}
		if !d.OnlyInCluster {
			matched[c.first.counterparts[unit]] = true
			d.Causes, d.Debts = c.compare(unit)
			c.attribute(unit, d)
		}
		if d.OnlyInCluster || d.Causes != nil {
			found = append(found, d)
		}
	}
	for _, unit := range c.first.Units {
		if !matched[unit] {
			found = append(found, Difference{Object: unit.Kind + " " + c.first.nameOf(unit), OnlyInTwin: true})
		}
	}
	return found
}

// attribute names the authors of a unit's differences from its twin.
func (c comparison) attribute(unit *Object, d Difference) {
	t, group := c.own.t, c.own.AsCluster()
	group.Component = c.own.componentOf(unit)
	t.Attribute(group, t.Now(), d.Causes)
	for _, debt := range d.Debts {
		t.Attribute(group, t.Now(), debt.Causes)
	}
}

// hasCounterpart reports whether both twins have a unit. A workload must have the same name there, noise aside.
func (c comparison) hasCounterpart(unit *Object) bool {
	first, second := c.first.counterparts[unit], c.second.counterparts[unit]
	if first == nil || second == nil {
		return false
	}
	return unit.Pod != nil || c.noise.Matches(unit.Name, c.first.nameOf(first), c.second.nameOf(second))
}

// views returns one view of a unit as the cluster has it, as the twin has it, and as the twin has it without noise.
func (c comparison) views(unit *Object, view func(*Cluster, *Object) json.RawMessage) (own, twin, clean json.RawMessage) {
	own = view(c.own, unit)
	twin = c.first.rename(view(c.first.Cluster, c.first.counterparts[unit]))
	second := c.second.rename(view(c.second.Cluster, c.second.counterparts[unit]))
	return own, twin, c.noise.Remove(own, twin, second)
}

// compare returns all the ways in which a unit differs from its twin, and the restarts that some of them stand for.
func (c comparison) compare(unit *Object) ([]Cause, []Debt) {
	own, _, clean := c.views(unit, podView)
	changes := podDiff(own, clean)
	if unit.Pod != nil {
		changes = c.barePodChanges(unit, own, clean)
	}
	// No pod takes its template's name. If the operator has rendered the template and left that, it is only a remnant.
	if c.rendered.has(unit) || c.rendered.hasPatchedDigest(unit) {
		changes = slices.DeleteFunc(changes, func(change explain.Change) bool { return change.Path == "metadata.name" })
	}
	restarting := c.causes(unit, withoutHistory(changes, unit, podView))

	config := c.configDifferences(unit)
	digest, hasDigest := findDigest(restarting)
	if !hasDigest && !c.rendered.has(unit) {
		// A digest that is noise says nothing itself, so the config that it stands for must.
		digest, hasDigest = c.noisyDigest(unit)
	}
	if hasDigest {
		for _, cause := range config {
			cause.DigestField = digest.Path
			restarting = append(restarting, cause)
		}
		config = nil
	}

	var debts []Debt
	if restarting != nil {
		for _, pod := range c.own.podsOf(unit) {
			debts = append(debts, Debt{Pod: pod, Causes: restarting})
		}
	}
	causes := slices.Concat(restarting, config)
	if unit.Workload == nil {
		return causes, debts
	}
	if restarting == nil {
		causes = append(causes, c.podCauses(unit)...)
	}
	own, _, clean = c.views(unit, workloadView)
	return append(causes, c.causes(unit, withoutHistory(explain.Diff(own, clean), unit, workloadView))...), debts
}

// causes attributes changes of an object to the operator.
func (c comparison) causes(o *Object, changes []explain.Change) []Cause {
	var causes []Cause
	for _, change := range changes {
		causes = append(causes, Cause{Change: change, Object: o.Kind + " " + o.Name + " in a fresh twin", By: c.by})
	}
	return causes
}

// A document is an object as it is compared.
type document struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations,omitempty"`
		Labels      map[string]string `json:"labels,omitempty"`
	} `json:"metadata"`
	Spec json.RawMessage `json:"spec"`
}

func (d document) encode() json.RawMessage {
	// Strings and recorded JSON always encode.
	encoded, _ := json.Marshal(d)
	return encoded
}

// podView is a workload's pod template, or a bare pod in the form of one.
func podView(_ *Cluster, unit *Object) json.RawMessage {
	if unit.Workload != nil {
		return explain.Field(unit.Spec, "template")
	}
	d := document{Spec: unit.Spec}
	d.Metadata.Annotations, d.Metadata.Labels = unit.Annotations, unit.Labels
	return d.encode()
}

// workloadView is a workload without its template. Its annotations are left out, since they are where controllers keep their books.
func workloadView(_ *Cluster, unit *Object) json.RawMessage {
	var spec map[string]json.RawMessage
	// A workload with no spec has nothing to compare.
	_ = json.Unmarshal(unit.Spec, &spec)
	delete(spec, "template")
	var d document
	d.Spec, _ = json.Marshal(spec)
	d.Metadata.Labels = unit.Labels
	return d.encode()
}

// changesTo returns the changes that each later version of an object made to a view of it, with their writers.
func changesTo(o *Object, view func(*Cluster, *Object) json.RawMessage) []Cause {
	var edits []Cause
	before := view(nil, &Object{Object: o.Versions[0].Object})
	for _, v := range o.Versions[1:] {
		after := view(nil, &Object{Object: v.Object})
		for _, change := range explain.Diff(before, after) {
			edits = append(edits, Cause{Change: change, By: v.By})
		}
		before = after
	}
	return edits
}

func overlap(a, b string) bool { return Within(a, b) || Within(b, a) }

// withoutHistory drops the changes that a unit's past explains: what the scenario or a chart set last, a number of replicas
// that the operator did not set last, requests for a restart, and the state of a rollout.
func withoutHistory(changes []explain.Change, unit *Object, view func(*Cluster, *Object) json.RawMessage) []explain.Change {
	if len(changes) == 0 {
		return nil
	}
	edits := changesTo(unit, view)
	return slices.DeleteFunc(changes, func(change explain.Change) bool {
		writer, edited := unit.Versions[0].By, false
		for _, edit := range edits {
			if overlap(edit.Path, change.Path) {
				writer, edited = edit.By, true
			}
		}
		if change.Path == "spec.replicas" {
			return !isOperator(writer)
		}
		return !isRendered(change) || slices.Contains(rolloutState, change.Path) || (edited && StatesIntent(writer))
	})
}

// barePodChanges leaves out the labels and annotations that change while the cluster's pods run, such as who leads.
func (c comparison) barePodChanges(unit *Object, own, clean json.RawMessage) []explain.Change {
	counterpart := c.first.counterparts[unit]
	if hasOtherOrdinal(unit.Name, counterpart.Name) {
		for _, peer := range c.first.Units {
			if peer.Pod != nil && peer != counterpart && c.first.componentOf(peer) == c.first.componentOf(counterpart) {
				clean = c.noise.Remove(own, clean, c.first.rename(podView(nil, peer)))
			}
		}
	}
	changes := podDiff(own, clean)
	for _, pod := range c.own.pods {
		if len(changes) == 0 || pod.workload != nil {
			continue
		}
		for _, edit := range changesTo(pod.Object, podView) {
			changes = slices.DeleteFunc(changes, func(change explain.Change) bool {
				return Within(change.Path, "metadata") && overlap(edit.Path, change.Path)
			})
		}
	}
	return changes
}

// hasOtherOrdinal reports whether two names of pods end differently, so that what tells a pod from its peers differs too.
func hasOtherOrdinal(a, b string) bool {
	return a[strings.LastIndex(a, "-")+1:] != b[strings.LastIndex(b, "-")+1:]
}

// podCauses compares the specs of a workload's pods, which may lag behind its template or have been changed since they were made.
func (c comparison) podCauses(workload *Object) []Cause {
	var causes []Cause
	for _, pod := range c.own.podsOf(workload) {
		own := Version{Object: pod.Object.Object}.Rooted()
		twin, second := c.first.specLike(pod, workload), c.second.specLike(pod, workload)
		if twin == nil || second == nil {
			continue
		}
		// The StatefulSet controller lists the volumes of claims in random order, and two twins may agree on one by chance.
		changes := slices.DeleteFunc(podDiff(own, c.noise.Remove(own, twin, second)), func(change explain.Change) bool {
			return change.Kind == explain.Reordered
		})
		causes = append(causes, c.causes(pod.Object, withoutHistory(withoutHistory(changes, workload, podView), pod.Object, podView))...)
	}
	return causes
}

// specLike returns the spec of the twin's pod that stands for one of a workload of the cluster, or nil if there is none.
// In a StatefulSet that is the pod of the same ordinal. The pods of other workloads are all alike.
func (s side) specLike(pod *Pod, workload *Object) json.RawMessage {
	for _, theirs := range s.podsOf(s.counterparts[workload]) {
		if workload.Kind != "StatefulSet" || !hasOtherOrdinal(pod.Name, theirs.Name) {
			return s.rename(Version{Object: theirs.Object.Object}.Rooted())
		}
	}
	return nil
}
