package timeline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// A request is a write of the scenario that asked for fewer of some pods, or may have.
type request struct {
	// at is the moment of the write, and object what was written.
	at     int
	object *Object
	// pods are those that it is about, past and future. floor is how many members it leaves them.
	pods  []*Pod
	floor int
	// wholeWorkloads says that it covers only the pods whose workloads go with them.
	wholeWorkloads bool
	// unclear says that it cannot be told whether the write asked for this.
	unclear bool
}

// UnclearLoss is a pod that went after a write which may or may not have asked for that. It counts as scaled in.
type UnclearLoss struct {
	Pod *Pod
	// Written is the object that the scenario wrote at the moment At.
	Written *Object
	At      int
}

// scalingJudge decides which of one cluster's lost pods the scenario asked to be rid of.
type scalingJudge struct {
	*restartFinder
	pods []*Pod
	// written are the objects, of any cluster, that the scenario edited or deleted.
	written []*Object
}

// markScaledIn sets ScaledIn for the removed pods that are scaling, and lists those for which that is unclear.
// All replacements must have been found.
func (f *restartFinder) markScaledIn() {
	// lost has the pods that are left to decide, by cluster and by the end of the step in which they went.
	lost := map[Group]map[int][]*Pod{}
	for pod := range f.removed {
		switch {
		case pod.Deleted < f.t.Start:
			pod.ScaledIn = true
		case f.stillWanted(pod):
		case f.t.DeletedByScenario(pod.Object) || ownerDeletedByScenario(f.t, pod):
			pod.ScaledIn = true
		default:
			cluster, end := pod.Group.Whole(), f.t.StepEnd(pod.Deleted)
			if lost[cluster] == nil {
				lost[cluster] = map[int][]*Pod{}
			}
			lost[cluster][end] = append(lost[cluster][end], pod)
		}
	}
	if len(lost) == 0 {
		return
	}
	written := slices.DeleteFunc(slices.Clone(f.t.Objects.All), func(o *Object) bool {
		return o.DeletedBy != trace.ByScenario && editsOf(o, Never) == nil
	})
	pods := map[Group][]*Pod{}
	for _, pod := range f.t.Pods {
		pods[pod.Group.Whole()] = append(pods[pod.Group.Whole()], pod)
	}
	for cluster, byStep := range lost {
		for _, end := range slices.Sorted(maps.Keys(byStep)) {
			scalingJudge{f, pods[cluster], written}.judgeStep(byStep[end], end)
		}
	}
	slices.SortFunc(f.t.UnclearLosses, func(a, b UnclearLoss) int { return cmp.Compare(a.Pod.Deleted, b.Pod.Deleted) })
}

// ownerDeletedByScenario reports whether the scenario had deleted something to which a lost pod belonged, or its namespace.
// It does not matter who then deleted the pod, since an operator may do its own cleaning up.
func ownerDeletedByScenario(t *Timeline, pod *Pod) bool {
	wentFirst := func(moment int) bool { return pod.Created() < moment && moment <= pod.Deleted }
	if slices.ContainsFunc(t.Objects.Lineage(pod.UID, pod.Owner), func(o *Object) bool {
		// Pods that outlive their owner are wanted again once it has been made anew.
		madeAnew := slices.ContainsFunc(t.Objects.byRef[o.Ref()], func(next *Object) bool {
			return next != o && next.ExistsAt(t.StepStart(pod.Deleted))
		})
		return o.DeletedBy == trace.ByScenario && wentFirst(o.Deleted) && !madeAnew
	}) {
		return true
	}
	return t.NamespaceDeleted(pod.Object)
}

// NamespaceDeleted reports whether the scenario had deleted the namespace of an object by the time that this went.
func (t *Timeline) NamespaceDeleted(o *Object) bool {
	return slices.ContainsFunc(t.scenarioWrites, func(at int) bool {
		w, step := t.Events[at].Write, t.StepStart(at)
		return w.Resource == "namespaces" && w.Name == o.Namespace && deletedObject(w) && o.Created() < step && step <= o.Deleted
	})
}

// judgeStep shares out what the open requests allow among the pods that were lost in the step that ends at a moment.
func (j scalingJudge) judgeStep(lost []*Pod, end int) {
	// If more went than were asked for, the scaling is that of the pods which a StatefulSet removes first.
	slices.SortFunc(lost, func(a, b *Pod) int {
		return cmp.Or(cmp.Compare(ordinalOrZero(b), ordinalOrZero(a)), cmp.Compare(a.Deleted, b.Deleted))
	})
	start := j.t.StepStart(end)
	requests := j.requests(end)
	for _, unclear := range []bool{false, true} {
		for _, r := range requests {
			if r.unclear == unclear && !j.carriedOut(r, start) {
				j.grant(r, lost, start, end)
			}
		}
	}
}

// grant marks as many of the pods that a step lost as a request allows.
func (j scalingJudge) grant(r request, lost []*Pod, start, end int) {
	surplus := j.joined(r.pods, end) - j.left(r.pods, start-1) - r.floor
	for _, pod := range r.pods {
		if pod.ScaledIn && start <= pod.Deleted && pod.Deleted <= end {
			surplus--
		}
	}
	for _, pod := range lost {
		covered := slices.Contains(r.pods, pod) && (!r.wholeWorkloads || !j.workloadRemains(pod))
		if surplus <= 0 || pod.ScaledIn || !covered {
			continue
		}
		surplus--
		pod.ScaledIn = true
		if r.unclear {
			j.t.UnclearLosses = append(j.t.UnclearLosses, UnclearLoss{Pod: pod, Written: r.object, At: r.at})
		}
	}
}

// carriedOut reports whether a request had been met when some step before a moment ended. It then excuses nothing more.
// One that names no number is taken to be met once a whole change has cost it pods.
func (j scalingJudge) carriedOut(r request, moment int) bool {
	for end := j.t.StepEnd(r.at); end < moment; end = j.t.StepEnd(end + 1) {
		if j.size(r.pods, end) <= r.floor {
			return true
		}
		changeIsOver := end < j.t.ChangeStart(moment) && !j.t.stepAt(end).Partial
		if (r.unclear || r.wholeWorkloads) && changeIsOver && j.left(r.pods, end) > j.left(r.pods, r.at) {
			return true
		}
	}
	return false
}

// size counts the members that some pods make up at a moment. One that is between two pods counts.
func (j scalingJudge) size(pods []*Pod, moment int) int {
	return j.joined(pods, moment) - j.left(pods, moment)
}

// joined counts the pods that had been made by a moment, other than as replacements for some of the same pods.
func (j scalingJudge) joined(pods []*Pod, moment int) int {
	count := 0
	for _, pod := range pods {
		if pod.Created() <= moment && !j.replacesOneOf(pod, pods) {
			count++
		}
	}
	return count
}

// left counts the pods that had gone by a moment, and that none of the same pods replaced.
func (j scalingJudge) left(pods []*Pod, moment int) int {
	count := 0
	for _, pod := range pods {
		if pod.Deleted <= moment {
			count++
		}
		if j.replacesOneOf(pod, pods) && pod.previous.Deleted <= moment {
			count--
		}
	}
	return count
}

func (j scalingJudge) replacesOneOf(pod *Pod, pods []*Pod) bool {
	return pod.previous != nil && !j.removed[pod.previous] && slices.Contains(pods, pod.previous)
}

func ordinalOrZero(pod *Pod) int {
	if pod.workload == nil {
		return 0
	}
	n, _ := ordinal(pod)
	return n
}
