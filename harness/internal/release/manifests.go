package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// generatedAccount is the ServiceAccount of an operator whose manifests name none.
const generatedAccount = "rolldrill-operator"

// setManifests sorts the manifests into what is installed, what describes the operator's pod, and what is left out.
func (r *Release) setManifests(manifests []input.Manifest, place string, problems *input.Problems) {
	kinds := input.NewKinds()
	for _, m := range manifests {
		if m.GVK == apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition") {
			kinds.Check(m, problems)
			crd := unmarshal[apiextensionsv1.CustomResourceDefinition](m, problems)
			kinds.Define(crd)
			r.CRDs = append(r.CRDs, crd)
			r.Manifests = append(r.Manifests, m)
		}
	}
	var deployments, webhooks []input.Manifest
	for _, m := range manifests {
		// A custom kind that the release does not define, such as ServiceMonitor, belongs to some other product.
		custom := strings.Contains(m.GVK.Group, ".") && !strings.HasSuffix(m.GVK.Group, ".k8s.io")
		if custom && !kinds.Knows(m.GVK) {
			r.leaveOut(m)
			continue
		}
		kinds.Check(m, problems)
		switch m.GVK.Kind {
		case "CustomResourceDefinition":
			// These have been added above.
		case "Deployment", "StatefulSet":
			deployments = append(deployments, m)
		case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
			webhooks = append(webhooks, m)
		case "Secret":
			r.Secrets = append(r.Secrets, unmarshal[corev1.Secret](m, problems))
			r.Manifests = append(r.Manifests, m)
		case "DaemonSet":
			r.addOtherWorkload(m)
		case "Job", "CronJob", "Pod":
			r.leaveOut(m)
		default:
			r.Manifests = append(r.Manifests, m)
		}
	}
	r.Pod.Name = "operator"
	r.Pod.Spec.Containers = []corev1.Container{{Name: "operator"}}
	if len(deployments) > 0 {
		r.setPodFromDeployment(deployments, problems)
	} else {
		r.setAccountFromRBAC(place, problems)
	}
	// Webhooks go last. Nothing answers them yet, so they would block the release's own objects.
	r.Manifests = append(r.Manifests, webhooks...)
	r.Pod.Namespace = cmp.Or(r.Pod.Namespace, r.namespace, corev1.NamespaceDefault)
	r.Pod.Spec.ServiceAccountName = cmp.Or(r.Pod.Spec.ServiceAccountName, r.Pod.Spec.DeprecatedServiceAccount, "default")
}

func (r *Release) leaveOut(m input.Manifest) {
	r.Notes = append(r.Notes, fmt.Sprintf("release %s: %s %s was not installed", r.Label, m.GVK.Kind, m.Name))
}

// addOtherWorkload takes a workload that is not the operator. Only a chart's are installed, since an upgrade may prune them.
func (r *Release) addOtherWorkload(m input.Manifest) {
	if r.Chart == nil {
		r.leaveOut(m)
	} else {
		r.Manifests = append(r.Manifests, m)
	}
}

func namedLikeOperator(name string) bool {
	return strings.Contains(name, "operator") || strings.Contains(name, "manager") || strings.Contains(name, "controller")
}

// setPodFromDeployment finds the operator among the workloads, and takes its pod from the template.
func (r *Release) setPodFromDeployment(all []input.Manifest, problems *input.Problems) {
	candidates := all
	if len(all) > 1 {
		candidates = slices.DeleteFunc(slices.Clone(all), func(m input.Manifest) bool { return !namedLikeOperator(m.Name) })
	}
	if len(candidates) != 1 {
		problems.Add(all[1].Place(""), fmt.Sprintf("%q and %q could both be the operator; keep one in manifests/", all[0].Name, all[1].Name))
		return
	}
	m := candidates[0]
	for _, other := range all {
		if other != m {
			r.addOtherWorkload(other)
		}
	}
	template := unmarshal[appsv1.Deployment](m, problems).Spec.Template
	containers := template.Spec.Containers
	if len(containers) == 0 {
		problems.Add(m.Place("spec.template.spec"), "the operator's pod has no container")
		return
	}
	i := operatorContainer(template)
	c := containers[i]
	if len(c.Command) > 0 {
		if slices.Contains([]string{"sh", "bash"}, path.Base(c.Command[0])) {
			problems.Add(m.Place(fmt.Sprintf("spec.template.spec.containers[%d].command", i)),
				fmt.Sprintf("command %q: the first word stands for the release's operator, so it cannot be a shell", c.Command))
		}
		r.command = c.Command[0]
		c.Args = slices.Concat(c.Command[1:], c.Args)
	}
	r.Pod = corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	r.Pod.Name = m.Name
	r.Pod.Namespace = m.Namespace
	r.Pod.Spec.Containers = []corev1.Container{c}
}

// operatorContainer returns the index of kubectl's default container, or else of one that is named like an operator, or else 0.
func operatorContainer(template corev1.PodTemplateSpec) int {
	for i, c := range template.Spec.Containers {
		if c.Name == template.Annotations["kubectl.kubernetes.io/default-container"] {
			return i
		}
	}
	for i, c := range template.Spec.Containers {
		if namedLikeOperator(c.Name) {
			return i
		}
	}
	return 0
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
		r.Manifests = append(r.Manifests, input.ParseManifests(r.Label, []byte(bindings.String()), problems)...)
	case 1:
		r.Pod.Namespace = accounts[0].Namespace
		r.Pod.Spec.ServiceAccountName = accounts[0].Name
	default:
		problems.Add(place, fmt.Sprintf("release %s binds roles to both %q and %q; add the Deployment, which says who the operator is",
			r.Label, accounts[0].Name, accounts[1].Name))
	}
}

func unmarshal[T any](m input.Manifest, problems *input.Problems) *T {
	value := new(T)
	if err := json.Unmarshal(m.JSON(), value); err != nil {
		problems.Add(m.Place(""), err.Error())
	}
	return value
}
