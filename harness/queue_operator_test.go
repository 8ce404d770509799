//go:build live || exhaustive

package harness_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var queueKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Queue"}

// A queue is the resource of the queue operator, with the operator's clients.
type queue struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Brokers int32
		// Habit names what the second release does with it. The first release only renders it.
		Habit, Image string
		Paused       bool
	}

	client client.Client
	typed  kubernetes.Interface
	// started is when the operator did.
	started time.Time
}

// A habit is a way in which an operator may reconcile.
type habit func(context.Context, *queue) (ctrl.Result, error)

var habits = map[string]habit{
	"steady": func(ctx context.Context, q *queue) (ctrl.Result, error) { return ctrl.Result{}, q.render(ctx, "old") },
	"rolls":  func(ctx context.Context, q *queue) (ctrl.Result, error) { return ctrl.Result{}, q.render(ctx, "new") },
	"polls": func(ctx context.Context, q *queue) (ctrl.Result, error) {
		return ctrl.Result{RequeueAfter: 2 * time.Second}, q.render(ctx, "old")
	},
	"spins": replacesPods(func(ctx context.Context, q *queue) {
		for ready := false; !ready && ctx.Err() == nil; {
			ready, _ = q.allReady(ctx)
		}
	}),
	"fails": func(context.Context, *queue) (ctrl.Result, error) {
		return ctrl.Result{}, errors.New("its spec cannot be read")
	},
	"renders-only-new-ones": func(ctx context.Context, q *queue) (ctrl.Result, error) {
		return ctrl.Result{}, q.renderIfAbsent(ctx, "new")
	},
	"leaves-what-exists": func(ctx context.Context, q *queue) (ctrl.Result, error) {
		return ctrl.Result{}, q.renderIfAbsent(ctx, "old")
	},
	"does-nothing":      func(context.Context, *queue) (ctrl.Result, error) { return ctrl.Result{}, nil },
	"asks-around":       asksAround,
	"rolls-after-a-job": rollsAfterAJob,
	"hands-over":        rollsWithCalls(true),
	"ignores-leader":    rollsWithCalls(false),
	"rolls-after-hours": func(ctx context.Context, q *queue) (ctrl.Result, error) {
		if left := 5*time.Hour - time.Since(q.started); left > 0 {
			return ctrl.Result{RequeueAfter: left}, q.render(ctx, "old")
		}
		return ctrl.Result{}, q.render(ctx, "new")
	},
	"rolls-at-each-start": func(ctx context.Context, q *queue) (ctrl.Result, error) {
		return ctrl.Result{}, q.render(ctx, q.started.Format(time.RFC3339Nano))
	},
	"sleeps-briefly":  replacesPods(func(context.Context, *queue) { time.Sleep(time.Second) }),
	"sleeps-for-long": replacesPods(func(context.Context, *queue) { time.Sleep(5 * time.Minute) }),
	"waits-two-minutes": replacesPods(func(ctx context.Context, q *queue) {
		// It goes on to the next pod whether or not the last one came back in time.
		_ = wait.PollUntilContextTimeout(ctx, time.Second, 2*time.Minute, false, q.allReady)
	}),
	"scales-to-zero": func(ctx context.Context, q *queue) (ctrl.Result, error) {
		q.Spec.Brokers = 0
		return ctrl.Result{}, q.render(ctx, "old")
	},
	"adds-a-claim": addsAClaim,
	"tidies-up":    tidiesUp,
	"tidies-when-paused": func(ctx context.Context, q *queue) (ctrl.Result, error) {
		return ctrl.Result{}, q.client.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace(q.Namespace), client.MatchingLabels(q.selector()))
	},
}

// asksAround renders as before, after it has tried each kind of thing that gets no answer.
func asksAround(ctx context.Context, q *queue) (ctrl.Result, error) {
	var pod corev1.Pod
	if err := q.client.Get(ctx, client.ObjectKey{Namespace: q.Namespace, Name: q.Name + "-0"}, &pod); err != nil {
		return ctrl.Result{}, err
	}
	// The operator's own metrics are on port 8080, so that dial connects.
	for _, address := range []string{pod.Status.PodIP + ":5672", pod.Status.PodIP + ":8080", "licence.example.com:443"} {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
		}
	}
	_ = q.client.List(ctx, &corev1.NodeList{})
	_ = q.typed.CoreV1().RESTClient().Post().Namespace(q.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		Param("command", "queuectl").Param("command", "status").Do(ctx)
	return ctrl.Result{}, q.render(ctx, "old")
}

// rollsAfterAJob renders the change once a Job has succeeded. It sets no timer, since the Job's status wakes it.
func rollsAfterAJob(ctx context.Context, q *queue) (ctrl.Result, error) {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Namespace: q.Namespace, Name: q.Name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(q, queueKind)},
	}}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "migrate", Image: "queue:1.0.0"}}}
	err := q.client.Get(ctx, q.key(), job)
	if apierrors.IsNotFound(err) {
		err = q.client.Create(ctx, job)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	if job.Status.Succeeded == 0 {
		return ctrl.Result{}, q.render(ctx, "old")
	}
	return ctrl.Result{}, q.render(ctx, "new")
}

