//go:build live || exhaustive

package harness_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// TestMain lets the test binary stand for two operators that rolldrill knows nothing about.
func TestMain(m *testing.M) {
	if image := os.Getenv("CACHE_IMAGE"); image != "" {
		fmt.Println(cacheOperator(context.Background(), image))
		os.Exit(1)
	}
	if release := os.Getenv("QUEUE_RELEASE"); release != "" {
		fmt.Println(runQueueOperator(context.Background(), release == "v2"))
		os.Exit(1)
	}
	m.Run()
}

// cacheOperator is all that the stand-ins are not: it has no metrics and no controller-runtime,
// sets no owners, and runs bare pods with a readiness gate, which it updates in place.
func cacheOperator(ctx context.Context, image string) error {
	gate, err := os.ReadFile("/etc/cache/gate")
	if err != nil {
		return err
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	api := func(group, resource string) dynamic.NamespaceableResourceInterface {
		return dynamic.NewForConfigOrDie(config).Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource})
	}
	caches, err := api("example.com", "caches").Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for event := range caches.ResultChan() {
		cache, ok := event.Object.(*unstructured.Unstructured)
		if !ok {
			return fmt.Errorf("watch: %v", event.Object)
		}
		name, namespace := cache.GetName(), cache.GetNamespace()
		apply := func(group, resource, name, body string, subresource ...string) {
			if err == nil {
				_, err = api(group, resource).Namespace(namespace).
					Patch(ctx, name, types.ApplyPatchType, []byte(strings.Replace(body, "NAME", "name: "+name, 1)), metav1.PatchOptions{FieldManager: "cache" + strings.Join(subresource, "")}, subresource...)
			}
		}
		if _, err := api("example.com", "caches").Namespace(namespace).Get(ctx, name, metav1.GetOptions{}); err != nil {
			return err
		}
		apply("", "services", name, `{apiVersion: v1, kind: Service, metadata: {NAME}, spec: {clusterIP: 127.1.7.7, ports: [{port: 80}]}}`)
		apply("apps", "deployments", name, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {NAME}, spec: {minReadySeconds: 500, selector: {matchLabels: {role: router}},
			template: {metadata: {labels: {role: router, cache: %s}}, spec: {containers: [{name: router, image: %q}]}}}}`, name, image))
		for i := range 3 {
			pod := fmt.Sprint(name, "-", i)
			apply("", "pods", pod, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {NAME, labels: {role: shard, cache: %s}},
				spec: {readinessGates: [{conditionType: %s}], containers: [{name: shard, image: %q}]}}`, name, gate, image))
			apply("", "pods", pod, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {NAME}, status: {conditions: [{type: %s, status: "True"}]}}`, gate), "status")
		}
		if err != nil {
			return err
		}
		addresses, _ := net.DefaultResolver.LookupHost(ctx, name+"."+namespace)
		fmt.Println("args", os.Args[1:], "service", addresses)
	}
	return ctx.Err()
}
