package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// generatedAccount is the ServiceAccount of an operator whose manifests name none.
const generatedAccount = "rolldrill-operator"

// setManifests is arrange for manifests of rolldrill's own, of which the user says nothing.
func (r *Release) setManifests(manifests []input.Manifest, place string, problems *input.Problems) {
	r.arrange(manifests, choice{}, place, problems)
}

// arrange sorts the manifests into what is installed, what describes the operator's pod and its companions, and what is left out.
func (r *Release) arrange(manifests []input.Manifest, c choice, place string, problems *input.Problems) {
	kinds := input.NewKinds()
	// Helm and the API server judge a chart's objects. The check still cuts out what could not be applied.
	mistakes := problems
	if r.Chart != nil {
		mistakes = &input.Problems{}
	}
	for _, m := range ofKind(manifests, "CustomResourceDefinition") {
		kinds.Check(m, mistakes)
		kinds.Define(unmarshal[apiextensionsv1.CustomResourceDefinition](m, problems))
	}
	var workloads, objects []input.Manifest
	for _, m := range manifests {
		// A custom kind that the release does not define, such as ServiceMonitor, belongs to some other product.
		foreign := input.IsCustomGroup(m.GVK.Group) && !kinds.Knows(m.GVK)
		if foreign {
			r.Foreign = append(r.Foreign, m)
			r.AsksForCertificate = r.AsksForCertificate || (m.GVK.Group == "cert-manager.io" && m.GVK.Kind == "Certificate")
		}
		// Helm installs those all the same.
		if foreign && r.Chart != nil {
			continue
		}
		// The API server could not reach what an APIService names, and that would stall its discovery.
		if foreign || m.GVK.Group == input.AggregationGroup {
			r.leaveOut(m)
			continue
		}
		if !isCRD(m) {
			kinds.Check(m, mistakes)
		}
		switch {
		case isKind(m, "Deployment", "StatefulSet"):
			workloads = append(workloads, m)
		case isKind(m, "Job", "CronJob", "Pod", "DaemonSet") && !r.isChart():
			r.leaveOut(m)
		default:
			objects = append(objects, m)
		}
	}
	r.setObjects(objects, problems)
	r.Pod.Name = "operator"
	r.Pod.Spec.Containers = []corev1.Container{{Name: "operator"}}
	if err := c.check(workloads); err != nil {
		problems.Add(place, fmt.Sprintf("release %s: %v", r.Label, err))
	}
	switch len(workloads) {
	case 0:
		r.setAccountFromRBAC(place, problems)
	case 1:
		r.setPod(workloads[0], problems)
	default:
		r.setPods(workloads, c, problems)
	}
	r.setPodDefaults(r.namespace, problems)
}

// setObjects sets what is to be installed. CRDs go first. Webhooks go last: nothing answers them yet, so they would
// block the release's own objects.
func (r *Release) setObjects(manifests []input.Manifest, problems *input.Problems) {
	var crds, others, webhooks []input.Manifest
	r.CRDs, r.Secrets = nil, nil
	for _, m := range manifests {
		switch {
		case isCRD(m):
			crds = append(crds, m)
			r.CRDs = append(r.CRDs, unmarshal[apiextensionsv1.CustomResourceDefinition](m, problems))
		case IsWebhookConfiguration(m):
			webhooks = append(webhooks, m)
		case isKind(m, "Secret"):
			others = append(others, m)
			r.Secrets = append(r.Secrets, unmarshal[corev1.Secret](m, problems))
		default:
			others = append(others, m)
		}
	}
	r.Manifests = slices.Concat(crds, others, webhooks)
}

// setPodDefaults completes the operator's pod. A chart that was rendered for a namespace often names it only in its bindings.
func (r *Release) setPodDefaults(namespace string, problems *input.Problems) {
	r.Pod.Spec.ServiceAccountName = cmp.Or(r.Pod.Spec.ServiceAccountName, r.Pod.Spec.DeprecatedServiceAccount, "default")
	bound := boundNamespace(r.Pod.Spec.ServiceAccountName, r.Manifests, problems)
	r.Pod.Namespace = cmp.Or(r.Pod.Namespace, namespace, bound, corev1.NamespaceDefault)
}

func (r *Release) leaveOut(m input.Manifest) {
	r.Notes = append(r.Notes, fmt.Sprintf("release %s: %s %s was not installed", r.Label, m.GVK.Kind, m.Name))
}

