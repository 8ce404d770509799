// Package timeline turns a trace into what invariants speak of: objects, members, outages and restarts.
//
// A moment is an index into Timeline.Events, which are in revision order.
package timeline

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Never is the moment of what has not happened.
const Never = math.MaxInt

// Timeline is a run's history.
type Timeline struct {
	Profile *profile.Profile
	Events  []trace.Event
	// Start is the moment at which the judged steps begin.
	Start int
	// Ended says that the run reached its end, so that its last state is final.
	Ended bool

	Objects []*Object
	Pods    []*Pod
	Members []*Member
	// Restarts are those of the judged steps, in the order in which their pods went down.
	Restarts []*Restart

	// Database is as in the trace's header. Databases has those that had a member.
	Database  string
	Databases []*Database

	// HeldBack are the restarts that a pause was keeping off in the end.
	HeldBack []Debt

	byRef  map[string][]*Object
	byUID  map[string]*Object
	steps  []int
	faults []int
	// asked holds, by cluster, the scenario's first judged write that may have asked for fewer pods.
	// Under the zero Group is the first to an object of no cluster, which may bear on any.
	asked map[Group]int
}

// Object is the history of one UID. The embedded state is the last one.
type Object struct {
	*trace.Object
	Versions []Version
	// Deleted is when its deletion began, and DeletedBy who asked for that, if known.
	Deleted   int
	DeletedBy string
}

// Version is one state of an object, and who wrote it, if known.
type Version struct {
	*trace.Object
	At int
	By string
}

// Rooted returns the spec as the one field of an object, so that paths into it start with "spec".
func (v Version) Rooted() json.RawMessage {
	if v.Spec == nil {
		return nil
	}
	return slices.Concat([]byte(`{"spec":`), v.Spec, []byte(`}`))
}

// Created is the moment at which the object was first seen.
func (o *Object) Created() int { return o.Versions[0].At }

// AsOf returns the object's state at a moment, or its first state if it came later.
func (o *Object) AsOf(moment int) Version {
	i, _ := slices.BinarySearchFunc(o.Versions, moment, func(v Version, at int) int {
		if v.At <= at {
			return -1
		}
		return 1
	})
	return o.Versions[max(0, i-1)]
}

// Judged is Build without the trace's epilogue, of which it keeps only the debts.
func Judged(tr *trace.Trace) *Timeline {
	whole := Build(tr)
	i := slices.IndexFunc(whole.Events, func(e trace.Event) bool { return e.Step != nil && e.Step.Epilogue })
	if i < 0 {
		return whole
	}
	t := Build(&trace.Trace{Header: tr.Header, Events: whole.Events[:i]})
	t.Ended, t.HeldBack = true, t.heldBack(whole)
	return t
}

// Unjudged is Build with the judged steps taken to start at the first that the harness added.
func Unjudged(tr *trace.Trace) *Timeline {
	events := slices.Clone(tr.Events)
	for i, e := range events {
		if e.Step != nil && e.Step.For != "" {
			events[i].Step = new(*e.Step)
			events[i].Step.Setup = false
		}
	}
	return Build(&trace.Trace{Header: tr.Header, Events: events})
}

// RestartsFor returns those of the steps that the harness added for a purpose.
func (t *Timeline) RestartsFor(purpose string) []*Restart {
	return slices.DeleteFunc(slices.Clone(t.Restarts), func(r *Restart) bool { return t.Events[t.StepStart(r.Down)].Step.For != purpose })
}

// Build reads a trace, whole or cut short.
func Build(tr *trace.Trace) *Timeline {
	t := &Timeline{
		Profile: &tr.Profile, Database: tr.Database, Events: slices.Clone(tr.Events), Start: Never, asked: map[Group]int{},
		byUID: map[string]*Object{}, byRef: map[string][]*Object{},
	}
	slices.SortStableFunc(t.Events, func(a, b trace.Event) int { return cmp.Compare(a.Rev, b.Rev) })
	writers := map[int64]string{}
	for _, e := range t.Events {
		// A write that changed nothing may echo another's revision. The scenario's own are never such echoes.
		if w := e.Write; w != nil && w.Made != 0 && (writers[w.Made] == "" || w.By == trace.ByScenario) {
			writers[w.Made] = w.By
		}
	}
	for at, e := range t.Events {
		switch {
		case e.Object != nil:
			t.addVersion(Version{e.Object, at, writers[e.Rev]})
		case e.Step != nil:
			t.steps = append(t.steps, at)
			if !e.Step.Setup {
				t.Start = min(t.Start, at)
			}
		case e.Fault != nil:
			t.faults = append(t.faults, at)
		case e.End:
			t.Ended = true
		}
	}
	t.attributeDeletions()
	t.findRequests()
	t.findPods()
	t.findRestarts()
	t.findOutages()
	t.findDatabases()
	return t
}

func (t *Timeline) addVersion(v Version) {
	o := t.byUID[v.UID]
	if o == nil {
		o = &Object{Deleted: Never}
		t.byUID[v.UID], t.byRef[v.Ref()] = o, append(t.byRef[v.Ref()], o)
		t.Objects = append(t.Objects, o)
	}
	o.Object, o.Versions = v.Object, append(o.Versions, v)
	if (v.Deleting || v.Gone) && o.Deleted == Never {
		o.Deleted = v.At
	}
}

func (t *Timeline) attributeDeletions() {
	for _, e := range t.Events {
		if w := e.Write; w != nil && w.Code < 300 && (w.Verb == "delete" || w.Subresource == "eviction") {
			if o := t.byUID[w.UID]; o != nil && o.DeletedBy == "" {
				o.DeletedBy = w.By
			}
		}
	}
}

