package finding

import (
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

func debtor(d timeline.Debt) *timeline.Pod { return d.Pod }

// findLatent reports the restarts that are left to come. Where one could not be ruled out, it says that too.
func findLatent(s *survey) {
	if !s.t.Ended {
		return
	}
	order, debts := byGroup(s.Debts, debtor)
	owed, held := podsOf(s.t.Owed(s.end)), podsOf(s.t.HeldBack)
	for _, g := range order {
		if s.stuck[g] {
			continue
		}
		d := reportDebts(s, g, debts[g])
		fields := fieldsOf(causesOf(debts[g]))
		first := debts[g][0].Pod
		switch {
		case held[first]:
			d.say("restarts "+podCount+" when it is resumed%s", because(fields))
			d.harm = "restart " + podCount + " when what is paused is resumed"
			d.Next = "Resume it in a maintenance window."
		case owed[first]:
			d.say("leaves "+podCount+" owing a restart%s", because(fields))
			d.harm = "leave " + podCount + " owing a restart"
			d.Next = "Restart the pods at a time that you choose. Otherwise each gets the change whenever it is next replaced."
		default:
			d.say("restarts "+podCount+" at the next edit of its resource%s", because(fields))
			d.harm = "restart " + podCount + " at the next edit, though not at once"
			d.Next = "Make the next edit in a maintenance window, or pin these fields to their old values in the resource first."
		}
	}
	for _, fresh := range timeline.CompareTwins(s.t) {
		findPossibleDebts(s, fresh)
	}
	findUntried(s)
}

func because(fields string) string {
	if fields == "" {
		return ""
	}
	return ": " + fields + " changed"
}

func podsOf(debts []timeline.Debt) map[*timeline.Pod]bool {
	pods := map[*timeline.Pod]bool{}
	for _, debt := range debts {
		pods[debt.Pod] = true
	}
	return pods
}

func causesOf(debts []timeline.Debt) []timeline.Cause {
	var causes []timeline.Cause
	for _, debt := range debts {
		causes = append(causes, debt.Causes...)
	}
	return causes
}

func reportDebts(s *survey, g timeline.Group, debts []timeline.Debt) *draft {
	d := s.aboutGroup("latent", result.Caution, g)
	if s.pods[g] == nil {
		d.Object = debts[0].Pod.Unit().Ref()
	}
	d.pods, d.Changes = len(debts), timeline.Describe(causesOf(debts))
	return d
}

// findPossibleDebts reports the differences from a twin that may be noise, and config whose digest is noise.
func findPossibleDebts(s *survey, fresh timeline.Freshness) {
	const next = "Rehearse a scenario that edits the resource after the upgrade, to see whether its pods then restart."
	if !fresh.Confirmed {
		order, debts := byGroup(fresh.Debts(), debtor)
		for _, g := range slices.DeleteFunc(order, func(g timeline.Group) bool { return s.stuck[g] }) {
			d := reportDebts(s, g, debts[g])
			d.say("may restart "+podCount+" at the next edit of its resource; one fresh twin differs in %s", fieldsOf(causesOf(debts[g])))
			d.harm, d.Next, d.Events = "perhaps restart "+podCount+" at the next edit", next, []int{fresh.Event}
		}
	}
	if fresh.Unloaded != nil {
		d := s.about("latent", result.Caution, fresh.Cluster.Ref(), fresh.Cluster.AsCluster())
		d.say("may restart at its next edit, for config that has changed: %s", keysOf(fresh.Unloaded))
		d.harm, d.Next, d.Events = "perhaps restart "+fresh.Cluster.Name+" at its next edit", next, []int{fresh.Event}
		d.Changes = timeline.Describe(fresh.Unloaded)
	}
}

// findUntried reports the clusters that an upgrade has passed by because they are paused.
func findUntried(s *survey) {
	if s.To == "" || s.Resumed {
		return
	}
	for _, o := range s.t.Objects.All {
		if !s.t.Objects.Paused(o, s.end) {
			continue
		}
		d := s.about("latent", result.Caution, o.Ref(), s.groupOf(o, nil))
		d.say("is still paused, and may restart when it is resumed")
		d.harm = "leave " + o.Name + " paused, with restarts that may come when it is resumed"
		d.Next = "Add a step that resumes it, or the invariant no-harm, which does that after the last step."
	}
}
