//go:build exhaustive || real

package scenarios_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

type outcome struct{ InPlace, Recreated, PeakDown int }

// Each workload has five pods. The change is to an image, an annotation that a variable reads, a plain annotation, or an argument.
var strategies = []struct {
	kind, spec, change string
	want               outcome
}{
	{"CloneSet", `updateStrategy: {}`, "image", outcome{0, 5, 1}},
	{"CloneSet", `updateStrategy: {type: InPlaceIfPossible, maxUnavailable: 30%}`, "image", outcome{5, 0, 2}},
	{"CloneSet", `updateStrategy: {type: InPlaceIfPossible, maxUnavailable: 30%, maxSurge: 10%}`, "image", outcome{4, 1, 1}},
	{"CloneSet", `updateStrategy: {type: InPlaceIfPossible, maxUnavailable: 0, maxSurge: 1}`, "read", outcome{4, 1, 0}},
	{"CloneSet", `updateStrategy: {type: InPlaceIfPossible, maxUnavailable: 0, maxSurge: 2}`, "argument", outcome{0, 5, 0}},
	{"CloneSet", `updateStrategy: {type: InPlaceOnly, partition: 50%}`, "image", outcome{2, 0, 1}},
	{"CloneSet", `updateStrategy: {type: InPlaceIfPossible, paused: true, maxSurge: 1}`, "image", outcome{0, 0, 0}},
	{"CloneSet", `updateStrategy: {type: InPlaceIfPossible}`, "plain", outcome{0, 0, 1}},
	{"StatefulSet", `updateStrategy: {}`, "image", outcome{0, 5, 1}},
	{"StatefulSet", `podManagementPolicy: Parallel, updateStrategy: {rollingUpdate: {podUpdatePolicy: InPlaceIfPossible, maxUnavailable: 50%}}`, "read", outcome{5, 0, 2}},
	{"StatefulSet", `podManagementPolicy: Parallel, updateStrategy: {rollingUpdate: {podUpdatePolicy: InPlaceIfPossible, maxUnavailable: 3}}`, "argument", outcome{0, 5, 3}},
	{"StatefulSet", `updateStrategy: {rollingUpdate: {podUpdatePolicy: InPlaceIfPossible, partition: 3}}`, "image", outcome{2, 0, 1}},
	{"StatefulSet", `reserveOrdinals: [1], updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}, podManagementPolicy: Parallel`, "image", outcome{0, 5, 1}},
	{"StatefulSet", `updateStrategy: {rollingUpdate: {paused: true}}`, "image", outcome{0, 0, 0}},
}

const kruiseProfile = `{apiVersion: rolldrill/v1, kind: Profile, name: kruise, resources: [CloneSet, StatefulSet], timerHorizon: 3s,
  components: [{name: app, selector: {role: app}}]}`

func workloads(changed bool) string {
	var all strings.Builder
	for i, s := range strategies {
		value := func(change string) string {
			return map[bool]string{false: "1", true: "2"}[changed && change == s.change]
		}
		fmt.Fprintf(&all, `---
apiVersion: apps.kruise.io/%[1]s
kind: %[2]s
metadata: {name: w%[3]d}
spec: {replicas: 5, %[4]s, selector: {matchLabels: {set: w%[3]d}}, template: {
  metadata: {labels: {role: app, set: w%[3]d}, annotations: {read: v%[5]s, plain: v%[6]s}},
  spec: {readinessGates: [{conditionType: InPlaceUpdateReady}], containers: [{name: app, image: "app:%[7]s", args: [v%[8]s],
    env: [{name: READ, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['read']"}}}]}]}}}
`, map[string]string{"CloneSet": "v1alpha1", "StatefulSet": "v1beta1"}[s.kind], s.kind, i, s.spec, value("read"), value("plain"), value("image"), value("argument"))
	}
	return all.String()
}

// outcomes counts from the pods' own events, and so does not lean on max-unavailable.
func outcomes(t *trace.Trace, restarts []result.Restart) map[string]outcome {
	found, up, judged := map[string]outcome{}, map[string]map[string]bool{}, false
	for _, e := range slices.SortedStableFunc(slices.Values(t.Events), func(a, b trace.Event) int { return int(a.Rev - b.Rev) }) {
		judged = judged || e.Step != nil && !e.Step.Setup
		if o := e.Object; o != nil && o.Pod != nil {
			set := o.Labels["set"]
			if up[set] == nil {
				up[set] = map[string]bool{}
			}
			if o.Pod.Ready && !o.Deleting && !o.Gone {
				up[set][o.UID] = true
			} else {
				delete(up[set], o.UID)
			}
			if judged {
				found[set] = outcome{PeakDown: max(found[set].PeakDown, 5-len(up[set]))}
			}
		}
	}
	for _, r := range restarts {
		o := found[r.Cluster]
		if r.InPlace {
			o.InPlace++
		} else {
			o.Recreated++
		}
		found[r.Cluster] = o
	}
	return found
}

// kruiseStrategies holds a release to one table, so that the stand-in and the real kruise-manager must agree.
func kruiseStrategies(t *testing.T, release string) {
	var found map[string]outcome
	run, err := harness.Run(t.Context(), harness.Scenario{
		Profile: manifest(t, kruiseProfile), Releases: map[string]string{"kruise": release},
		Setup: []harness.Step{{Operator: "kruise"}, {Apply: manifest(t, workloads(false))}}, Steps: []harness.Step{{Apply: manifest(t, workloads(true))}},
		Invariants: []harness.Invariant{{Name: "restart-once"}, {Name: "count", Check: func(t *trace.Trace, restarts []result.Restart) error {
			found = outcomes(t, restarts)
			return nil
		}}},
	}, harness.Options{})
	NewWithT(t).Expect(run, err).To(Pass())
	for i, s := range strategies {
		if got := found[fmt.Sprint("w", i)]; got != s.want {
			t.Errorf("%s with %s, and a new %s: got %+v, want %+v", s.kind, s.spec, s.change, got, s.want)
		}
	}
}

func TestKruiseStandIn(t *testing.T) {
	t.Parallel()
	kruiseStrategies(t, "builtin:kruise@1")
}