func (t *Timeline) findRequests() {
	for at, e := range t.Events {
		w := e.Write
		if w == nil || w.By != trace.ByScenario || at < t.Start || w.Resource == "pods" {
			continue
		}
		if action := t.Events[t.StepStart(at)].Step.Action; action == "pause" || action == "resume" {
			continue
		}
		cluster := t.ClusterOf(w)
		if _, earlier := t.asked[cluster]; !earlier {
			t.asked[cluster] = at
		}
	}
}

// ClusterOf returns the cluster to which the object of a write belongs, or the zero Group.
func (t *Timeline) ClusterOf(w *trace.Write) Group {
	owners := t.Above(w.UID, w.Owner)
	if i := slices.IndexFunc(owners, t.IsCluster); i >= 0 {
		return Group{Namespace: owners[i].Namespace, Cluster: owners[i].Name}
	}
	return Group{}
}

// askedBy reports whether the scenario had written, by a moment, anything that bears on a pod's cluster.
func (t *Timeline) askedBy(moment int, pod *Pod) bool {
	return slices.ContainsFunc([]Group{{}, pod.Group.Whole()}, func(g Group) bool { at, asked := t.asked[g]; return asked && at <= moment })
}

// owners returns the chain of owners of a state, nearest first.
func (t *Timeline) owners(state *trace.Object) []*Object {
	var chain []*Object
	for o := t.byUID[state.Owner]; o != nil && !slices.Contains(chain, o); o = t.byUID[cmp.Or(o.Owner, o.Versions[0].Owner)] {
		chain = append(chain, o)
	}
	return chain
}

// workload returns the outermost workload above a state: a Deployment rather than its ReplicaSet.
func (t *Timeline) workload(state *trace.Object) *Object {
	var top *Object
	for _, o := range t.owners(state) {
		if o.Workload == nil {
			break
		}
		top = o
	}
	return top
}

// IsWorkload reports whether an object makes pods and is not itself made by one that does.
func (t *Timeline) IsWorkload(o *Object) bool {
	return o.Workload != nil && t.workload(o.Versions[0].Object) == nil
}

// IsCluster reports whether an object is of one of the profile's kinds, and is owned by none that is.
func (t *Timeline) IsCluster(o *Object) bool {
	return t.isResource(o) && !slices.ContainsFunc(t.owners(o.Object), t.isResource)
}

func (t *Timeline) isResource(o *Object) bool { return slices.Contains(t.Profile.Resources, o.Kind) }

// DeletedByScenario reports whether the scenario deleted the object, or an owner with which it went.
func (t *Timeline) DeletedByScenario(o *Object) bool {
	if o.DeletedBy != "" {
		return o.DeletedBy == trace.ByScenario
	}
	// A trace may be cut between a deletion and the record of who asked for it.
	if last := t.StepStart(t.Now()); !t.Ended && o.Deleted > last && t.Events[last].Step != nil &&
		slices.Contains([]string{"delete", "do", "fault"}, t.Events[last].Step.Action) {
		return true
	}
	return slices.ContainsFunc(t.owners(o.AsOf(o.Deleted).Object), func(owner *Object) bool {
		return owner.DeletedBy == trace.ByScenario && owner.Deleted <= o.Deleted
	})
}

// Created returns the moment at which the object with a known UID was first seen.
func (t *Timeline) Created(uid string) int { return t.byUID[uid].Created() }

// Seq returns the number by which the trace knows a moment's event.
func (t *Timeline) Seq(moment int) int { return t.Events[moment].Seq }

// StepEnd returns the last moment of the step in which a moment lies.
func (t *Timeline) StepEnd(moment int) int {
	if i, _ := slices.BinarySearch(t.steps, min(moment, len(t.Events))+1); i < len(t.steps) {
		return t.steps[i] - 1
	}
	return len(t.Events) - 1
}

// StepStart returns the first moment of the step in which a moment lies.
func (t *Timeline) StepStart(moment int) int {
	i, _ := slices.BinarySearch(t.steps, moment+1)
	return append([]int{0}, t.steps...)[i]
}

// Change returns the start of the latest step up to a moment that changed what is wanted.
// Injecting and lifting faults only continue the change before them.
func (t *Timeline) Change(moment int) int {
	for _, at := range slices.Backward(t.steps) {
		if action := t.Events[at].Step.Action; at <= moment && (at == t.Start || action != "fault" && action != "heal") {
			return at
		}
	}
	return 0
}

// Rests returns the last moment of each judged step that came to rest.
func (t *Timeline) Rests() (moments []int) {
	for _, at := range t.steps {
		if end := t.StepEnd(at); at >= t.Start && !t.Events[at].Step.Partial && (t.Ended || end < t.Now()) {
			moments = append(moments, end)
		}
	}
	return moments
}

// faulted reports whether a pod is held unready at a moment.
func (t *Timeline) faulted(pod *Pod, moment int) bool {
	active := map[trace.FaultSpec]bool{}
	for _, at := range t.faults {
		if f := t.Events[at].Fault; at <= moment {
			active[f.FaultSpec] = !f.Lifted
		}
	}
	return active[trace.FaultSpec{Unready: pod.Namespace + "/" + pod.Name}] ||
		len(active) > 0 && slices.ContainsFunc(running(pod.AsOf(moment)), func(c container) bool { return active[trace.FaultSpec{NeverReady: c.Image}] })
}
