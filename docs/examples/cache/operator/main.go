// Command operator is a small operator for the kind Cache, of which rolldrill knows nothing.
// See docs/tasks/new-operator.md.
package main

import (
	"context"
	"log"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	appsv1apply "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// version is set by the linker. It is also the tag of the pods' image, so each new version restarts them.
var version = "dev"

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	runtimelog.SetLogger(klog.Background())
	mgr, err := manager.New(config.GetConfigOrDie(), manager.Options{})
	if err != nil {
		return err
	}
	if err := builder.ControllerManagedBy(mgr).For(newCache()).Complete(reconciler{mgr.GetClient()}); err != nil {
		return err
	}
	return mgr.Start(signals.SetupSignalHandler())
}

func newCache() *unstructured.Unstructured {
	cache := &unstructured.Unstructured{}
	cache.SetAPIVersion("example.com/v1")
	cache.SetKind("Cache")
	return cache
}

// A reconciler gives each Cache a StatefulSet and a Service.
type reconciler struct{ client client.Client }

func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cache := newCache()
	if err := r.client.Get(ctx, request.NamespacedName, cache); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.apply(ctx, cache); err != nil {
		return reconcile.Result{}, err
	}
	checkMetricsPort(ctx, cache)
	return reconcile.Result{}, nil
}

func (r reconciler) apply(ctx context.Context, cache *unstructured.Unstructured) error {
	shards, _, err := unstructured.NestedInt64(cache.Object, "spec", "shards")
	if err != nil {
		return err
	}
	name, namespace := cache.GetName(), cache.GetNamespace()
	labels := map[string]string{"cache": name, "role": "shard"}
	owner := metav1apply.OwnerReference().WithAPIVersion(cache.GetAPIVersion()).WithKind(cache.GetKind()).
		WithName(name).WithUID(cache.GetUID()).WithController(true)
	fieldOwner := client.FieldOwner("cache-operator")

	port := corev1apply.ServicePort().WithPort(9121).WithProtocol(corev1.ProtocolTCP)
	service := corev1apply.Service(name, namespace).WithOwnerReferences(owner).
		WithSpec(corev1apply.ServiceSpec().WithSelector(labels).WithPorts(port))
	if err := r.client.Apply(ctx, service, fieldOwner, client.ForceOwnership); err != nil {
		return err
	}

	pod := corev1apply.PodSpec().WithContainers(corev1apply.Container().WithName("cache").WithImage("example.com/cache:" + version))
	set := appsv1apply.StatefulSet(name, namespace).WithOwnerReferences(owner).WithSpec(appsv1apply.StatefulSetSpec().
		WithReplicas(int32(shards)).
		WithSelector(metav1apply.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(corev1apply.PodTemplateSpec().WithLabels(labels).WithSpec(pod)))
	return r.client.Apply(ctx, set, fieldOwner, client.ForceOwnership)
}

// checkMetricsPort only writes to the log. Nothing that the operator does depends on the outcome.
func checkMetricsPort(ctx context.Context, cache *unstructured.Unstructured) {
	dialer := net.Dialer{Timeout: 5 * time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", cache.GetName()+"."+cache.GetNamespace()+".svc:9121")
	if err != nil {
		log.Printf("%s serves no metrics: %v", cache.GetName(), err)
		return
	}
	defer conn.Close()
	log.Printf("%s serves metrics", cache.GetName())
}
