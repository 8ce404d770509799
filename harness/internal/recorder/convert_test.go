package recorder

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// runningPod is ready, and has statuses as a kubelet reports them.
func runningPod() *corev1.Pod {
	memory := corev1.ResourceRequirements{Requests: corev1.ResourceList{"memory": resource.MustParse("1Gi")}}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	return &corev1.Pod{
		Spec: corev1.PodSpec{
			InitContainers: []corev1.Container{{Name: "init", Image: "db:1"}, {Name: "sidecar", Image: "db:1", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}},
			Containers:     []corev1.Container{{Name: "main", Image: "db:1", Resources: memory}, {Name: "agent", Image: "team/agent"}},
		},
		Status: corev1.PodStatus{
			Conditions:            []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			InitContainerStatuses: []corev1.ContainerStatus{{Name: "init", Image: "db:1", RestartCount: 1}, {Name: "sidecar", Image: "db:1", RestartCount: 2}},
			ContainerStatuses: []corev1.ContainerStatus{
				{Name: "agent", Image: "docker.io/team/agent:latest", RestartCount: 4},
				{Name: "main", Image: "docker.io/library/db:1", Resources: memory.DeepCopy(), State: running},
			},
		},
	}
}

func TestAPodIsNotReadyOnceARestartIsDue(t *testing.T) {
	g, pod := NewWithT(t), runningPod()
	g.Expect(ready(pod)).To(BeTrue())
	pod.Spec.Containers[1].Image = "team/agent:2"
	g.Expect(ready(pod)).To(BeFalse())

	pod = runningPod()
	pod.Spec.Containers[0].Resources.Requests["memory"] = resource.MustParse("2Gi")
	g.Expect(ready(pod)).To(BeTrue(), "by default a resize needs no restart")
	pod.Spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: "memory", RestartPolicy: corev1.RestartContainer}}
	g.Expect(ready(pod)).To(BeFalse())
}

func TestTheRestartsOfSidecarsCount(t *testing.T) {
	NewWithT(t).Expect(restarts(runningPod())).To(Equal(6))
}

func TestAClaimThatIsBeingDeletedIsAPassingRefusal(t *testing.T) {
	g := NewWithT(t)
	g.Expect(failedCreate(&corev1.Event{Message: "create Pod db-0 in StatefulSet db failed error: pvc data-db-0 is being deleted"}).Code).To(Equal(409))
	g.Expect(failedCreate(&corev1.Event{Message: "create Pod db-0 in StatefulSet db failed error: invalid label"}).Code).To(Equal(422))
}
