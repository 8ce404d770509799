package harness

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/clusters/attach"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/plane"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

func (o Options) realNodes() bool { return o.Kubeconfig != "" || o.Cluster != nil }

// checkBackend refuses, by name, all that the chosen backend cannot play.
func (p *plan) checkBackend(options Options) {
	refuse := func(wrong bool, problem string) {
		if wrong {
			p.problems = append(p.problems, problem)
		}
	}
	refuse(options.FEPods && (!options.realNodes() || options.FE != nil), "FEs in pods need a cluster with real nodes, and no FE container")
	if !options.realNodes() {
		if err := options.binaries().Validate(); err != nil {
			p.problems = append(p.problems, err.Error())
		}
		return
	}
	if options.Kubeconfig != "" {
		_, err := attach.Load(options.Kubeconfig)
		refuse(err != nil, fmt.Sprint(err))
		refuse(options.Cluster != nil, "give either a kubeconfig or a cluster to boot")
		refuse(options.Kubernetes != "", fmt.Sprintf("Kubernetes %s: an attached cluster has the version that it has", options.Kubernetes))
	}
	for section, steps := range map[string][]Step{"setup": p.Setup, "steps": p.Steps} {
		for i, step := range steps {
			if step.Fault != nil && step.Fault.NeedsNodes() {
				p.complain(fmt.Sprintf("%s[%d].fault", section, i), fmt.Sprintf("real nodes cannot play the fault %s", step.Fault))
			}
		}
	}
	for name, r := range p.started() {
		if r.HasWebhooks() {
			p.complain("releases."+name, fmt.Sprintf("real nodes cannot play %s: their API server cannot reach its webhooks", r.Label))
		}
		if slices.ContainsFunc(r.CRDs, kubelet.PlaysDaemonFor) {
			p.complain("releases."+name, fmt.Sprintf("real nodes cannot play %s: its in-place updates need kruise-daemon", r.Label))
		}
	}
	slices.Sort(p.problems)
}

// started yields each release that a step starts or installs, and its companions, with the name that it is bound to.
func (p *plan) started() iter.Seq2[string, *release.Release] {
	return func(yield func(string, *release.Release) bool) {
		for name, r := range p.releases {
			if r == nil || !slices.ContainsFunc(p.steps, func(s drill.Step) bool { return s.Target == name }) {
				continue
			}
			for _, each := range append([]*release.Release{r}, r.Companions...) {
				if !yield(name, each) {
					return
				}
			}
		}
	}
}

// claims lists what the run will make, and a cluster must therefore not have.
func (p *plan) claims() (a plane.Attach) {
	manifests := slices.Clone(p.manifests)
	for _, r := range p.started() {
		manifests, a.Namespaces = append(manifests, r.Manifests...), append(a.Namespaces, r.Pod.Namespace)
	}
	for _, m := range manifests {
		switch m.GVK.Kind {
		case "CustomResourceDefinition":
			a.CRDs = append(a.CRDs, m.Name)
		case "Namespace":
			a.Namespaces = append(a.Namespaces, m.Name)
		default:
			a.Namespaces = append(a.Namespaces, m.Namespace)
		}
	}
	a.Namespaces = slices.DeleteFunc(a.Namespaces, func(name string) bool { return cmp.Or(name, corev1.NamespaceDefault) == corev1.NamespaceDefault })
	return a
}
