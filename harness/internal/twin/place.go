package twin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// unusedNamespace stands for a new namespace in questions about the operator's rights.
const unusedNamespace = "rolldrill-twin"

// builtinParts are the built-in resources that operators make of a cluster, by kind.
var builtinParts = map[string]schema.GroupResource{
	"Pod": {Resource: "pods"}, "Service": {Resource: "services"}, "ConfigMap": {Resource: "configmaps"}, "Secret": {Resource: "secrets"},
	"StatefulSet": {Group: "apps", Resource: "statefulsets"},
	"Deployment":  {Group: "apps", Resource: "deployments"},
	"DaemonSet":   {Group: "apps", Resource: "daemonsets"},
}

// namingFields are the fields of a spec after which operators name a cluster's objects, in place of its own name.
var namingFields = []string{"name", "clusterName", "nameOverride", "fullnameOverride"}

// canMove reports whether a twin of a cluster can be put in a new namespace.
func (m *maker) canMove(ctx context.Context, one member) (bool, error) {
	// A twin of the same name would share the objects that are outside the cluster's namespace.
	reachesOut := slices.ContainsFunc(one.Parts, func(part *timeline.Object) bool { return part.Namespace != one.Namespace })
	own := m.inputs.resourceOf(one.Kind).GroupResource()
	if one.Namespace == "" || reachesOut || watchesOnlySome(m.Operator.Watches, own) {
		return false, nil
	}
	resources := []schema.GroupResource{own}
	for _, part := range one.Parts {
		resource, isBuiltin := builtinParts[part.Kind]
		if isBuiltin && !slices.Contains(resources, resource) {
			resources = append(resources, resource)
		}
	}
	for _, resource := range resources {
		for _, verb := range []string{"list", "create", "patch"} {
			lacks, err := m.lacksElsewhere(ctx, verb, resource, m.Clients.Namespace(one.Namespace))
			if err != nil || lacks {
				return false, err
			}
		}
	}
	return true, nil
}

// watchesOnlySome reports whether a resource is watched, but not in all namespaces.
func watchesOnlySome(watches []*request.RequestInfo, resource schema.GroupResource) bool {
	watches = slices.DeleteFunc(slices.Clone(watches), func(w *request.RequestInfo) bool {
		return w.APIGroup != resource.Group || w.Resource != resource.Resource
	})
	return len(watches) > 0 && !slices.ContainsFunc(watches, func(w *request.RequestInfo) bool { return w.Namespace == "" })
}

// lacksElsewhere reports whether the operator has a right in one namespace that it would not have in a new one.
func (m *maker) lacksElsewhere(ctx context.Context, verb string, resource schema.GroupResource, namespace string) (bool, error) {
	elsewhere, err := m.may(ctx, verb, resource, unusedNamespace)
	if err != nil || elsewhere {
		return false, err
	}
	return m.may(ctx, verb, resource, namespace)
}

func (m *maker) may(ctx context.Context, verb string, resource schema.GroupResource, namespace string) (bool, error) {
	right := authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: resource.Group, Resource: resource.Resource}
	if allowed, asked := m.rights[right]; asked {
		return allowed, nil
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               serviceaccount.MakeUsername(m.Operator.Namespace, m.Operator.ServiceAccount),
		Groups:             append(serviceaccount.MakeGroupNames(m.Operator.Namespace), user.AllAuthenticated),
		ResourceAttributes: &right,
	}}
	if err := m.Clients.Admin.Create(ctx, review); err != nil {
		return false, err
	}
	m.rights[right] = review.Status.Allowed
	return review.Status.Allowed, nil
}

// whyNotBeside says why a twin under another name would disturb a cluster in its own namespace, or returns "".
func whyNotBeside(one member) string {
	const start = "the twin would have to share the cluster's namespace, and "
	for _, part := range one.Parts {
		isOperators := trace.RoleOf(part.Versions[0].By) == trace.RoleOperator || slices.Contains(one.Units, part)
		if !isOperators {
			continue
		}
		if !strings.Contains(part.Name, one.Name) && !strings.Contains(part.Namespace, one.Name) {
			return fmt.Sprintf("%s%s is not named after the cluster", start, part.Ref())
		}
		for _, field := range namingFields {
			value, _, _ := unstructured.NestedString(one.resource.Object, "spec", field)
			if value != "" && isNamedAfter(part.Name, value) {
				return fmt.Sprintf("%s%s may be named after spec.%s", start, part.Ref(), field)
			}
		}
	}
	return ""
}
