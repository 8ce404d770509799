package timeline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Restart is a pod being replaced, restarted in place, or removed when nobody asked for fewer.
type Restart struct {
	Pod *Pod
	// Next is the pod that took its place: Pod itself if InPlace, nil if none has.
	Next    *Pod
	InPlace bool
	// Injected says that the scenario deleted the pod, or led it to exit.
	Injected bool
	// Exited says why its process exited by itself, or is "".
	Exited string
	// Down is when the pod went down. Begin is earlier if its replacement was made first.
	// End is when the member was up again, or Never.
	Begin, Down, End int
	Causes           []Cause
	// changed is when the pod was deleted or its containers were changed. A readiness gate may have taken it down before.
	changed int
}

// Unrecovered returns the restarts, other than injected ones, that are under way at a moment.
func (t *Timeline) Unrecovered(moment int) []*Restart {
	var open []*Restart
	for _, r := range t.Restarts {
		if !r.Injected && r.Down <= moment && moment < r.End {
			open = append(open, r)
		}
	}
	return open
}

// StillWanted reports whether the workload of a deleted pod had a place for it when the step of the deletion ended.
// It is false for a bare pod. peers are the pods of its group.
func (t *Timeline) StillWanted(pod *Pod, peers []*Pod) bool {
	f := restartFinder{t: t, groups: map[Group][]*Pod{pod.Group: peers}}
	return f.stillWanted(pod)
}

// Images returns the product's image before and after a restart.
func (t *Timeline) Images(r *Restart) (before, after string) {
	before = t.ImageOf(r.Pod, r.Down-1)
	switch {
	case r.Next != nil:
		return before, t.ImageOf(r.Next, r.changed)
	case r.Pod.workload != nil:
		return before, t.productImage(r.Pod.Group, r.Pod.workload.AsOf(r.Down), templateContainers)
	}
	return before, before
}

// ImageOf returns the product's image in a pod at a moment.
func (t *Timeline) ImageOf(pod *Pod, moment int) string {
	return t.productImage(pod.Group, pod.AsOf(moment), podContainers)
}

func (t *Timeline) productImage(g Group, v Version, path string) string {
	return productContainer(t.specs.containers(v, path), t.Profile.Component(g.Component).Container).Image
}

// restartFinder decides what became of each deleted pod: it was replaced, removed, or scaled in.
type restartFinder struct {
	t      *Timeline
	groups map[Group][]*Pod
	// removed has the deleted pods that nothing replaced.
	removed  map[*Pod]bool
	restarts []*Restart
}

// findRestarts returns the restarts of all steps, in no order and without their End.
// It also marks the pods that were scaled in, and links each replacement to the pod before it.
func findRestarts(t *Timeline) []*Restart {
	f := &restartFinder{t: t, groups: map[Group][]*Pod{}, removed: map[*Pod]bool{}}
	for _, pod := range t.Pods {
		f.groups[pod.Group] = append(f.groups[pod.Group], pod)
		f.addInPlace(pod)
	}
	unpaired := f.pairByName()
	f.pairWithinGroup(unpaired)
	f.markScaledIn()
	for _, pod := range t.Pods {
		if f.removed[pod] && !pod.ScaledIn {
			f.restarts = append(f.restarts, &Restart{Pod: pod, Injected: t.DeletedByScenario(pod.Object), Begin: pod.Deleted, Down: pod.Deleted})
		}
	}
	return f.restarts
}

func (f *restartFinder) addInPlace(pod *Pod) {
	for _, i := range pod.summary.restartedInPlace {
		v := pod.Versions[i]
		r := &Restart{Pod: pod, Next: pod, InPlace: true, Injected: v.By == trace.ByScenario, Begin: v.At, Down: v.At}
		if v.Pod.Exited {
			r.Exited = v.Pod.Reason
		}
		f.restarts = append(f.restarts, r)
	}
}

// pairByName pairs each deleted pod with the next pod of its name. It returns the deleted pods that have none.
func (f *restartFinder) pairByName() []*Pod {
	type podName struct{ namespace, name string }
	latest := map[podName]*Pod{}
	successors := map[*Pod]*Pod{}
	for _, pod := range f.t.Pods {
		name := podName{pod.Namespace, pod.Name}
		if latest[name] != nil {
			successors[latest[name]] = pod
		}
		latest[name] = pod
	}

	var unpaired []*Pod
	for _, pod := range f.t.Pods {
		if pod.Deleted == Never {
			continue
		}
		next := successors[pod]
		switch {
		case next == nil:
			unpaired = append(unpaired, pod)
		case f.cameInTime(next, pod):
			f.replace(pod, next)
		default:
			// The name came back in a later scale-out. That is no restart, but it is the same member.
			next.previous = pod
			f.removed[pod] = true
		}
	}
	return unpaired
}

