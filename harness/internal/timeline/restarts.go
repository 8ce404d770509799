package timeline

import (
	"bytes"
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
	// Injected says that the scenario deleted the pod.
	Injected bool
	// Down is when the pod went down. Begin is earlier if its replacement was made first.
	// End is when the member was up again.
	Begin, Down, End int
	Causes           []Cause
	// changed is when the pod was deleted or its containers were changed. A readiness gate may have taken it down before.
	changed int
}

// findRestarts pairs each deleted pod with its replacement: first by name, and then, for pods with
// made-up names, with a new pod of the same component.
func (t *Timeline) findRestarts() {
	groups := map[Group][]*Pod{}
	namesakes := map[string][]*Pod{}
	for _, pod := range t.Pods {
		groups[pod.Group] = append(groups[pod.Group], pod)
		namesakes[pod.Ref()] = append(namesakes[pod.Ref()], pod)
		t.findInPlace(pod)
	}
	var unpaired []*Pod
	for _, pod := range t.Pods {
		if pod.Deleted == Never {
			continue
		}
		same := namesakes[pod.Ref()]
		if i := slices.Index(same, pod) + 1; i == len(same) {
			unpaired = append(unpaired, pod)
		} else if t.follows(same[i], pod, groups[pod.Group]) {
			t.replace(pod, same[i])
		} else {
			// It came back in a later step, as the same member.
			same[i].previous = pod
			t.remove(pod, groups[pod.Group])
		}
	}
	slices.SortFunc(unpaired, func(a, b *Pod) int { return a.Deleted - b.Deleted })
	for _, pod := range unpaired {
		peers := groups[pod.Group]
		if i := slices.IndexFunc(peers, func(next *Pod) bool { return t.standsIn(next, pod) && t.follows(next, pod, peers) }); i >= 0 {
			t.replace(pod, peers[i])
		} else {
			t.remove(pod, peers)
		}
	}
}

// findInPlace counts a new image at once, and a container's restart unless that was the image's doing.
func (t *Timeline) findInPlace(pod *Pod) {
	expected := false
	for i, v := range pod.Versions[1:] {
		before := pod.Versions[i]
		newImage := !bytes.Equal(before.Spec, v.Spec) && !slices.Equal(running(before), running(v))
		restarted := v.Pod.Restarts > before.Pod.Restarts
		if v.At < pod.Deleted && (newImage || restarted && !expected) {
			t.Restarts = append(t.Restarts, &Restart{Pod: pod, Next: pod, InPlace: true, Injected: v.By == trace.ByScenario, Begin: v.At, Down: v.At})
		}
		expected = (expected || newImage) && !restarted
	}
}

func running(v Version) []container {
	return append(containers(v.Spec, "containers"), containers(v.Spec, "initContainers")...)
}

func (t *Timeline) replace(pod, next *Pod) {
	next.previous = pod
	t.Restarts = append(t.Restarts, &Restart{
		Pod: pod, Next: next, Injected: t.DeletedByScenario(pod.Object), Begin: min(pod.Deleted, next.Created()), Down: pod.Deleted,
	})
}

// remove handles a pod that nothing replaced. It is scaling only if the scenario has asked for something.
func (t *Timeline) remove(pod *Pod, peers []*Pod) {
	if (t.askedBy(t.StepEnd(pod.Deleted), pod) || t.DeletedByScenario(pod.Object)) && !t.wanted(pod, peers) || pod.Deleted < t.Start {
		pod.ScaledIn = true
		return
	}
	t.Restarts = append(t.Restarts, &Restart{Pod: pod, Injected: t.DeletedByScenario(pod.Object), Begin: pod.Deleted, Down: pod.Deleted})
}

// follows reports whether next came soon enough to be pod's replacement, and not a later scale-out.
func (t *Timeline) follows(next, pod *Pod, peers []*Pod) bool {
	bare := t.workload(pod.Versions[0].Object) == nil
	return next.Created() <= t.StepEnd(pod.Deleted) || t.wanted(pod, peers) || bare && next.Name == pod.Name
}

// standsIn reports whether next, under another name, can be pod's replacement.
func (t *Timeline) standsIn(next, pod *Pod) bool {
	if next.previous != nil || next.Created() <= pod.Created() || next.Created() < t.Change(pod.Deleted) || next.Deleted < pod.Deleted {
		return false
	}
	w := t.workload(pod.Versions[0].Object)
	if w == nil || w.Deleted <= t.StepEnd(pod.Deleted) {
		return true
	}
	_, numbered := ordinal(pod, w)
	return !numbered && t.workload(next.Versions[0].Object) == w
}

// wanted reports whether the pod's workload still had a place for it when its step ended.
func (t *Timeline) wanted(pod *Pod, peers []*Pod) bool {
	end := t.StepEnd(pod.Deleted)
	w := t.workload(pod.Versions[0].Object)
	if w == nil || w.Deleted <= end {
		return false
	}
	wants := w.AsOf(end).Workload
	if n, numbered := ordinal(pod, w); numbered {
		skipped := len(slices.DeleteFunc(slices.Clone(wants.Reserved), func(reserved int) bool { return reserved >= n }))
		return n >= wants.FirstOrdinal && n-skipped < wants.FirstOrdinal+wants.Replicas && !slices.Contains(wants.Reserved, n)
	}
	live := 0
	for _, peer := range peers {
		if peer.Created() <= end && peer.Deleted > end && t.workload(peer.Versions[0].Object) == w {
			live++
		}
	}
	return live < wants.Replicas
}

func ordinal(pod *Pod, w *Object) (int, bool) {
	n, err := strconv.Atoi(strings.TrimPrefix(pod.Name, w.Name+"-"))
	return n, err == nil && w.Kind == "StatefulSet"
}
