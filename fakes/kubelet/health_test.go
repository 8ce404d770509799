package kubelet_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/fakes/kubelet"
)

// probing returns a fixture whose pod has the health that a variable holds, until its container has restarted.
func probing(t *testing.T, health *kubelet.Health) fixture {
	f := setUp(t, corev1.PodSpec{})
	f.kubelet.Probe = func(pod *corev1.Pod) kubelet.Health {
		if len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].RestartCount > 0 {
			return kubelet.Health{}
		}
		return *health
	}
	return f
}

func TestAProductKeepsAPodUnready(t *testing.T) {
	health := kubelet.Health{Reason: "it waits for a leader"}
	f := probing(t, &health)
	f.Expect(f.settle()).To(Equal([]string{"starting", "holding"}))
	f.Expect(f.ready()).To(BeFalse())
	f.Expect(f.pod()).To(And(Satisfy(kubelet.Waits), HaveField("Status.Message", health.Reason)))

	fault := &kubelet.Fault{Pod: "default/db-0"}
	f.kubelet.SetFault(fault, true)
	f.settle()
	f.Expect(f.pod()).NotTo(Satisfy(kubelet.Waits), "a faulty pod would not be ready anyway")

	f.kubelet.SetFault(fault, false)
	health = kubelet.Health{}
	f.settle()
	f.Expect(f.ready()).To(BeTrue())
}

func TestAProcessThatExitsIsRestarted(t *testing.T) {
	var health kubelet.Health
	f := probing(t, &health)
	f.settle()
	health = kubelet.Health{Exited: "main", Reason: "it lost its majority"}
	pending, err := f.kubelet.Pending(f.ctx)
	f.Expect(pending, err).To(HaveLen(1))
	f.Expect(pending[0].Apply(f.ctx)).To(Succeed())
	f.Expect(f.ready()).To(BeFalse())
	f.Expect(f.pod()).To(Satisfy(kubelet.Exited))
	f.Expect(f.pod().Status.ContainerStatuses).To(ConsistOf(And(
		HaveField("RestartCount", int32(1)), HaveField("LastTerminationState.Terminated.ExitCode", int32(255)))))

	f.Expect(f.settle()).To(Equal([]string{"probing"}))
	f.Expect(f.pod()).NotTo(Satisfy(kubelet.Exited))
}

func TestAWaitThatCoversTheCatchUpIsSkippedOnlyAfterIt(t *testing.T) {
	for wait, later := range map[time.Duration][]string{time.Hour: {"backdating"}, time.Hour - time.Second: nil} {
		health := kubelet.Health{CatchUp: time.Hour}
		f := probing(t, &health)
		f.kubelet.ReadyFor = wait
		backdated := func() bool {
			conditions := f.pod().Status.Conditions
			return time.Since(conditions[len(conditions)-1].LastTransitionTime.Time) > wait
		}
		f.settle()
		f.Expect(f.ready()).To(BeTrue())
		f.Expect(backdated()).To(Equal(later == nil))

		health = kubelet.Health{}
		f.Expect(f.settle()).To(Equal(later))
		f.Expect(backdated()).To(BeTrue())
	}
}
