package helm

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestOnlyHooksMoveWhileHelmRuns(t *testing.T) {
	g := NewWithT(t)
	hook := map[string]string{trace.HelmHookAnnotation: "pre-upgrade"}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "migrate", UID: "job", Annotations: hook}}
	member := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-0"}}
	ofJob := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: "migrate-x", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))},
	}}
	bare := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "check", Annotations: hook}}
	moving := func(objects ...client.Object) ([]activity.Transition, error) {
		pending := activity.Held{Transitions: []activity.Transition{{Name: "claim"}}}
		for _, o := range objects {
			pending.Transitions = append(pending.Transitions, activity.Transition{Name: o.GetName()})
		}
		server := fake.NewClientBuilder().WithObjects(job).WithObjects(objects...).Build()
		return HookTransitions(t.Context(), server, func(context.Context) (activity.Held, error) { return pending, nil })
	}
	g.Expect(moving(member)).To(BeEmpty())
	g.Expect(moving(member, ofJob, bare)).To(HaveExactElements(HaveField("Name", "claim"), HaveField("Name", "migrate-x"), HaveField("Name", "check")))
}
