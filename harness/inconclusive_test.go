//go:build exhaustive

package harness_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/clusters/attach/attachtest"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestMissingEvidenceIsInconclusive(t *testing.T) {
	t.Parallel()
	idle := t.TempDir()
	write(t, idle+"/operator", "#!/bin/sh\necho up and idle; exec tail -f /dev/null")
	write(t, idle+"/manifests/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: idle}}")
	swap := harness.Step{Operator: "new"}
	for name, c := range map[string]struct {
		scenario harness.Scenario
		says     string
	}{
		"hangs":            {starrocks("builtin:starrocks@2+hangs", swap), `(?s)has not finished the work in its queue "starrockscluster".*msg=reconciling`},
		"never reconciles": {starrocks(idle, swap), `(?s)never reconciled StarRocksCluster/default/sr.*up and idle`},
		"fault misses":     {starrocks(idle, harness.Step{Fault: &harness.Fault{Unready: "default/sr-fe-9"}}), `the fault never fired: unknown pod "default/sr-fe-9"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, err := harness.Run(t.Context(), c.scenario, harness.Options{Patience: 10 * time.Second})
			g := NewWithT(t)
			g.Expect(run, err).To(BeInconclusive())
			g.Expect(run.Invariants).To(HaveEach(HaveField("Verdict", result.Inconclusive)))
			g.Expect(run.String()).To(MatchRegexp(c.says))
		})
	}
}

func TestAFaultThatNobodyMeetsIsInconclusive(t *testing.T) {
	t.Parallel()
	s := starrocks("builtin:starrocks@2", harness.Step{Fault: &harness.Fault{NeverReady: "be:typo"}}, harness.Step{Fault: &harness.Fault{FailSQL: "DROP"}})
	run, err := harness.Run(t.Context(), s, harness.Options{})
	g := NewWithT(t)
	g.Expect(run.Doubts, err).To(Equal([]string{"the fault never fired: neverReady be:typo", "the fault never fired: failSQL DROP"}))
	g.Expect(run.DoubtKinds).To(And(HaveLen(2), HaveEach(trace.DoubtUnfiredFault)))
}

func TestAPodThatItsNodeNeverReadiesIsInconclusive(t *testing.T) {
	t.Parallel()
	cluster := attachtest.Start(t)
	s := starRocksUpgrade("+new-prestop", harness.Invariant{Name: "converges"})
	s.Steps = append([]harness.Step{{Do: func(context.Context, client.Client) error {
		cluster.Kubelet.SetFault(&kubelet.Fault{Pod: "rolldrill-default/sr-be-0"}, true)
		return nil
	}}}, s.Steps...)
	NewWithT(t).Expect(harness.Run(t.Context(), s, harness.Options{Kubeconfig: cluster.Kubeconfig, Patience: 10 * time.Second})).To(
		And(BeInconclusive(), HaveField("Doubts", ContainElement(ContainSubstring("pod rolldrill-default/sr-be-0 is Running")))))
}
