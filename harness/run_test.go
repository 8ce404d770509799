//go:build exhaustive

package harness_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestOwnStepsAndInvariantsAreInTheTrace(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	s := starrocks("builtin:starrocks@2", harness.Step{Do: func(ctx context.Context, c client.Client) error {
		return c.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "sr-be-1"}})
	}})
	s.Invariants = append(s.Invariants,
		harness.Invariant{Name: "content", Check: func(*trace.Trace, []result.Restart) error { return nil }},
		harness.Invariant{Name: "unsure", Check: func(*trace.Trace, []result.Restart) error { return fmt.Errorf("no FE: %w", harness.ErrInconclusive) }},
		harness.Invariant{Name: "strict", Check: func(_ *trace.Trace, restarts []result.Restart) error {
			return errors.Join(fmt.Errorf("%d restarts", len(restarts)), errors.New("and more"))
		}})
	run, err := harness.Run(t.Context(), s, harness.Options{Dir: out})
	g.Expect(run, err).To(And(Uphold("no-restart"), Restart("sr-be-1"), Uphold("content"), Violate("strict")))
	g.Expect(run.String()).To(ContainSubstring("INCONCLUSIVE  unsure\n      why    no FE: inconclusive\nFAIL  strict  1 restarts\nFAIL  strict  and more"))

	again := harness.Check(saved(t, run))
	again.Trace = run.Trace
	g.Expect(again).To(Equal(run))
}

func TestScalingIsNoRestartAndAHeldBackOneIsOwed(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	run, err := harness.Run(t.Context(), starrocks("builtin:starrocks@2",
		patch(`{"starRocksCnSpec":{"replicas":1}}`), patch(`{"starRocksCnSpec":{"replicas":3}}`),
		patch(`{"starRocksBeSpec":{"image":"be:3.4.0","updateStrategy":{"rollingUpdate":{"partition":2}}}}`),
	), harness.Options{Seed: 7})
	g.Expect(run, err).To(And(Restart("sr-be-2"), Violate("no-restart"), Violate("converges"), Uphold("quorum")))
	g.Expect(run.String()).To(MatchRegexp(`left owing a restart: sr-be-[01], sr-be-[01]\n`))
}

func TestARevertInMidRollout(t *testing.T) {
	t.Parallel()
	upgrade := patch(`{"starRocksBeSpec":{"image":"starrocks/be-ubuntu:3.4.0"}}`)
	upgrade.Until = &harness.Until{Restarts: 2}
	run, err := harness.Run(t.Context(), starrocks("builtin:starrocks@2", upgrade, harness.Step{Apply: "testdata/cluster.yaml"}), harness.Options{})
	NewWithT(t).Expect(run, err).To(And(Restart("sr-be-2", "sr-be-1", "sr-be-2"), Uphold("restart-once"), Uphold("converges")))
}

func TestWhatAControllerIsRefusedAndWhatAPodLacksComeToLight(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cluster, err := os.ReadFile("testdata/cluster.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	// The name fits a Service, but not the label that carries a StatefulSet's revision.
	long := write(t, t.TempDir()+"/long.yaml", strings.Replace(string(cluster), "name: sr", "name: "+strings.Repeat("x", 52), 1))
	s := starrocks("builtin:starrocks@2", patch(`{"starRocksCnSpec":{"secrets":[{"name":"absent","mountPath":"/x"}]}}`), harness.Step{Apply: long})
	s.Invariants = append(s.Invariants, harness.Invariant{Name: "no-rejected-writes"})
	run, err := harness.Run(t.Context(), s, harness.Options{})
	g.Expect(run, err).To(And(Violate("no-rejected-writes"), Violate("converges")))
	g.Expect(run.String()).To(And(ContainSubstring("must be no more than 63"), ContainSubstring("sr-cn-1 is not ready: Secret absent does not exist")))
}

func TestSecretsAreWrittenNowhere(t *testing.T) {
	t.Parallel()
	const planted, inline = "pl4nted-value", "inl1ne-value"
	g, out, release := NewWithT(t), t.TempDir(), t.TempDir()
	write(t, release+"/operator", "#!/bin/sh\necho leaking "+planted+"; exit 1")
	write(t, release+"/manifests/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: leaky}}")
	secret := write(t, t.TempDir()+"/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: "+planted+"}}")
	s := starrocks(release, harness.Step{Apply: secret},
		patch(`{"starRocksCnSpec":{"storageVolumes":[],"cnEnvVars":[{"name":"URL","value":"x/`+planted+`"},{"name":"MYSQL_PWD","value":"`+inline+`"}]}}`),
		harness.Step{Operator: "new"})
	run, err := harness.Run(t.Context(), s, harness.Options{Dir: out})
	g.Expect(run, err).To(Violate("no-restart"))
	g.Expect(run.String()).To(And(ContainSubstring("env[MYSQL_PWD]"), ContainSubstring("leaking [masked"), ContainSubstring("exit status 1")))

	written, err := json.Marshal(run)
	g.Expect(err).NotTo(HaveOccurred())
	files, _ := filepath.Glob(out + "/*")
	g.Expect(len(files)).To(BeNumerically(">=", 6))
	for _, file := range files {
		content, err := os.ReadFile(file)
		g.Expect(err).NotTo(HaveOccurred())
		written = append(written, content...)
	}
	for _, value := range []string{planted, inline, base64.StdEncoding.EncodeToString([]byte(planted))} {
		g.Expect(strings.Contains(string(written), value)).To(BeFalse(), value)
	}
}
