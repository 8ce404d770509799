package program

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// newSupervisor returns one whose programs run outside the sandbox, with an API server that knows nothing.
func newSupervisor(t *testing.T) *Supervisor {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	s := NewSupervisor(Config{
		Server: &rest.Config{Host: server.URL}, Clients: &kube.Clients{Admin: fake.NewClientBuilder().Build(), Home: "default"},
		Journal: recordertest.NewJournal(t), Scratch: t.TempDir(),
		SetUp: func(context.Context, *Program) error { return nil },
	})
	t.Cleanup(s.StopAll)
	return s
}

func startScript(t *testing.T, s *Supervisor, role trace.Role, script string) *Program {
	r := &release.Release{Label: "v1", Program: "/bin/sh", Name: "sh", Pod: corev1.Pod{
		Spec: corev1.PodSpec{ServiceAccountName: "default", Containers: []corev1.Container{{Args: []string{"-c", script}}}},
	}}
	p, err := s.Start(t.Context(), r, role)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return p
}

func TestOnlyAToolMayExit(t *testing.T) {
	g, s := NewWithT(t), newSupervisor(t)
	tool := startScript(t, s, trace.RoleTool, "true")
	g.Eventually(tool.Finished, time.Minute).Should(BeTrue())
	g.Expect(tool.Succeeded()).To(BeTrue())
	g.Expect(s.Err()).To(Succeed())

	startScript(t, s, trace.RoleOperator, "echo no config; exit 2")
	g.Eventually(s.Err, time.Minute).Should(MatchError("operator v1 exited; its log ends:\n  no config\n  exit status 2"))
	g.Expect(doubt.KindOf(s.Err())).To(Equal(trace.DoubtProgram))
}

func TestAKilledProgramIsStartedAgain(t *testing.T) {
	g, s := NewWithT(t), newSupervisor(t)
	first := startScript(t, s, trace.RoleOperator, "exec sleep 600")
	stopped := false
	first.OnStop(func() { stopped = true })
	g.Expect(s.RestartKilled(t.Context())).To(BeNil())

	first.Kill()
	g.Expect(s.Err()).To(Succeed(), "a fault is no crash")
	second, err := s.RestartKilled(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(stopped).To(BeTrue())
	g.Expect(s.Running()).To(ConsistOf(BeIdenticalTo(second)))
	g.Expect(second.log).To(HaveSuffix("operator-2.log"))
}

func TestBlameQuotesTheOperatorAndItsCompanions(t *testing.T) {
	g, s := NewWithT(t), newSupervisor(t)
	g.Expect(s.Blame(errors.New("stuck"))).To(MatchError("stuck"))
	startScript(t, s, trace.RoleCompanion, "seq 5; exec sleep 600")
	startScript(t, s, trace.RoleOperator, "exec sleep 600")
	g.Eventually(func() error { return s.Blame(errors.New("stuck")) }, time.Minute).Should(
		MatchError("stuck; its log is empty\ncompanion v1: its log ends:\n  3\n  4\n  5"))
}

func TestThePortWithQueuesIsFoundAmongOthers(t *testing.T) {
	g := NewWithT(t)
	health := httptest.NewServer(http.NotFoundHandler())
	defer health.Close()
	queues := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `workqueue_adds_total{name="db"} 3`)
	}))
	addresses := []string{health.Listener.Addr().String()}
	m := &metrics{client: &http.Client{}, listening: func() []string { return addresses }, timeouts: map[string]int{}}
	g.Expect(m.read(t.Context())).To(BeZero())

	addresses = append(addresses, queues.Listener.Addr().String())
	g.Expect(m.read(t.Context())).To(HaveField("Counts.Adds", 3.0))

	queues.Close()
	g.Expect(m.read(t.Context())).Error().To(HaveOccurred(), "a port that has answered must go on answering")
	g.Expect(m.last.Adds).To(Equal(3.0))
}

func TestTheEnvironmentIsAsInAPod(t *testing.T) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "login"}, Data: map[string][]byte{"USER": []byte("root")}}
	from := func(name string, source corev1.EnvVarSource) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &source}
	}
	p := pod{client: fake.NewClientBuilder().WithObjects(secret).Build(), Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns"},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1500m")}},
			EnvFrom:   []corev1.EnvFromSource{{Prefix: "DB_", SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "login"}}}},
			Env: []corev1.EnvVar{
				from("NS", corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}),
				from("CPUS", corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.cpu"}}),
				from("UNSET", corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
					LocalObjectReference: corev1.LocalObjectReference{Name: "absent"}, Optional: new(true),
				}}),
				{Name: "URL", Value: "$(DB_USER)@$(NS)/$(LATER)/$$(NS)"},
			},
		}}},
	}}
	g, env := NewWithT(t), map[string]string{}
	g.Expect(p.addEnv(t.Context(), env)).To(Succeed())
	g.Expect(env).To(Equal(map[string]string{"DB_USER": "root", "NS": "ns", "CPUS": "2", "URL": "root@ns/$(LATER)/$(NS)"}))
}
