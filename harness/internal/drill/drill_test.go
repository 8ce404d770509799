package drill

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/plane"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestEveryFailureIsADoubtAndSomeAreErrorsToo(t *testing.T) {
	g, journal := NewWithT(t), recordertest.NewJournal(t)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	exited := doubt.Program(errors.New("it exited"))
	g.Expect(recordFailure(t.Context(), journal, exited)).To(Succeed())
	g.Expect(recordFailure(t.Context(), journal, errors.New("disk full"))).To(MatchError("disk full"))
	g.Expect(recordFailure(cancelled, journal, exited)).To(MatchError(context.Canceled))
	g.Expect(journal.Trace().Events).To(HaveExactElements(
		HaveField("Doubt", "it exited"), HaveField("Doubt", "disk full"), HaveField("Doubt", "the run was cut short: context canceled")))
}

// A brokenBackend has no nodes, because its etcd has exited. Nothing is sent to its address.
type brokenBackend struct {
	plane.Backend
	scratch string
	stopped bool
}

func (b *brokenBackend) Site() plane.Site {
	return plane.Site{Config: &rest.Config{Host: "127.0.0.1:1"}, Scratch: b.scratch}
}

func (b *brokenBackend) StartNodes(context.Context, client.Client, func() time.Time, plane.Probe) error {
	return errors.New("timeout")
}
func (b *brokenBackend) Err() error { return errors.New("etcd exited") }

func (b *brokenBackend) Stop() error {
	b.stopped = true
	return os.RemoveAll(b.scratch)
}

func TestAFailedBootNamesItsCauseAndLeavesOnlyMaskedLogs(t *testing.T) {
	g, journal, logs := NewWithT(t), recordertest.NewJournal(t), t.TempDir()
	backend := &brokenBackend{scratch: t.TempDir()}
	journal.Secrets.LearnSecret(&corev1.Secret{Data: map[string][]byte{"key": []byte("planted")}})
	g.Expect(os.WriteFile(filepath.Join(backend.scratch, "etcd.log"), []byte("put planted"), 0o644)).To(Succeed())

	g.Expect(runOn(t.Context(), backend, Config{Profile: &profile.Profile{}, Journal: journal, Logs: logs})).To(MatchError("etcd exited"))
	g.Expect(journal.Trace().Events).To(ConsistOf(HaveField("Doubt", "etcd exited")))
	g.Expect(backend.stopped).To(BeTrue())
	g.Expect(os.ReadFile(filepath.Join(logs, "etcd.log"))).To(HavePrefix("put [masked"))
}

func TestSwitchPatch(t *testing.T) {
	for _, c := range []struct {
		pause profile.Switch
		on    bool
		want  string
	}{
		{profile.Switch{Field: "spec.paused"}, true, `{"spec":{"paused":true}}`},
		{profile.Switch{Field: "spec.mode", Value: "Paused"}, true, `{"spec":{"mode":"Paused"}}`},
		{profile.Switch{Field: "spec.paused"}, false, `{"spec":{"paused":null}}`},
		{profile.Switch{Annotation: "example.com/paused"}, true, `{"metadata":{"annotations":{"example.com/paused":"true"}}}`},
		{profile.Switch{Label: "paused", Value: "1"}, true, `{"metadata":{"labels":{"paused":"1"}}}`},
	} {
		NewWithT(t).Expect(string(SwitchPatch(&c.pause, c.on))).To(Equal(c.want))
	}
}

func TestAResourceIsFoundByTheOrderOfItsKinds(t *testing.T) {
	g, kinds := NewWithT(t), []string{"Cluster", "Set"}
	set, cluster := &trace.Object{Kind: "Set", Namespace: "default", Name: "db"}, &trace.Object{Kind: "Cluster", Namespace: "default", Name: "db"}
	resources := []*trace.Object{set, cluster}
	g.Expect(findResource(resources, kinds, Ref{Name: "db"})).To(Equal(cluster))
	g.Expect(findResource(resources, kinds, Ref{Kind: "Set", Name: "db"})).To(Equal(set))
	g.Expect(findResource(resources, kinds, Ref{Namespace: "other", Name: "db"})).Error().To(MatchError(HavePrefix(`unknown resource "other/db"`)))
}

func TestAStatementNeedsOneCluster(t *testing.T) {
	g, pod := NewWithT(t), types.NamespacedName{Namespace: "ns", Name: "a-0"}
	pods := map[string]types.NamespacedName{"ns/a": pod}
	g.Expect(chooseCluster(pods, "")).To(Equal(pod))
	g.Expect(chooseCluster(pods, "ns/b")).Error().To(MatchError(HavePrefix(`unknown cluster "ns/b"`)))
	pods["ns/b"] = types.NamespacedName{}
	g.Expect(chooseCluster(pods, "ns/a")).To(Equal(pod))
	g.Expect(chooseCluster(pods, "")).Error().To(MatchError(HavePrefix("there are 2 clusters; name one")))
}
