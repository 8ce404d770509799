package timeline

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Debt is a restart that a pod still owes: its workload or its cluster asks for something else.
type Debt struct {
	Pod    *Pod
	Causes []Cause
}

// Owed returns the debts at a moment.
func (t *Timeline) Owed(moment int) []Debt {
	f := newDebtFinder(t, moment)
	var debts []Debt
	for _, pod := range t.Pods {
		if !f.owes(pod) {
			continue
		}
		debts = append(debts, Debt{Pod: pod, Causes: t.Attribute(pod.Group, moment, f.causes(pod))})
	}
	return debts
}

// debtFinder compares pods with what is wanted of them at one moment.
type debtFinder struct {
	t        *Timeline
	moment   int
	clusters map[Group]*Object
}

func newDebtFinder(t *Timeline, moment int) debtFinder {
	return debtFinder{t: t, moment: moment, clusters: t.Objects.Clusters(moment)}
}

// anyOwed reports whether there is a debt, without the cost of explaining it.
func (f debtFinder) anyOwed() bool { return slices.ContainsFunc(f.t.Pods, f.owes) }

func (f debtFinder) owes(pod *Pod) bool {
	return pod.ExistsAt(f.moment) && (f.templateIsOutdated(pod) || f.imageCauses(pod) != nil)
}

// templateIsOutdated reports whether a pod's workload has another template than the one that the pod was made from.
func (f debtFinder) templateIsOutdated(pod *Pod) bool {
	state := pod.AsOf(f.moment)
	workload := f.t.Objects.workloadOf(state)
	if workload == nil {
		return false
	}
	source := templateSource(f.t.Objects, pod, state)
	return len(f.t.specs.knownTemplateDiff(source, workload.AsOf(f.moment).Object)) > 0
}

// causes explains the debt of a pod that owes a restart.
func (f debtFinder) causes(pod *Pod) []Cause {
	if !f.templateIsOutdated(pod) {
		return f.imageCauses(pod)
	}
	state := pod.AsOf(f.moment)
	workload := f.t.Objects.workloadOf(state)
	source := templateSource(f.t.Objects, pod, state)
	causes := causeFinder{f.t}.ofTemplates(source, workload.AsOf(f.moment).Object, workload, f.moment)
	digest, found := findDigest(causes)
	if !found {
		return causes
	}
	before := f.t.Config.filesAtStart(pod, state)
	after := f.t.Config.TemplateFiles(workload, f.moment)
	return append(causes, configCauses(digest, before, after)...)
}

// imageCauses returns one cause if a pod's cluster asks for another image than the pod has, and otherwise nil.
func (f debtFinder) imageCauses(pod *Pod) []Cause {
	cluster := f.clusters[pod.Group.Whole()]
	if cluster == nil {
		return nil
	}
	component := f.t.Profile.Component(pod.Group.Component)
	var wanted string
	err := json.Unmarshal(f.t.specs.field(cluster.AsOf(f.moment), component.Image), &wanted)
	if err != nil || wanted == "" {
		return nil
	}
	running := productContainer(f.t.specs.containers(pod.AsOf(f.moment), podContainers), component.Container)
	if running.Image == wanted {
		return nil
	}
	change := explain.Change{Path: "spec.containers[" + running.Name + "].image", Kind: explain.Changed, Old: running.Image, New: wanted}
	by := cluster.LastWriter(f.moment, func(v Version) json.RawMessage { return f.t.specs.field(v, component.Image) }).By
	return []Cause{{Change: change, Object: cluster.Kind + " " + cluster.Name, By: cmp.Or(by, trace.ByScenario)}}
}
