package kruise

import (
	"context"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

// recorder is a client that notes each write, and in which every stored revision has the image db:1.
type recorder struct {
	client.Client
	writes []string
}

func (r *recorder) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.(*appsv1.ControllerRevision).Data.Raw = []byte(`{"spec":{"containers":[{"image":"db:1"}]}}`)
	return nil
}

func (r *recorder) Create(_ context.Context, pod client.Object, _ ...client.CreateOption) error {
	r.writes = append(r.writes, "create at "+pod.GetLabels()[appsv1.ControllerRevisionHashLabelKey])
	return nil
}

func (r *recorder) Delete(_ context.Context, pod client.Object, _ ...client.DeleteOption) error {
	r.writes = append(r.writes, "delete "+pod.GetName())
	return nil
}

// pods returns db-0, db-1 and so on. Each state is a revision, followed by " down" if the pod is unready.
func pods(states ...string) (list []*corev1.Pod) {
	for i, state := range states {
		revision, down := strings.CutSuffix(state, " down")
		list = append(list, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name:   fmt.Sprint("db-", i),
				Labels: map[string]string{appsv1.ControllerRevisionHashLabelKey: revision, lifecycleState: normal},
			},
			Spec: corev1.PodSpec{NodeName: "node"},
			Status: corev1.PodStatus{
				Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: kit.Truth(!down)}},
			},
		})
	}
	return list
}

func TestOneStepOfARolloutOfThreePods(t *testing.T) {
	count := func(n int32) *intstr.IntOrString { return new(intstr.FromInt32(n)) }
	surging := Strategy{MaxSurge: count(1), MaxUnavailable: count(0)}
	for _, c := range []struct {
		name, kind string
		strategy   Strategy
		pods       []*corev1.Pod
		writes     []string
	}{
		{"the highest ordinal goes first", StatefulSet, Strategy{}, pods("old", "old", "old"), []string{"delete db-2"}},
		{"an unready pod uses up the budget", StatefulSet, Strategy{}, pods("old", "old", "new down"), nil},
		{"an unready outdated pod costs nothing", StatefulSet, Strategy{}, pods("old", "old down", "new"), []string{"delete db-1"}},
		{"two may be unavailable", StatefulSet, Strategy{RollingUpdate: &Strategy{MaxUnavailable: count(2)}}, pods("old", "old", "old"), []string{"delete db-2", "delete db-1"}},
		{"a partition keeps the low ordinals", StatefulSet, Strategy{RollingUpdate: &Strategy{Partition: count(2)}}, pods("old", "old", "new"), nil},
		{"a surge comes first", CloneSet, surging, pods("old", "old", "old"), []string{"create at new"}},
		{"the surge must be ready", CloneSet, surging, pods("old", "old", "old", "new down"), nil},
		{"a ready surge replaces a pod", CloneSet, surging, pods("old", "old", "old", "new"), []string{"delete db-0"}},
		{"a partition is refilled", CloneSet, Strategy{Partition: count(2)}, pods("old", "new"), []string{"create at old"}},
		{"a pause holds the update", CloneSet, Strategy{Paused: true}, pods("old", "old", "old"), nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			recorded := &recorder{}
			r := &rollout{client: recorded, pods: c.pods, updateRevision: "new", currentRevision: "old"}
			r.Kind = c.kind
			r.Spec = Spec{Replicas: new(3), PodManagementPolicy: "Parallel", UpdateStrategy: c.strategy}
			g.Expect(r.sync(t.Context())).To(Succeed())
			g.Expect(recorded.writes).To(Equal(c.writes))
		})
	}
}