// setPods finds the operator among several workloads. Each of the others becomes a companion, or stays inert.
func (r *Release) setPods(manifests []input.Manifest, c choice, problems *input.Problems) {
	var all, companions []*workload
	for _, m := range manifests {
		all = append(all, newWorkload(m, r.Manifests, r.CRDs, problems))
	}
	operator, err := c.operator(all)
	if err != nil {
		problems.Add(manifests[1].Place(""), err.Error())
		return
	}
	r.setPod(operator.Manifest, problems)
	r.setPodDefaults(r.namespace, problems)
	for _, w := range all {
		switch {
		case w == operator:
		case c.programs[w.Name] != "" || w.mustRun(operator, r.Manifests):
			companions = append(companions, w)
		default:
			r.addInert(w.Manifest)
		}
	}
	r.splitOff(operator, companions, problems)
}

// addInert takes a workload whose program does not run. Only a chart's is installed, since an upgrade may prune it.
// A StatefulSet may hold data, so its pods are judged. A Deployment gets none: like the operator's, they roll with every release.
func (r *Release) addInert(m input.Manifest) {
	if !r.isChart() {
		r.leaveOut(m)
		return
	}
	if isKind(m, "Deployment") && m.Find("spec") != nil {
		m.Document = m.Clone()
		m.Remove("spec", "replicas")
		spec := m.Find("spec")
		spec.Content = append(spec.Content, input.Text("replicas"), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: "0"})
		r.Notes = append(r.Notes, fmt.Sprintf("release %s: Deployment %s was installed without pods", r.Label, m.Name))
	}
	r.Manifests = append(r.Manifests, m)
}

// setAccountFromRBAC picks the identity of an operator that has no Deployment: the one that its bindings
// name or, if there are none, one that is given every role.
func (r *Release) setAccountFromRBAC(place string, problems *input.Problems) {
	var accounts []rbacv1.Subject
	var bindings strings.Builder
	for _, m := range r.Manifests {
		switch m.GVK.Kind {
		case "ClusterRoleBinding", "RoleBinding":
			for _, s := range unmarshal[rbacv1.RoleBinding](m, problems).Subjects {
				account := rbacv1.Subject{Name: s.Name, Namespace: cmp.Or(s.Namespace, m.Namespace)}
				if s.Kind == rbacv1.ServiceAccountKind && !slices.Contains(accounts, account) {
					accounts = append(accounts, account)
				}
			}
		case "ClusterRole", "Role":
			fmt.Fprintf(&bindings, "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: %[1]sBinding, metadata: {name: %[2]q, namespace: %[3]q},"+
				" roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %[1]s, name: %[2]q}, subjects: [{kind: ServiceAccount, name: %[4]s, namespace: default}]}\n",
				m.GVK.Kind, m.Name, m.Namespace, generatedAccount)
		}
	}
	switch len(accounts) {
	case 0:
		if bindings.Len() == 0 {
			r.Notes = append(r.Notes, fmt.Sprintf("release %s has no RBAC, so its operator may do nothing", r.Label))
		}
		r.Pod.Spec.ServiceAccountName = generatedAccount
		r.setObjects(slices.Concat(r.Manifests, input.ParseManifests(r.Label, []byte(bindings.String()), problems)), problems)
	case 1:
		r.Pod.Namespace = accounts[0].Namespace
		r.Pod.Spec.ServiceAccountName = accounts[0].Name
	default:
		problems.Add(place, fmt.Sprintf("release %s binds roles to both %q and %q; add the Deployment, which says who the operator is",
			r.Label, accounts[0].Name, accounts[1].Name))
	}
}

// isKind reports whether a manifest is of one of these built-in kinds, and not of a custom one with the same name.
func isKind(m input.Manifest, kinds ...string) bool {
	return slices.Contains(kinds, m.GVK.Kind) && !input.IsCustomGroup(m.GVK.Group)
}

func isCRD(m input.Manifest) bool { return isKind(m, "CustomResourceDefinition") }

func ofKind(manifests []input.Manifest, kinds ...string) []input.Manifest {
	return slices.DeleteFunc(slices.Clone(manifests), func(m input.Manifest) bool { return !isKind(m, kinds...) })
}

func unmarshal[T any](m input.Manifest, problems *input.Problems) *T {
	value := new(T)
	if err := json.Unmarshal(m.JSON(), value); err != nil {
		problems.Add(m.Place(""), err.Error())
	}
	return value
}
