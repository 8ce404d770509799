//go:build live

package harness_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/clusters/attach/attachtest"
	"github.com/rolldrill/rolldrill/fakes/fe"
	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
)

func TestWithoutTheSandbox(t *testing.T) {
	t.Parallel()
	run, err := harness.Run(t.Context(), starrocks("builtin:starrocks@2", harness.Step{Operator: "new"}), harness.Options{NoSandbox: true})
	NewWithT(t).Expect(run, err).To(Pass())
}

func TestAnOutsideFEAnswersInPlaceOfTheSimulator(t *testing.T) {
	t.Parallel()
	g, server, stopped := NewWithT(t), fe.Start(t, fe.Config{}), false
	start := func(context.Context) (string, func() error, error) {
		stop := func() error {
			stopped = true
			return nil
		}
		return server.Addr, stop, nil
	}
	s := starrocks("builtin:starrocks@2", patch(`{"starRocksBeSpec":{"image":"be:3.4.0"}}`))
	s.Setup[1].Apply = write(t, t.TempDir()+"/cluster.yaml",
		`{apiVersion: starrocks.com/v1, kind: StarRocksCluster, metadata: {name: sr}, spec: {starRocksFeSpec: {image: "fe:3.3.0"}, starRocksBeSpec: {image: "be:3.3.0"}}}`)
	s.Invariants = []harness.Invariant{{Name: "hooks"}, {Name: "settings-restored"}}
	g.Expect(harness.Run(t.Context(), s, harness.Options{FE: start})).To(Pass())
	g.Expect(server.Statements()).To(ContainElement(HavePrefix("ADMIN SET FRONTEND CONFIG")))
	g.Expect(stopped).To(BeTrue())
}

// inventory names each object of the kinds that a run makes, with its revision.
func inventory(ctx context.Context, c client.Client) (found []string, err error) {
	for _, kind := range []struct{ apiVersion, name string }{
		{"v1", "Namespace"}, {"v1", "Pod"}, {"v1", "Secret"}, {"v1", "ServiceAccount"}, {"apiextensions.k8s.io/v1", "CustomResourceDefinition"},
		{"rbac.authorization.k8s.io/v1", "ClusterRole"}, {"rbac.authorization.k8s.io/v1", "ClusterRoleBinding"},
	} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: kind.apiVersion, Kind: kind.name + "List"}}
		if err := c.List(ctx, list); err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			found = append(found, kind.name+"/"+item.Namespace+"/"+item.Name+"@"+item.ResourceVersion)
		}
	}
	return found, nil
}

func TestAnAttachedRunKeepsToWhatItMade(t *testing.T) {
	t.Parallel()
	g, cluster, dir := NewWithT(t), attachtest.Start(t), t.TempDir()
	bystander := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "bystander", Labels: map[string]string{"app.kubernetes.io/component": "fe"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "fe", Image: "fe"}}},
	}
	g.Expect(cluster.Client.Create(t.Context(), bystander)).To(Succeed())
	g.Eventually(func() ([]corev1.ContainerStatus, error) {
		err := cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(bystander), bystander)
		return bystander.Status.ContainerStatuses, err
	}, time.Minute).Should(ConsistOf(HaveField("Ready", true)))
	var before []string
	s := starRocksUpgrade("+new-prestop+rolls-together", harness.Invariant{Name: "no-overlap"}, harness.Invariant{Name: "quorum"})
	options := harness.Options{Kubeconfig: cluster.Kubeconfig, Dir: dir}
	s.Steps = append(s.Steps, harness.Step{Do: func(ctx context.Context, _ client.Client) error {
		_, err := harness.Run(ctx, starRocksUpgrade("", s.Invariants...), harness.Options{Kubeconfig: cluster.Kubeconfig})
		g.Expect(err).To(MatchError(ContainSubstring("already has the CRD starrocksclusters.starrocks.com with 1 resources")))
		return nil
	}})
	// The controllers fill in accounts and roles for a while after they start.
	g.Eventually(func() (steady bool) {
		now, err := inventory(t.Context(), cluster.Client)
		steady = err == nil && slices.Equal(now, before)
		before = now
		return steady
	}, time.Minute, time.Second).Should(BeTrue())

	run, err := harness.Run(t.Context(), s, options)
	g.Expect(run, err).To(And(Violate("no-overlap"), Uphold("quorum"), HaveField("Restarts", HaveEach(HaveField("Namespace", "default")))))
	g.Expect(os.ReadFile(filepath.Join(dir, "trace.jsonl"))).NotTo(ContainSubstring("bystander"))
	g.Expect(inventory(t.Context(), cluster.Client)).To(Equal(before))

	s = starRocksUpgrade("", harness.Invariant{Name: "no-restart"})
	s.Steps = []harness.Step{{Do: func(ctx context.Context, c client.Client) error {
		for _, object := range []client.Object{bystander, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "kube-node-lease"}}, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-0"}}} {
			g.Expect(c.Delete(ctx, object)).To(MatchError(ContainSubstring("changes only what it made")))
		}
		return nil
	}}}
	g.Expect(harness.Run(t.Context(), s, options)).To(And(BeInconclusive(), HaveField("Doubts", HaveLen(3))))
	g.Expect(inventory(t.Context(), cluster.Client)).To(Equal(before))
}

func TestFEsInPodsAnswerThroughPortForwards(t *testing.T) {
	t.Parallel()
	g, cluster := NewWithT(t), attachtest.Start(t)
	s := starRocksUpgrade("", harness.Invariant{Name: "no-restart"}, harness.Invariant{Name: "settings-restored"})
	const statement = `ADMIN SET FRONTEND CONFIG ("tablet_sched_disable_balance" = "true")`
	s.Steps = append(s.Steps, harness.Step{SQL: &harness.SQL{Statement: statement}})
	var logs string
	run, err := harness.Run(t.Context(), s, harness.Options{FEPods: true, Dir: t.TempDir(), Cluster: func(context.Context, string, func(string)) (string, func(string) error, error) {
		return cluster.Kubeconfig, func(dir string) error { logs = dir; return nil }, nil
	}})
	g.Expect(run, err).To(And(Uphold("no-restart"), HaveField("Invariants", ContainElement(HaveField("Verdict", result.Inconclusive)))))
	g.Expect(cluster.FE.Statements()).To(ContainElement(statement))
	g.Expect(logs).To(HaveSuffix("cluster"), "a run that does not pass asks for the cluster's logs")
}
