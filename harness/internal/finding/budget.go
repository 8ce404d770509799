package finding

import (
	"bytes"
	"encoding/json"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// A budget is a PodDisruptionBudget at one moment, with the pods that it then covers.
type budget struct {
	*timeline.Object
	state timeline.Version
	spec  policyv1.PodDisruptionBudgetSpec
	pods  []*timeline.Pod
}

func (s *survey) budgetAt(o *timeline.Object, moment int) budget {
	b := budget{Object: o, state: o.AsOf(moment)}
	// A budget that cannot be read has no selector, and so covers nothing.
	_ = json.Unmarshal(b.state.Spec, &b.spec)
	selector, err := metav1.LabelSelectorAsSelector(b.spec.Selector)
	if err == nil && b.spec.Selector != nil {
		b.pods = s.matching(o.Namespace, b.spec.Selector.MatchLabels, moment, func(set map[string]string) bool { return selector.Matches(labels.Set(set)) })
	}
	return b
}

// allows returns how many of a number of pods the budget lets go down at once. Kubernetes rounds both percentages up.
func (b budget) allows(pods int) int {
	// The server has checked the values.
	switch {
	case b.spec.MaxUnavailable != nil:
		down, _ := intstr.GetScaledValueFromIntOrPercent(b.spec.MaxUnavailable, pods, true)
		return min(down, pods)
	case b.spec.MinAvailable != nil:
		up, _ := intstr.GetScaledValueFromIntOrPercent(b.spec.MinAvailable, pods, true)
		return max(0, pods-up)
	}
	return pods
}

// findBudgets goes by the members that each budget protected, so that one which only gets another name is not lost.
func findBudgets(s *survey) {
	covering := map[*timeline.Member][]budget{}
	for _, o := range s.existing("PodDisruptionBudget", s.end) {
		b := s.budgetAt(o, s.end)
		for _, pod := range b.pods {
			covering[pod.Member] = append(covering[pod.Member], b)
		}
	}
	for _, o := range s.existing("PodDisruptionBudget", s.t.Start) {
		old := s.budgetAt(o, s.t.Start)
		remaining := filter(old.pods, func(pod *timeline.Pod) bool { return lastPodOf(pod, s.end).ExistsAt(s.end) })
		bare := filter(remaining, func(pod *timeline.Pod) bool { return covering[pod.Member] == nil })
		if bare != nil {
			reportUncovered(s, old, bare)
			continue
		}
		for _, pod := range remaining {
			tightest := slices.MinFunc(covering[pod.Member], func(a, b budget) int { return a.allows(len(a.pods)) - b.allows(len(b.pods)) })
			if reportLoosened(s, old, tightest, covering) {
				break
			}
		}
	}
}

func reportUncovered(s *survey, old budget, bare []*timeline.Pod) {
	g := s.groupOf(old.Object, old.pods)
	d := s.about("budget", result.Caution, old.Ref(), g)
	d.harm = "leave " + possessive(g) + " without its disruption budget"
	d.Details = []string{"no budget covers " + podNames(bare)}
	d.Next = "Add a budget of your own before the next node is drained."
	s.covered[old.Ref()] = true
	now := s.successor(old.Object, s.end)
	if now == nil {
		d.say("is deleted, so a drain may take all its pods at once")
		s.blameDeletion(d, s.t.Objects.Last(old.Kind, old.Namespace, old.Name, s.end))
		return
	}
	d.say("no longer covers %d of its %s", len(bare), count(len(old.pods), "pod"))
	s.blameEdits(d, now, s.end, changesWithin(old.state, now.AsOf(s.end), "spec"))
}

// reportLoosened reports whether a budget lets more pods go down than an earlier one would have.
// Both are applied to the pods of the end, so that a change of size alone loosens nothing.
func reportLoosened(s *survey, old, now budget, covering map[*timeline.Member][]budget) bool {
	if bytes.Equal(old.state.Spec, now.state.Spec) {
		return false
	}
	// The old budget stands for the members that it had, and for those that have joined their components.
	groups, _ := byGroup(old.pods, func(pod *timeline.Pod) *timeline.Pod { return pod })
	size := len(filter(old.pods, func(pod *timeline.Pod) bool { return covering[pod.Member] != nil }))
	size += len(filter(now.pods, func(pod *timeline.Pod) bool {
		return pod.Member.Pods[0].Created() > s.t.Start && slices.Contains(groups, pod.Group)
	}))
	before, after := old.allows(size), min(size, now.allows(len(now.pods)))
	if after <= before {
		return false
	}
	g := s.groupOf(old.Object, old.pods)
	d := s.about("budget", result.Caution, old.Ref(), g)
	d.say("lets %d of %s go down at once, where it let %d", after, count(size, "pod"), before)
	d.harm = "loosen the disruption budget of " + possessive(g)
	d.Next = "Check that the product can lose that many pods at once, or set the old budget in the resource."
	if now.Name != old.Name {
		d.Details = []string{shortName(now.Ref()) + " takes its place"}
	}
	s.covered[old.Ref()] = true
	s.blameEdits(d, now.Object, s.end, changesWithin(old.state, now.state, "spec"))
	return true
}
