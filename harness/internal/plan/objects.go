package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/dump"
	"github.com/rolldrill/rolldrill/harness/internal/freetext"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// These describe a well-formed name, for the message about one that is not.
const (
	wantCluster = "a cluster, as namespace/name"
	wantPod     = "a pod, as in {unready: namespace/name}"
)

func (p *stepPlanner) apply(file string, copies int, at string) drill.Action {
	manifests := p.origin.readManifests(p.budget, file, p.report.place(at), &p.report.problems)
	dump.MarkHalfDone(manifests)
	earlier := len(p.report.problems)
	for _, m := range manifests {
		checked := m
		if p.origin.Dump != nil {
			// A check cuts out what is wrong. A dump stays in memory, and its next check must find the same mistakes.
			checked.Document = m.Clone()
		}
		p.catalog.checkManifest(checked)
		m.Pack()

		var crd apiextensionsv1.CustomResourceDefinition
		if m.GVK.Kind == "CustomResourceDefinition" && json.Unmarshal(m.JSON(), &crd) == nil {
			p.catalog.kinds.Define(&crd)
		}
	}
	if slices.ContainsFunc(p.report.problems[earlier:], freetext.Placeholder.MatchString) {
		p.report.add(at, "import has replaced a value that the schema needs; import again with --from and --to, or with --keep-value and the name of the field")
	}
	for i, m := range manifests {
		if !isClusterScoped(m, p.catalog.releases) {
			continue
		}
		// The server ignores a namespace that such a resource states, so later steps must too.
		manifests[i].Namespace = ""
		if copies > 0 {
			p.report.add(at, fmt.Sprintf("copies: %s %s is cluster-scoped, so it cannot be copied to other namespaces", m.GVK.Kind, m.Name))
		}
	}
	if copies > 0 {
		manifests = copyToNamespaces(manifests, min(copies, maxCopies))
	}
	p.manifests = append(p.manifests, manifests...)
	return drill.Apply(manifests)
}

// isClusterScoped reports whether one of the releases defines a manifest's kind as having no namespace.
func isClusterScoped(m input.Manifest, releases map[string]*release.Release) bool {
	defines := func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Spec.Group == m.GVK.Group && crd.Spec.Names.Kind == m.GVK.Kind && crd.Spec.Scope == apiextensionsv1.ClusterScoped
	}
	for _, r := range releases {
		if r != nil && slices.ContainsFunc(r.CRDs, defines) {
			return true
		}
	}
	return false
}

// copyToNamespaces returns that many copies of the manifests, in namespaces such as default-1 and default-2.
func copyToNamespaces(manifests []input.Manifest, copies int) []input.Manifest {
	var all []input.Manifest
	for n := 1; n <= copies; n++ {
		for _, m := range manifests {
			m.Namespace = fmt.Sprintf("%s-%d", cmp.Or(m.Namespace, corev1.NamespaceDefault), n)
			all = append(all, m)
		}
	}
	return all
}

func (p *stepPlanner) patch(patch Patch, at string) drill.Action {
	ref := p.existingObject(patch.Object, at+".object")
	merge := input.ParseOne(at, patch.Merge, &input.Problems{})
	if merge == nil || !json.Valid(patch.Merge) {
		p.report.add(at+".merge", "merge: want a mapping, such as {spec: {replicas: 4}}")
		return nil
	}
	schema := p.catalog.kinds.Custom(ref.Kind)
	if schema == nil {
		return drill.Patch(ref, patch.Merge)
	}
	if inFile := findInFile(p.origin.Document, at+".merge", patch.Merge); inFile != nil {
		merge = inFile
	}
	merge = merge.Clone()
	merge.CheckPatch(schema, &p.report.problems)
	return drill.Patch(ref, merge.JSON())
}

// findInFile returns a merge patch as it stands in the scenario's file, where it has true line numbers.
// It returns nil if there is no file, or if Go code has changed the patch since it was loaded.
func findInFile(scenario *input.Document, at string, merge json.RawMessage) *input.Document {
	if scenario == nil {
		return nil
	}
	node := scenario.Find(at)
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	inFile := &input.Document{File: scenario.File, Root: node}
	if !bytes.Equal(inFile.JSON(), merge) {
		return nil
	}
	return inFile
}

// existingObject reads a reference to an object that must exist by this step. That is checked only for the
// profile's first kind, which users create. The operator may create objects of any other kind.
func (p *stepPlanner) existingObject(text, at string) drill.Ref {
	ref, ok := p.catalog.parseRef(text, at)
	if !ok || !p.knowsAllClusters() {
		return ref
	}
	if len(p.profile.Resources) == 0 || p.profile.Resources[0] != ref.Kind {
		return ref
	}
	var applied []string
	for _, m := range p.manifests {
		applied = append(applied, m.GVK.Kind+"/"+qualify(m.Namespace, m.Name))
	}
	p.requireApplied("object", ref.Kind+"/"+qualify(ref.Namespace, ref.Name), applied, at)
	return ref
}

// pausableCluster reads Kind/namespace/name, Kind/name, or the name of a cluster of any of the profile's kinds.
func (p *stepPlanner) pausableCluster(text, at string) drill.Ref {
	if p.profile != nil && p.profile.Pause == nil {
		p.report.add(at, "the profile does not say how to pause")
	}
	first, _, _ := strings.Cut(text, "/")
	startsWithKind := p.profile != nil && slices.Contains(p.profile.Resources, first)
	if startsWithKind || strings.Count(text, "/") == 2 {
		return p.existingObject(text, at)
	}
	cluster := p.namespacedName(text, at, wantCluster)
	if p.knowsAllClusters() {
		var applied []string
		for _, m := range p.manifests {
			if slices.Contains(p.profile.Resources, m.GVK.Kind) {
				applied = append(applied, qualify(m.Namespace, m.Name))
			}
		}
		p.requireApplied("cluster", cluster, applied, at)
	}
	namespace, name, _ := strings.Cut(cluster, "/")
	return drill.Ref{Namespace: namespace, Name: name}
}

func (p *stepPlanner) requireApplied(what, name string, applied []string, at string) {
	if !slices.Contains(applied, name) {
		p.report.add(at, "no earlier step applies it: "+input.Unknown(what, name, applied))
	}
}

// knowsAllClusters reports whether the manifests so far show every cluster that will exist.
// They do not once a Go function or a tool has run, since either may create anything.
func (p *stepPlanner) knowsAllClusters() bool {
	return p.profile != nil && !p.includes("do") && !p.includes("exec")
}

// namespacedName reads namespace/name or, for the default namespace, name. It returns the long form.
func (p *stepPlanner) namespacedName(text, at, want string) string {
	parts := strings.Split(text, "/")
	if len(parts) > 2 || slices.Contains(parts, "") {
		p.report.add(at, fmt.Sprintf("%q: want %s", text, want))
		return text
	}
	if len(parts) == 1 {
		return qualify("", text)
	}
	return text
}

// qualify returns namespace/name. An empty namespace is the default one.
func qualify(namespace, name string) string {
	return cmp.Or(namespace, corev1.NamespaceDefault) + "/" + name
}
