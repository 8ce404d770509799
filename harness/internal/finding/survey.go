package finding

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A survey holds what the kinds share while they look at one run, and the findings so far.
type survey struct {
	Input
	t *timeline.Timeline
	// end is the last moment at which the run was at rest, or its start. Only a state at rest is compared.
	end int
	// checkpoints are end and, before it, the ends of the steps that started an operator. A later step may undo their harm.
	checkpoints []int

	// groups are the components, in the order of their first pods. Pods of no cluster and no component are left out of pods.
	groups  []timeline.Group
	pods    map[timeline.Group][]*timeline.Pod
	byLabel map[label][]*timeline.Pod
	byKind  map[string][]*timeline.Object
	// podsByUnit has the pods of each workload, and each bare pod under itself.
	podsByUnit map[*timeline.Object][]*timeline.Pod
	// references remembers those of each state of a pod or a workload.
	references map[*trace.Object][]timeline.Reference

	drafts []*draft
	// covered has the objects about which a kind has said all that there is to say, by Kind/namespace/name.
	covered map[string]bool
	// stuck has the components that never recover.
	stuck map[timeline.Group]bool
	// byCRD has the fields that a CRD has changed.
	byCRD map[crdChange]bool
}

type crdChange struct {
	resource *timeline.Object
	path     string
}

type label struct{ namespace, key, value string }

func newSurvey(in Input) *survey {
	t := in.Timeline
	s := &survey{
		Input: in, t: t, end: t.Start,
		pods: map[timeline.Group][]*timeline.Pod{}, byLabel: map[label][]*timeline.Pod{}, byKind: map[string][]*timeline.Object{},
		references: map[*trace.Object][]timeline.Reference{}, covered: map[string]bool{}, stuck: map[timeline.Group]bool{},
		podsByUnit: map[*timeline.Object][]*timeline.Pod{}, byCRD: map[crdChange]bool{},
	}
	settled := t.SettledMoments()
	for i, moment := range settled {
		s.end = moment
		startsOperator := t.Events[t.StepStart(moment)].Step.Action == "operator"
		if (i == len(settled)-1 && t.Ended) || (startsOperator && !t.HasFaults(moment)) {
			s.checkpoints = append(s.checkpoints, moment)
		}
	}
	for _, o := range t.Objects.All {
		s.byKind[o.Kind] = append(s.byKind[o.Kind], o)
	}
	for _, pod := range t.Pods {
		if pod.Group.Cluster != "" || pod.Group.Component != "" {
			s.addPod(pod)
		}
	}
	return s
}

func (s *survey) addPod(pod *timeline.Pod) {
	if s.pods[pod.Group] == nil {
		s.groups = append(s.groups, pod.Group)
	}
	s.pods[pod.Group] = append(s.pods[pod.Group], pod)
	s.podsByUnit[pod.Unit()] = append(s.podsByUnit[pod.Unit()], pod)
	// The label with no key stands for the whole namespace.
	labels := map[label]bool{{namespace: pod.Namespace}: true}
	for _, v := range pod.Versions {
		for key, value := range v.Labels {
			labels[label{pod.Namespace, key, value}] = true
		}
	}
	for each := range labels {
		s.byLabel[each] = append(s.byLabel[each], pod)
	}
}

// matching returns the clusters' pods that exist at a moment and pass a test. Each such pod must have all the labels.
func (s *survey) matching(namespace string, labels map[string]string, moment int, test func(map[string]string) bool) []*timeline.Pod {
	candidates := s.byLabel[label{namespace: namespace}]
	for key, value := range labels {
		if with := s.byLabel[label{namespace, key, value}]; len(with) < len(candidates) {
			candidates = with
		}
	}
	return filter(candidates, func(pod *timeline.Pod) bool { return pod.ExistsAt(moment) && test(pod.AsOf(moment).Labels) })
}

// existing returns the objects of a kind that exist at a moment.
func (s *survey) existing(kind string, moment int) []*timeline.Object {
	return filter(s.byKind[kind], func(o *timeline.Object) bool { return o.ExistsAt(moment) })
}

// successor returns the object that has another's name at a moment, which may be the same one, or nil.
func (s *survey) successor(o *timeline.Object, moment int) *timeline.Object {
	return s.t.Objects.At(o.Kind, o.Namespace, o.Name, moment)
}

// resourceOf returns the custom resource of a group's cluster, or nil.
func (s *survey) resourceOf(g timeline.Group) *timeline.Object {
	for _, kind := range s.t.Profile.Resources {
		o := s.t.Objects.Last(kind, g.Namespace, g.Cluster, s.t.Now())
		if o != nil && s.t.Objects.IsCluster(o) {
			return o
		}
	}
	return nil
}

