//go:build live

package harness_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
)

// finds matches a run with exactly these findings, each given as the start of "severity kind object message".
func finds(starts ...string) types.GomegaMatcher {
	var each []types.GomegaMatcher
	for _, start := range starts {
		each = append(each, HavePrefix(start))
	}
	return WithTransform(func(run result.Run) (lines []string) {
		for _, f := range run.Findings {
			lines = append(lines, fmt.Sprintf("%s %s %s %s", f.Severity, f.Kind, f.Object, f.Message))
		}
		return lines
	}, ConsistOf(each))
}

// TestHarmWithNoRestart covers what findings need of a run: the kinds that are followed late, what a new CRD does
// to a resource, and the fields of a refused write.
func TestHarmWithNoRestart(t *testing.T) {
	t.Parallel()
	const (
		front = `{apiVersion: example.com/v1, kind: Queue, metadata: {namespace: shop, name: tidies-up}, spec: {brokers: 3, habit: tidies-up}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: front}, spec: {selector: {queue: tidies-up}, ports: [port: 80]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: front,
  ownerReferences: [{apiVersion: example.com/v1, kind: Queue, name: tidies-up, uid: u}]}}`
		stored = `{apiVersion: example.com/v1, kind: Queue, metadata: {namespace: shop, name: stored}, spec: {brokers: 1, habit: steady, paused: false}}`
	)
	playHabits(t, []habitCase{
		{name: "it deletes a Service, and is refused a write", habits: []string{"adds-a-claim"}, objects: front, invariants: "[no-harm]",
			want: And(Violate("no-harm"), HaveField("Advice", result.AdviceStop), finds(
				"stop service Service/shop/front is deleted",
				"stop api StatefulSet/shop/adds-a-claim cannot be written: operator v2 tries to change spec.volumeClaimTemplates, and is refused",
				"info change ServiceAccount/shop/front is deleted"))},
		{name: "its CRD prunes one field and defaults another", objects: stored, invariants: "[no-harm, no-restart]",
			newManifests: strings.NewReplacer("paused: {type: boolean}", "tier: {type: string, default: gold}"),
			want: And(Violate("no-harm"), Uphold("no-restart"), finds(
				"stop api Queue/shop/stored loses stored fields: spec.paused",
				"caution api Queue/shop/stored gets new defaults from its CRD: spec.tier"))},
		{name: "it leaves a change for the next edit", habits: []string{"renders-only-new-ones"}, invariants: "[converges]",
			want: And(Pass(), HaveField("Advice", result.AdviceCaution), finds(
				"caution latent StatefulSet/shop/renders-only-new-ones restarts 3 pods at the next edit of its resource: env[MODE].value changed"))},
	})
}
