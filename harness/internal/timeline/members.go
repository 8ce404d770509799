package timeline

import (
	"cmp"
	"slices"
)

// Member is a pod's lasting identity: a pod and those that replaced it.
type Member struct {
	Group Group
	Pods  []*Pod
	// Joined is when it was first up, or Never.
	Joined  int
	Outages []Outage
}

// Blame says why a member went down.
type Blame int

// The reasons for an outage.
const (
	// Disrupted is the doing of the operator, or of a controller that it drives.
	Disrupted Blame = iota
	// Injected is a fault, a deletion by the scenario, or a process that exits because of something else.
	Injected
	// ScaledIn is a departure that the scenario asked for.
	ScaledIn
)

// Outage is a time during which no pod of a member was up. To is Never if it did not end.
type Outage struct {
	From, To int
	// Pod is the one that went down.
	Pod   *Pod
	Blame Blame
}

// OutageAt returns the outage that covers a moment, or nil.
func (m *Member) OutageAt(moment int) *Outage {
	for i, o := range m.Outages {
		if o.From <= moment && moment < o.To {
			return &m.Outages[i]
		}
	}
	return nil
}

// Surge counts a member's pods that are up at a moment, beyond the one that it needs.
func (m *Member) Surge(moment int) int {
	up := 0
	for _, pod := range m.Pods {
		if pod.Created() <= moment && pod.AsOf(moment).isUp() {
			up++
		}
	}
	return max(0, up-1)
}

// findMembers joins pods into members, and finds their outages. It needs the pods paired by findRestarts.
func findMembers(t *Timeline) []*Member {
	var members []*Member
	for _, pod := range t.Pods {
		if pod.previous != nil {
			pod.Member = pod.previous.Member
		} else {
			pod.Member = &Member{Group: pod.Group, Joined: Never}
			members = append(members, pod.Member)
		}
		pod.Member.Pods = append(pod.Member.Pods, pod)
	}
	for _, m := range members {
		m.findOutages(t)
		m.splitOutageAtScaleIn()
	}
	return members
}

// findOutages sets Joined and Outages by counting the member's pods that are up.
func (m *Member) findOutages(t *Timeline) {
	podsUp := 0
	for _, change := range m.transitions() {
		if change.up {
			podsUp++
		} else {
			podsUp--
		}
		switch {
		case m.Joined == Never:
			m.Joined = change.at
		case change.up && podsUp == 1:
			m.Outages[len(m.Outages)-1].To = change.at
		case podsUp == 0:
			m.Outages = append(m.Outages, Outage{From: change.at, To: Never, Pod: change.pod, Blame: blame(t, change.pod, change.at)})
		}
	}
}

type podTransition struct {
	transition
	pod *Pod
}

// transitions returns those of all of the member's pods, in order. The first is always that of a pod coming up.
func (m *Member) transitions() []podTransition {
	var all []podTransition
	for _, pod := range m.Pods {
		for _, change := range pod.summary.transitions {
			all = append(all, podTransition{change, pod})
		}
	}
	slices.SortFunc(all, func(a, b podTransition) int { return cmp.Compare(a.at, b.at) })
	return all
}

// splitOutageAtScaleIn handles a member that was already down when it was scaled in.
// From then on it counts as having left, and no longer as being down.
func (m *Member) splitOutageAtScaleIn() {
	pod := m.Pods[len(m.Pods)-1]
	if !pod.ScaledIn || len(m.Outages) == 0 {
		return
	}
	last := &m.Outages[len(m.Outages)-1]
	if last.From < pod.Deleted {
		last.To = pod.Deleted
		m.Outages = append(m.Outages, Outage{From: pod.Deleted, To: Never, Pod: pod, Blame: ScaledIn})
	}
}

// blame says why a pod went down at a moment.
func blame(t *Timeline, pod *Pod, moment int) Blame {
	deleted := moment == pod.Deleted
	switch {
	case deleted && t.DeletedByScenario(pod.Object):
		return Injected
	case deleted && pod.ScaledIn:
		return ScaledIn
	case !deleted && (t.heldUnready(pod, moment) || pod.AsOf(moment).Pod.Exited):
		return Injected
	}
	return Disrupted
}

// excuseExits marks the exits that the scenario brought about as injected. Those follow outages of other members
// that are not the operator's doing, or come before the pod is scaled in.
func excuseExits(t *Timeline) {
	for _, r := range t.Restarts {
		if r.Exited == "" {
			continue
		}
		var others []Blame
		for _, m := range t.Members {
			outage := m.OutageAt(r.Down)
			if m.Group == r.Pod.Group && m != r.Pod.Member && outage != nil {
				others = append(others, outage.Blame)
			}
		}
		mayLeave := r.Pod.ScaledIn || !t.Ended
		r.Injected = !slices.Contains(others, Disrupted) && (others != nil || mayLeave)
	}
}
