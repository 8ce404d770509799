package release

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// setPod takes the operator's pod from the template of its workload.
func (r *Release) setPod(m input.Manifest, problems *input.Problems) {
	template := unmarshal[appsv1.Deployment](m, problems).Spec.Template
	containers := template.Spec.Containers
	if len(containers) == 0 {
		problems.Add(m.Place("spec.template.spec"), "the operator's pod has no container")
		return
	}
	c := containers[operatorContainer(template)]
	if len(c.Command) > 0 {
		c.Command, c.Args = c.Command[:1], slices.Concat(c.Command[1:], c.Args)
		word := programOf(slices.Concat(c.Command, c.Args), fileSystem{searchPath: defaultSearchPath}.hasOnHost)
		if !strings.Contains(word, "$") {
			r.command = word
		}
	}
	r.Workload = &m
	r.Pod = corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	r.Pod.Name = m.Name
	r.Pod.Namespace = m.Namespace
	r.Pod.Spec.Containers = []corev1.Container{c}
}

// RunsIn reports whether a workload is that of the release's operator, or of one of its companions.
func (r *Release) RunsIn(kind, name string) bool {
	if r.Workload != nil && r.Workload.GVK.Kind == kind && r.Workload.Name == name {
		return true
	}
	return slices.ContainsFunc(r.Companions, func(c *Release) bool { return c.RunsIn(kind, name) })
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