// groupOf returns the cluster to which an object belongs, or else that of some pods. It has a component if those pods have just one.
func (s *survey) groupOf(o *timeline.Object, pods []*timeline.Pod) timeline.Group {
	g := s.t.Objects.ClusterOf(&trace.Write{UID: o.UID})
	if len(pods) == 0 {
		return g
	}
	first := pods[0].Group
	if slices.ContainsFunc(pods, func(pod *timeline.Pod) bool { return pod.Group != first }) {
		first = first.Whole()
	}
	if g.Cluster != "" && g != first.Whole() {
		return g
	}
	return first
}

// aboutGroup starts a finding about a component. Its object is the component's workload if it has one, and else its cluster.
func (s *survey) aboutGroup(kind string, severity result.Severity, g timeline.Group) *draft {
	var units []string
	for _, pod := range s.pods[g] {
		if pod.Deleted >= s.t.Start {
			units = append(units, pod.Unit().Ref())
		}
	}
	units = distinct(units)
	resource := s.resourceOf(g)
	switch {
	case len(units) != 1 && resource != nil:
		return s.about(kind, severity, resource.Ref(), g)
	case len(units) > 0:
		return s.about(kind, severity, units[0], g)
	}
	return s.about(kind, severity, g.String(), g)
}

// about starts a finding about an object.
func (s *survey) about(kind string, severity result.Severity, object string, g timeline.Group) *draft {
	d := &draft{Finding: result.Finding{Kind: kind, Severity: severity, Object: object, Component: g.Component}, group: g}
	if g.Cluster != "" {
		d.Clusters = []string{g.Whole().String()}
	}
	s.drafts = append(s.drafts, d)
	return d
}

// blame gives a finding the changes that led to a version of an object, and the event of that version.
func (s *survey) blame(d *draft, v timeline.Version, changes []explain.Change) {
	var causes []timeline.Cause
	for _, change := range changes {
		causes = append(causes, timeline.Cause{Change: change, Object: v.Kind + " " + v.Name, By: v.By})
	}
	d.Changes = append(d.Changes, timeline.Describe(s.t.Attribute(d.group, v.At, causes))...)
	d.Events = append(d.Events, s.t.Seq(v.At))
}

// blameEdits is blame for the differences between an earlier state and an object at a moment.
// Each is put down to the last write that touched it.
func (s *survey) blameEdits(d *draft, o *timeline.Object, moment int, changes []explain.Change) {
	for _, change := range changes {
		last := o.LastWriter(moment, func(v timeline.Version) json.RawMessage { return partOf(v, change.Path) })
		s.blame(d, last, []explain.Change{change})
	}
	d.Events = slices.Compact(slices.Sorted(slices.Values(d.Events)))
}

// blameCreation is blame for an object that was made.
func (s *survey) blameCreation(d *draft, o *timeline.Object) {
	s.blame(d, o.Versions[0], []explain.Change{{Path: timeline.WholeObject, Kind: explain.Added}})
}

// blameDeletion is blame for an object that was deleted. If the garbage collector did it, whoever deleted its owner is named.
func (s *survey) blameDeletion(d *draft, o *timeline.Object) {
	v := o.AsOf(o.Deleted)
	v.By = ""
	for _, each := range s.t.Objects.Lineage(o.UID, "") {
		if each.Deleted <= o.Deleted {
			v.By = cmp.Or(v.By, each.DeletedBy)
		}
	}
	s.blame(d, v, []explain.Change{{Path: timeline.WholeObject, Kind: explain.Removed}})
}

// askedToGo reports whether the scenario deleted an object, or something to which it belonged, or the cluster of a group.
func (s *survey) askedToGo(o *timeline.Object, g timeline.Group) bool {
	lineage := s.t.Objects.Lineage(o.UID, "")
	if resource := s.resourceOf(g); resource != nil {
		lineage = append(lineage, resource)
	}
	wentFirst := func(above *timeline.Object) bool {
		return above.DeletedBy == trace.ByScenario && s.t.ChangeStart(above.Deleted) == s.t.ChangeStart(o.Deleted)
	}
	return s.t.DeletedByScenario(o) || slices.ContainsFunc(lineage, wentFirst) || s.t.NamespaceDeleted(o)
}

// lastPodOf returns the last pod of the member that a pod stood for, among those that had been made by a moment.
func lastPodOf(pod *timeline.Pod, moment int) *timeline.Pod {
	for _, later := range slices.Backward(pod.Member.Pods) {
		if later.Created() <= moment {
			return later
		}
	}
	return pod
}

// allScaledIn reports whether there are pods, and by a moment each has gone because the scenario asked for that.
func allScaledIn(pods []*timeline.Pod, moment int) bool {
	return len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *timeline.Pod) bool {
		last := lastPodOf(pod, moment)
		return !last.ScaledIn || last.Deleted > moment
	})
}
