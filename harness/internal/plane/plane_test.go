package plane

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// withStartedPod returns simulated nodes with one pod that runs and is not yet ready.
func withStartedPod(t *testing.T) *simulated {
	g := NewWithT(t)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "db-0"},
		Spec:       corev1.PodSpec{NodeName: "node-0", Containers: []corev1.Container{{Name: "db", Image: "db:1"}}},
	}
	backend := &simulated{config: Config{Journal: recordertest.NewJournal(t)}}
	g.Expect(backend.StartNodes(t.Context(), fake.NewClientBuilder().WithObjects(pod).Build(), time.Now, nil)).To(Succeed())
	held, err := backend.Held(t.Context())
	g.Expect(held.Transitions, err).To(ConsistOf(And(HaveField("Verb", "starting"), HaveField("Name", "db-0"))))
	g.Expect(held.Transitions[0].Apply(t.Context())).To(Succeed())
	return backend
}

func TestAFaultKeepsASimulatedPodFromTurningReady(t *testing.T) {
	probing := HaveField("Transitions", ContainElement(HaveField("Verb", "probing")))
	for _, spec := range []trace.FaultSpec{{Unready: "default/db-0"}, {NeverReady: "db:1"}, {Held: "default/db-0", Seconds: 3600}} {
		t.Run(spec.String(), func(t *testing.T) {
			g, backend := NewWithT(t), withStartedPod(t)
			injected, err := backend.Inject(spec)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(injected.Fired()).To(BeFalse())
			g.Expect(backend.Held(t.Context())).To(And(Not(probing), HaveField("Timed", BeNumerically("~", time.Duration(spec.Seconds)*time.Second, time.Minute))))
			g.Expect(injected.Fired()).To(BeTrue())
			injected.Lift()
			g.Expect(backend.Held(t.Context())).To(And(probing, HaveField("Timed", BeZero())))
		})
	}
}

func TestAClusterIsBusyUntilItsOrphansGo(t *testing.T) {
	g, journal := NewWithT(t), recordertest.NewJournal(t)
	backend := attached{config: Config{Journal: journal}}
	db, pod := recordertest.Resource("db"), recordertest.Pod("db-0", "db")
	db.Gone = true
	recordertest.Add(journal, pod, db)
	g.Expect(backend.Read(t.Context(), false)).To(HaveField("Busy", ContainSubstring("garbage collection of Pod/default/db-0")))
	g.Expect((&simulated{config: backend.config}).Read(t.Context(), false)).To(HaveField("Busy", ContainSubstring("garbage collection")))
	pod.Deleting = true
	recordertest.Add(journal, pod)
	g.Expect(backend.Read(t.Context(), false)).To(BeZero())
}