// pairWithinGroup pairs deleted pods that had generated names with new pods of the same component.
func (f *restartFinder) pairWithinGroup(deleted []*Pod) {
	slices.SortFunc(deleted, func(a, b *Pod) int { return cmp.Compare(a.Deleted, b.Deleted) })
	for _, pod := range deleted {
		next := f.replacementOf(pod)
		if next != nil {
			f.replace(pod, next)
		} else {
			f.removed[pod] = true
		}
	}
}

// replacementOf returns the first pod of another name that can have replaced a deleted one, or nil.
func (f *restartFinder) replacementOf(pod *Pod) *Pod {
	// Peers are in order of creation. A replacement is younger than the pod, and was made for the same change.
	peers := f.groups[pod.Group]
	earliest := max(pod.Created()+1, f.t.ChangeStart(pod.Deleted))
	first, _ := slices.BinarySearchFunc(peers, earliest, func(peer *Pod, at int) int { return cmp.Compare(peer.Created(), at) })
	for _, next := range peers[first:] {
		available := next.previous == nil && next.Deleted >= pod.Deleted
		if available && f.interchangeable(next, pod) && f.cameInTime(next, pod) {
			return next
		}
	}
	return nil
}

// interchangeable reports whether a pod's workload would accept next in its place. If the pod has no workload left, any will do.
func (f *restartFinder) interchangeable(next, pod *Pod) bool {
	if !f.workloadRemains(pod) {
		return true
	}
	_, hasOrdinal := ordinal(pod)
	return !hasOrdinal && next.workload == pod.workload
}

// workloadRemains reports whether a deleted pod's workload outlived the step of the deletion.
func (f *restartFinder) workloadRemains(pod *Pod) bool {
	return pod.workload != nil && pod.workload.Deleted > f.t.StepEnd(pod.Deleted)
}

// cameInTime reports whether next came soon enough to be pod's replacement, and not a later scale-out.
func (f *restartFinder) cameInTime(next, pod *Pod) bool {
	sameStep := next.Created() <= f.t.StepEnd(pod.Deleted)
	sameBarePod := pod.workload == nil && next.Name == pod.Name
	return sameStep || sameBarePod || f.stillWanted(pod)
}

func (f *restartFinder) replace(pod, next *Pod) {
	next.previous = pod
	f.restarts = append(f.restarts, &Restart{
		Pod: pod, Next: next, Injected: f.t.DeletedByScenario(pod.Object), Begin: min(pod.Deleted, next.Created()), Down: pod.Deleted,
	})
}

// stillWanted reports whether a deleted pod's workload still had a place for it when the step of the deletion ended.
func (f *restartFinder) stillWanted(pod *Pod) bool {
	if !f.workloadRemains(pod) {
		return false
	}
	end := f.t.StepEnd(pod.Deleted)
	wanted := pod.workload.AsOf(end).Workload
	n, hasOrdinal := ordinal(pod)
	if hasOrdinal {
		return wantsOrdinal(wanted, n)
	}
	live := 0
	for _, peer := range f.groups[pod.Group] {
		if peer.workload == pod.workload && peer.ExistsAt(end) {
			live++
		}
	}
	return live < wanted.Replicas
}

// ordinal returns the number of a StatefulSet's pod. The pod must have a workload.
func ordinal(pod *Pod) (n int, ok bool) {
	if pod.workload.Kind != "StatefulSet" {
		return 0, false
	}
	n, err := strconv.Atoi(strings.TrimPrefix(pod.Name, pod.workload.Name+"-"))
	return n, err == nil
}

// wantsOrdinal reports whether a StatefulSet has a place for the pod with a number.
func wantsOrdinal(w *trace.Workload, n int) bool {
	if n < w.FirstOrdinal || slices.Contains(w.Reserved, n) {
		return false
	}
	position := n - w.FirstOrdinal
	for _, reserved := range w.Reserved {
		if reserved < n {
			position--
		}
	}
	return position < w.Replicas
}

// alignWithOutages returns the restarts from a moment on, in order, each timed by the outage that it lies in.
// A restart with no outage, as when its replacement was up first, ends at once.
func alignWithOutages(restarts []*Restart, start int) []*Restart {
	byDown := func(a, b *Restart) int { return cmp.Compare(a.Down, b.Down) }
	restarts = slices.DeleteFunc(restarts, func(r *Restart) bool { return r.Down < start })
	slices.SortFunc(restarts, byDown)

	claimed := map[*Outage]bool{}
	for _, r := range restarts {
		r.changed = r.Down
		r.End = r.Down
		outage := r.Pod.Member.OutageAt(r.Down)
		if outage == nil {
			continue
		}
		r.End = outage.To
		// A pod may be taken out of service before it is restarted. Its first restart then began with the outage.
		ledToRestart := outage.Blame == Disrupted && outage.Pod == r.Pod && outage.From >= start
		if ledToRestart && !claimed[outage] {
			r.Down = outage.From
			r.Begin = min(r.Begin, outage.From)
		}
		claimed[outage] = true
	}
	slices.SortStableFunc(restarts, byDown)
	return restarts
}
