package twin

import (
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

var (
	// alwaysRead are copied even if no step made them, since a release may bring them along.
	alwaysRead = []string{"secrets", "configmaps", "serviceaccounts"}
	// neverRead would act on a twin, or are made by the control plane.
	neverRead = []string{"events", "leases", "endpoints", "endpointslices", "horizontalpodautoscalers", "jobs", "cronjobs"}

	// bookkeeping matches the annotations in which tools and operators note what they have dealt with. A dump has them too.
	bookkeeping = regexp.MustCompile(`(?i)last-?(applied|handled|reconcile)|observed|^pv\.kubernetes\.io/`)
)

// An inputReader reads objects from the server in the form in which a user would create them.
type inputReader struct {
	clients *kube.Clients
	kinds   []kube.Kind
	// served has the namespaced kinds by the name of their resource. It is nil until it is needed.
	served map[string][]schema.GroupVersionKind

	t *timeline.Timeline
	// written has the resources that the scenario, its tools and its charts have written to, by namespace.
	written map[string][]string
	// byProgram has the UIDs of what operators and companions created, and withStatus those of what the scenario gave a status.
	byProgram, withStatus map[string]bool
	// neverCopied has the UIDs of the clusters, their owners, workloads, pods and Services.
	neverCopied map[string]bool
	listed      map[string][]unstructured.Unstructured
}

// begin takes in the run so far.
func (r *inputReader) begin(t *timeline.Timeline) {
	r.t, r.written, r.listed = t, map[string][]string{}, map[string][]unstructured.Unstructured{}
	r.byProgram, r.withStatus, r.neverCopied = map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, e := range t.Events {
		w := e.Write
		if w == nil || w.Code >= http.StatusMultipleChoices {
			continue
		}
		role := trace.RoleOf(w.By)
		if actsForUser(role) {
			r.written[w.Namespace] = append(r.written[w.Namespace], w.Resource)
			r.withStatus[w.UID] = r.withStatus[w.UID] || w.Subresource == "status"
		} else if w.Code == http.StatusCreated {
			r.byProgram[w.UID] = true
		}
	}
	for _, o := range t.Objects.All {
		if t.Objects.IsCluster(o) {
			r.neverCopied[o.UID], r.neverCopied[o.Owner] = true, true
		}
	}
	for _, c := range timeline.FinalClusters(t) {
		for _, part := range c.Parts {
			r.neverCopied[part.UID] = part.Pod != nil || part.Workload != nil || part.Kind == "Service"
		}
	}
}

// actsForUser reports whether a writer supplies what the operator reads.
func actsForUser(role trace.Role) bool {
	return role == trace.RoleScenario || role == trace.RoleTool || role == trace.RoleChart
}

// resourceOf returns the resource of a custom kind.
func (r *inputReader) resourceOf(kind string) schema.GroupVersionResource {
	for _, each := range r.kinds {
		if each.Name == kind {
			return each.Resource
		}
	}
	return schema.GroupVersionResource{}
}

// resource returns the resource of a cluster.
func (r *inputReader) resource(ctx context.Context, c *timeline.Cluster) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(r.resourceOf(c.Kind).GroupVersion().WithKind(c.Kind))
	key := client.ObjectKey{Namespace: r.clients.Namespace(c.Namespace), Name: c.Name}
	if err := r.clients.Admin.Get(ctx, key, live); err != nil {
		return nil, &kube.RequestError{Group: live.GroupVersionKind().Group, Cause: err}
	}
	return asNew(live, c.Object), nil
}

// namespace returns the labels and annotations of a namespace, given by the server's name for it.
func (r *inputReader) namespace(ctx context.Context, name string) (metav1.ObjectMeta, error) {
	var live corev1.Namespace
	err := r.clients.Admin.Get(ctx, client.ObjectKey{Name: name}, &live)
	delete(live.Labels, corev1.LabelMetadataName)
	delete(live.Annotations, corev1.LastAppliedConfigAnnotation)
	return metav1.ObjectMeta{Labels: live.Labels, Annotations: live.Annotations}, err
}