// tidiesUp renders as before, and deletes the Service and the account that are named "front".
func tidiesUp(ctx context.Context, q *queue) (ctrl.Result, error) {
	front := metav1.ObjectMeta{Namespace: q.Namespace, Name: "front"}
	for _, object := range []client.Object{&corev1.Service{ObjectMeta: front}, &corev1.ServiceAccount{ObjectMeta: front}} {
		if err := q.client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, q.render(ctx, "old")
}

// addsAClaim tries to give its StatefulSet a claim template, which cannot be changed. It ignores the refusal.
func addsAClaim(ctx context.Context, q *queue) (ctrl.Result, error) {
	if err := q.render(ctx, "old"); err != nil {
		return ctrl.Result{}, err
	}
	var set appsv1.StatefulSet
	if err := q.client.Get(ctx, q.key(), &set); err != nil {
		return ctrl.Result{}, err
	}
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, claim)
	if err := q.client.Update(ctx, &set); !apierrors.IsInvalid(err) {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, nil
}

// replacesPods returns the habit of deleting each outdated pod within one reconcile, with a pause after each.
func replacesPods(pause func(context.Context, *queue)) habit {
	return func(ctx context.Context, q *queue) (ctrl.Result, error) {
		pods, err := q.pods(ctx)
		if err != nil {
			return ctrl.Result{}, err
		}
		if err := q.render(ctx, "new"); err != nil {
			return ctrl.Result{}, err
		}
		for _, pod := range pods {
			if pod.Spec.Containers[0].Env[0].Value == "new" || pod.DeletionTimestamp != nil {
				continue
			}
			if err := q.client.Delete(ctx, &pod); err != nil {
				return ctrl.Result{}, err
			}
			pause(ctx, q)
		}
		return ctrl.Result{}, nil
	}
}

func (q *queue) key() types.NamespacedName {
	return types.NamespacedName{Namespace: q.Namespace, Name: q.Name}
}

func (q *queue) selector() map[string]string {
	return map[string]string{"queue": q.Name, "role": "broker"}
}

func (q *queue) pods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := q.client.List(ctx, &pods, client.InNamespace(q.Namespace), client.MatchingLabels(q.selector()))
	return pods.Items, err
}

func (q *queue) allReady(ctx context.Context) (bool, error) {
	pods, err := q.pods(ctx)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || len(pod.Status.ContainerStatuses) == 0 || !pod.Status.ContainerStatuses[0].Ready
	})
	return len(pods) == int(q.Spec.Brokers), err
}

func (q *queue) renderIfAbsent(ctx context.Context, mode string) error {
	err := q.client.Get(ctx, q.key(), &appsv1.StatefulSet{})
	if apierrors.IsNotFound(err) {
		return q.render(ctx, mode)
	}
	return err
}

// render applies a ConfigMap and a StatefulSet. Their pods hold the queue's address, its UID and a random token.
func (q *queue) render(ctx context.Context, mode string) error {
	owner := metaapply.OwnerReference().WithAPIVersion(queueKind.GroupVersion().String()).WithKind(queueKind.Kind).
		WithName(q.Name).WithUID(q.UID).WithController(true)
	var config corev1.ConfigMap
	if err := q.client.Get(ctx, q.key(), &config); client.IgnoreNotFound(err) != nil {
		return err
	}
	cookie := cmp.Or(config.Data["cookie"], rand.Text())
	err := q.client.Apply(ctx, coreapply.ConfigMap(q.Name, q.Namespace).WithLabels(q.selector()).WithOwnerReferences(owner).
		WithData(map[string]string{"cookie": cookie}), client.FieldOwner("queue"))
	if err != nil {
		return err
	}
	broker := coreapply.Container().WithName("broker").WithImage(cmp.Or(q.Spec.Image, "queue:1.0.0")).
		WithEnv(coreapply.EnvVar().WithName("MODE").WithValue(mode)).
		WithArgs(fmt.Sprintf("--peers=%s.%s.svc", q.Name, q.Namespace), "--id="+string(q.UID), "--cookie="+cookie)
	spec := appsapply.StatefulSetSpec().WithReplicas(q.Spec.Brokers).WithSelector(metaapply.LabelSelector().WithMatchLabels(q.selector())).
		WithPodManagementPolicy(appsv1.ParallelPodManagement).
		WithTemplate(coreapply.PodTemplateSpec().WithLabels(q.selector()).WithSpec(coreapply.PodSpec().WithContainers(broker)))
	if slices.Contains([]string{"sleeps-briefly", "sleeps-for-long", "waits-two-minutes", "spins", "hands-over", "ignores-leader"}, q.Spec.Habit) {
		spec.WithUpdateStrategy(appsapply.StatefulSetUpdateStrategy().WithType(appsv1.OnDeleteStatefulSetStrategyType))
	}
	return q.client.Apply(ctx, appsapply.StatefulSet(q.Name, q.Namespace).WithOwnerReferences(owner).WithSpec(spec), client.FieldOwner("queue"), client.ForceOwnership)
}

// queueReconciler has no cache, so that each of its reads is a request.
type queueReconciler struct {
	blank    queue
	upgraded bool
}

func (r queueReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	object, q := newQueueObject(), r.blank
	if err := q.client.Get(ctx, request.NamespacedName, object); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	encoded, err := object.MarshalJSON()
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := json.Unmarshal(encoded, &q); err != nil {
		return ctrl.Result{}, err
	}
	switch {
	case r.upgraded:
		return habits[q.Spec.Habit](ctx, &q)
	case q.Spec.Paused:
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, q.render(ctx, "old")
}

func newQueueObject() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(queueKind)
	return object
}

// runQueueOperator runs the first release or, if upgraded, the second.
func runQueueOperator(ctx context.Context, upgraded bool) error {
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil)))
	config := ctrl.GetConfigOrDie()
	manager, err := ctrl.NewManager(config, ctrl.Options{})
	if err != nil {
		return err
	}
	live, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	reconciler := queueReconciler{queue{client: live, typed: kubernetes.NewForConfigOrDie(config), started: time.Now()}, upgraded}
	if err := ctrl.NewControllerManagedBy(manager).For(newQueueObject()).Owns(&batchv1.Job{}).Complete(reconciler); err != nil {
		return err
	}
	return manager.Start(ctx)
}
