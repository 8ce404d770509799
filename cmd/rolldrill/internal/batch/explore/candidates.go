package explore

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const (
	// otherSeeds is how many seeds are tried after that of the base run.
	otherSeeds = 3
	// maxPaired limits the single variations that are paired, because the pairs grow with their square.
	maxPaired = 200

	statefulSetPodLabel = "statefulset.kubernetes.io/pod-name"
)

// singles returns each variation that the base run suggests. The kinds take turns, so that a small budget tries each kind.
func (e Explorer) singles() []Trial {
	setup, judged := splitAtFirstJudgedStep(e.Trace.Events)
	var voters, nonVoters []Trial
	if !e.RealNodes {
		voters, nonVoters = e.unreadyPods(setup)
	}
	return interleave(voters, staleWatches(judged), killsAtWrites(judged), killsAtStatements(judged), nonVoters, e.seeds())
}

func splitAtFirstJudgedStep(events []trace.Event) (setup, judged []trace.Event) {
	for i, event := range events {
		if event.Step != nil && !event.Step.Setup {
			return events[:i], events[i:]
		}
	}
	return events, nil
}

func withFault(fault harness.Fault) Trial { return Trial{Faults: []harness.Fault{fault}} }

// unreadyPods returns a trial for each pod that exists at the end of setup.
func (e Explorer) unreadyPods(setup []trace.Event) (voters, nonVoters []Trial) {
	latest := map[string]*trace.Object{}
	for _, event := range setup {
		if event.Object != nil && event.Object.Pod != nil {
			latest[event.Object.Ref()] = event.Object
		}
	}
	for _, ref := range slices.Sorted(maps.Keys(latest)) {
		pod := latest[ref]
		// Only a StatefulSet's pod has the same name in the next run.
		if pod.Gone || pod.Labels[statefulSetPodLabel] == "" {
			continue
		}
		trial := withFault(harness.Fault{Unready: pod.Namespace + "/" + pod.Name})
		if e.Trace.Profile.Match(pod.Labels).Quorum != "" {
			voters = append(voters, trial)
		} else {
			nonVoters = append(nonVoters, trial)
		}
	}
	return voters, nonVoters
}

// staleWatches returns a trial for pods and for each kind of workload, if one of them changed.
func staleWatches(judged []trace.Event) []Trial {
	var trials []Trial
	seen := map[string]bool{}
	for _, event := range judged {
		object := event.Object
		if object == nil || (object.Pod == nil && object.Workload == nil) {
			continue
		}
		resource := strings.ToLower(object.Kind) + "s"
		if !seen[resource] {
			seen[resource] = true
			trials = append(trials, withFault(harness.Fault{StaleWatch: resource}))
		}
	}
	return trials
}

// killsAtWrites returns a trial for each write by which an operator or a tool changed something.
func killsAtWrites(judged []trace.Event) []Trial {
	var trials []Trial
	for _, event := range judged {
		write := event.Write
		if write == nil || !write.Changed() || write.Resource == "events" {
			continue
		}
		role := trace.RoleOf(write.By)
		if role == trace.RoleOperator || role == trace.RoleTool {
			trials = append(trials, withFault(harness.Fault{KillAtWrite: len(trials) + 1}))
		}
	}
	return trials
}

// killsAtStatements returns a trial for each SQL statement that the scenario did not send itself.
func killsAtStatements(judged []trace.Event) []Trial {
	var trials []Trial
	for _, event := range judged {
		sql := event.SQL
		if sql != nil && sql.Text != "" && trace.RoleOf(sql.By) != trace.RoleScenario {
			trials = append(trials, withFault(harness.Fault{KillAtSQL: len(trials) + 1}))
		}
	}
	return trials
}

func (e Explorer) seeds() []Trial {
	var trials []Trial
	for i := range int64(otherSeeds) {
		trials = append(trials, Trial{Seed: e.Base.Seed + i + 1})
	}
	return trials
}

// interleave returns the first trial of each list, then the second of each, and so on.
func interleave(lists ...[]Trial) []Trial {
	longest := 0
	for _, list := range lists {
		longest = max(longest, len(list))
	}
	var trials []Trial
	for i := range longest {
		for _, list := range lists {
			if i < len(list) {
				trials = append(trials, list[i])
			}
		}
	}
	return trials
}

// pairs joins single variations of different kinds. Their order is shuffled, but the same each time.
func pairs(singles []Trial) []Trial {
	singles = singles[:min(len(singles), maxPaired)]
	var trials []Trial
	for i, later := range singles {
		for _, earlier := range singles[:i] {
			if faultKind(earlier) == faultKind(later) {
				continue
			}
			// At most one of the two has a seed, so the sum is that seed.
			trials = append(trials, Trial{Faults: slices.Concat(earlier.Faults, later.Faults), Seed: earlier.Seed + later.Seed})
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	random.Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
	return trials
}

// faultKind returns the kind of a single variation's fault, or "" if it only changes the seed.
func faultKind(single Trial) trace.FaultKind {
	if len(single.Faults) == 0 {
		return ""
	}
	return single.Faults[0].Kind()
}