// read returns what a cluster in a namespace may need there. isNamed reports whether the cluster's spec holds a name.
func (r *inputReader) read(ctx context.Context, namespace string, isNamed func(string) bool) ([]*unstructured.Unstructured, error) {
	objects, err := r.list(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var inputs []*unstructured.Unstructured
	for _, live := range objects {
		uid := string(live.GetUID())
		recorded := r.t.Objects.Get(uid)
		if r.byProgram[uid] || r.neverCopied[uid] || !r.isInput(&live, recorded, isNamed) {
			continue
		}
		input := asNew(&live, recorded)
		if r.withStatus[uid] {
			input.Object["status"] = live.Object["status"]
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

// isInput tells what a user supplies from what a controller or an operator would make anew. recorded may be nil.
func (r *inputReader) isInput(live *unstructured.Unstructured, recorded *timeline.Object, isNamed func(string) bool) bool {
	kind, name := live.GetKind(), live.GetName()
	// An operator may adopt a user's object, so what counts is whether it began with an owner.
	owned := len(live.GetOwnerReferences()) > 0 && (recorded == nil || recorded.Versions[0].Owner != "")
	switch {
	case live.GetDeletionTimestamp() != nil:
		return false
	case kind == "ConfigMap" && name == timeline.RootCA, kind == "ServiceAccount" && name == "default":
		return false
	case live.Object["type"] == string(corev1.SecretTypeServiceAccountToken), strings.HasPrefix(name, recorder.HelmRecordPrefix):
		return false
	case kind == "ConfigMap" && recorded != nil && recorded.Versions[0].Labels[r.t.Profile.ClusterLabel] != "":
		// A dump has the ConfigMaps that an operator ties to a cluster by a label alone. A copy would keep the twin on their old content.
		return isNamed(name)
	case kind == "PersistentVolumeClaim", owned && (kind == "Secret" || kind == "ConfigMap"):
		return isNamed(name)
	}
	return !owned
}

func (r *inputReader) list(ctx context.Context, namespace string) ([]unstructured.Unstructured, error) {
	if objects, known := r.listed[namespace]; known {
		return objects, nil
	}
	if err := r.discover(); err != nil {
		return nil, err
	}
	resources := slices.Concat(alwaysRead, r.written[namespace])
	slices.Sort(resources)
	var objects []unstructured.Unstructured
	for _, resource := range slices.Compact(resources) {
		for _, kind := range r.served[resource] {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			if err := r.clients.Admin.List(ctx, list, client.InNamespace(r.clients.Namespace(namespace))); err != nil {
				return nil, &kube.RequestError{Group: kind.Group, Cause: err}
			}
			objects = append(objects, list.Items...)
		}
	}
	r.listed[namespace] = objects
	return objects, nil
}

func (r *inputReader) discover() error {
	if r.served != nil {
		return nil
	}
	// Discovery returns what it could read even if one group failed.
	lists, err := r.clients.Discovery.ServerPreferredNamespacedResources()
	if len(lists) == 0 {
		return err
	}
	r.served = map[string][]schema.GroupVersionKind{}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Verbs, "list") && !slices.Contains(neverRead, resource.Name) {
				r.served[resource.Name] = append(r.served[resource.Name], version.WithKind(resource.Kind))
			}
		}
	}
	return nil
}

// asNew returns an object with no namespace, and without what the server and the operator have added to it. recorded may be nil.
func asNew(live *unstructured.Unstructured, recorded *timeline.Object) *unstructured.Unstructured {
	object := live.DeepCopy()
	delete(object.Object, "status")
	delete(object.Object, "metadata")
	object.SetName(live.GetName())

	labels, annotations := live.GetLabels(), live.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return bookkeeping.MatchString(key) })
	if recorded != nil {
		dropAdded(labels, recorded, func(v timeline.Version) map[string]string { return v.Labels })
		dropAdded(annotations, recorded, func(v timeline.Version) map[string]string { return v.Annotations })
	}
	if len(labels) > 0 {
		object.SetLabels(labels)
	}
	if len(annotations) > 0 {
		object.SetAnnotations(annotations)
	}
	dropAllocations(object)
	return object
}

// dropAdded removes the labels or annotations that were last set by an operator, a companion or a controller.
func dropAdded(values map[string]string, o *timeline.Object, of func(timeline.Version) map[string]string) {
	maps.DeleteFunc(values, func(key, _ string) bool {
		added := false
		for i, v := range o.Versions[1:] {
			now, has := of(v)[key]
			before, had := of(o.Versions[i])[key]
			if now != before || has != had {
				added = !actsForUser(trace.RoleOf(v.By))
			}
		}
		return added
	})
}

// dropAllocations removes what only one object of a cluster can have.
func dropAllocations(object *unstructured.Unstructured) {
	spec, _ := object.Object["spec"].(map[string]any)
	switch object.GroupVersionKind().GroupKind().String() {
	case "PersistentVolumeClaim":
		delete(spec, "volumeName")
	case "Pod":
		delete(spec, "nodeName")
	case "Service":
		delete(spec, "clusterIPs")
		delete(spec, "healthCheckNodePort")
		if spec["clusterIP"] != corev1.ClusterIPNone {
			delete(spec, "clusterIP")
		}
		ports, _ := spec["ports"].([]any)
		for _, port := range ports {
			fields, _ := port.(map[string]any)
			delete(fields, "nodePort")
		}
	}
}
