package release

import (
	"cmp"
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

const madeUpAccount = "rolldrill-operator"

// adopt sorts the manifests into what is installed, what describes the operator's pod, and what is left out.
func (r *Release) adopt(manifests []input.Manifest, place string, problems *input.Problems) {
	kinds := input.NewKinds()
	for _, m := range manifests {
		if m.GVK == apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition") {
			kinds.Check(m, problems)
			crd := unmarshal[apiextensionsv1.CustomResourceDefinition](m, problems)
			kinds.Define(crd)
			r.CRDs, r.Manifests = append(r.CRDs, crd), append(r.Manifests, m)
		}
	}
	var deployments, webhooks []input.Manifest
	for _, m := range manifests {
		// A dot marks the group of a custom kind, such as a ServiceMonitor, that some other product would define.
		if foreign := strings.Contains(m.GVK.Group, ".") && !strings.HasSuffix(m.GVK.Group, ".k8s.io"); foreign && !kinds.Knows(m.GVK) {
			r.leaveOut(m)
			continue
		}
		kinds.Check(m, problems)
		switch m.GVK.Kind {
		case "CustomResourceDefinition":
		case "Deployment", "StatefulSet":
			deployments = append(deployments, m)
		case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
			webhooks = append(webhooks, m)
		case "Secret":
			r.Secrets, r.Manifests = append(r.Secrets, unmarshal[corev1.Secret](m, problems)), append(r.Manifests, m)
		case "DaemonSet":
			r.dataPlane(m)
		case "Job", "CronJob", "Pod":
			r.leaveOut(m)
		default:
			r.Manifests = append(r.Manifests, m)
		}
	}
	r.Pod.Name, r.Pod.Spec.Containers = "operator", []corev1.Container{{Name: "operator"}}
	if len(deployments) > 0 {
		r.adoptDeployment(deployments, problems)
	} else {
		r.findAccount(place, problems)
	}
	// They go last, or they would stand in the way of the release's own objects.
	r.Manifests = append(r.Manifests, webhooks...)
	r.Pod.Namespace = cmp.Or(r.Pod.Namespace, r.namespace, corev1.NamespaceDefault)
	r.Pod.Spec.ServiceAccountName = cmp.Or(r.Pod.Spec.ServiceAccountName, r.Pod.Spec.DeprecatedServiceAccount, "default")
}

func (r *Release) leaveOut(m input.Manifest) {
	r.Notes = append(r.Notes, fmt.Sprintf("release %s: %s %s was not installed", r.Label, m.GVK.Kind, m.Name))
}

// dataPlane installs a chart's other workloads, since an upgrade may prune them.
func (r *Release) dataPlane(m input.Manifest) {
	if r.Chart == nil {
		r.leaveOut(m)
	} else {
		r.Manifests = append(r.Manifests, m)
	}
}

func namedLikeOperator(name string) bool {
	return strings.Contains(name, "operator") || strings.Contains(name, "manager") || strings.Contains(name, "controller")
}

func (r *Release) adoptDeployment(all []input.Manifest, problems *input.Problems) {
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
			r.dataPlane(other)
		}
	}
	template := unmarshal[appsv1.Deployment](m, problems).Spec.Template
	containers := template.Spec.Containers
	if len(containers) == 0 {
		problems.Add(m.Place("spec.template.spec"), "the operator's pod has no container")
		return
	}
	i := slices.IndexFunc(containers, func(c corev1.Container) bool {
		return c.Name == template.Annotations["kubectl.kubernetes.io/default-container"]
	})
	if i < 0 {
		i = max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return namedLikeOperator(c.Name) }))
	}
	c := containers[i]
	if len(c.Command) > 0 {
		if slices.Contains([]string{"sh", "bash"}, path.Base(c.Command[0])) {
			problems.Add(m.Place(fmt.Sprintf("spec.template.spec.containers[%d].command", i)),
				fmt.Sprintf("command %q: the first word stands for the release's operator, so it cannot be a shell", c.Command))
		}
		r.command, c.Args = c.Command[0], slices.Concat(c.Command[1:], c.Args)
	}
	r.Pod = corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	r.Pod.Name, r.Pod.Namespace, r.Pod.Spec.Containers = m.Name, m.Namespace, []corev1.Container{c}
}

// findAccount picks the identity of an operator that has no Deployment: the one that its bindings
// name or, if there are none, one that is given every role.
func (r *Release) findAccount(place string, problems *input.Problems) {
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
				m.GVK.Kind, m.Name, m.Namespace, madeUpAccount)
		}
	}
	switch len(accounts) {
	case 0:
		if bindings.Len() == 0 {
			r.Notes = append(r.Notes, fmt.Sprintf("release %s has no RBAC, so its operator may do nothing", r.Label))
		}
		r.Pod.Spec.ServiceAccountName = madeUpAccount
		r.Manifests = append(r.Manifests, input.ParseManifests(r.Label, []byte(bindings.String()), problems)...)
	case 1:
		r.Pod.Namespace, r.Pod.Spec.ServiceAccountName = accounts[0].Namespace, accounts[0].Name
	default:
		problems.Add(place, fmt.Sprintf("release %s binds roles to both %q and %q; add the Deployment, which says who the operator is",
			r.Label, accounts[0].Name, accounts[1].Name))
	}
}
