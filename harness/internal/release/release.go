// Package release loads an operator release: its program, its manifests and how its Deployment runs it.
package release

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// Release is ready to be installed and run.
type Release struct {
	// Label is a short name for reports, such as the folder's name or the builtin reference.
	Label string
	// Program is the executable, and Name is its argv[0].
	Program, Name string
	// Image has the program's other files, and its defaults.
	Image Image

	// CRDs are also among Manifests, which are all that is to be installed.
	CRDs      []*apiextensionsv1.CustomResourceDefinition
	Manifests []input.Manifest
	// Foreign are the manifests of custom kinds that the release does not define. They are not among Manifests.
	Foreign []input.Manifest
	// Notes say what was left out or made up.
	Notes []string

	// Workload is the operator's Deployment or StatefulSet, or nil. It is not among Manifests.
	Workload *input.Manifest
	// Pod is the operator's. It has one container, whose Command has one word at most; the rest are among its Args.
	Pod corev1.Pod
	// Secrets are also among Manifests.
	Secrets []*corev1.Secret
	// AsksForCertificate says that it leaves a Secret for cert-manager to make.
	AsksForCertificate bool
	// Companions run beside it.
	Companions []*Release

	// Chart is nil unless Helm would install it.
	Chart *Chart
	// Tracked is for a stand-in that plays a chart without Helm. An upgrade deletes those of them that the next one lacks.
	Tracked []input.Manifest
	// Identity are the leading arguments that tell Program which stand-in to be. It is nil for a real operator.
	Identity []string

	// fromChart has the documents that its chart rendered. The companions that were split off it share them.
	fromChart map[*input.Document]bool
	// origin is the reference that it was loaded from, or the absolute path of its folder.
	origin string
	// namespace is that of the objects that name none.
	namespace string
	// command is the word of the container's command that stands for the operator, or "".
	command string
	// withoutOperator says that the command is to be found in the image. Program is then the file that it starts with.
	withoutOperator bool
}

var schemePrefix = regexp.MustCompile(`^([a-z]+):`)

// IsFolder reports whether a reference is a path.
func IsFolder(ref string) bool { return !schemePrefix.MatchString(ref) }

// Same reports whether two releases were loaded from one place.
func (r *Release) Same(other *Release) bool { return r.origin == other.origin }

// isChart reports whether the release is a chart, or a stand-in for one.
func (r *Release) isChart() bool { return r.Chart != nil || r.Tracked != nil }

func (r *Release) definesCRD(name string) bool {
	return slices.ContainsFunc(r.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == name })
}

func (r *Release) sharesKind(other *Release) bool {
	return slices.ContainsFunc(other.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return r.definesCRD(crd.Name) })
}

func (r *Release) setProgram(file string) {
	r.Program = file
	r.Name = file
}

const toolManifests = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: rolldrill-tool},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: ServiceAccount, name: rolldrill-tool, namespace: default}]}`

// Tool returns the release's program as one that is given these arguments, and every right.
func (r *Release) Tool(args []string) *Release {
	tool := &Release{Label: r.Label}
	shareProgram(tool, r)
	tool.Image.Entrypoint, tool.Image.Cmd = nil, nil
	if r.withoutOperator {
		tool.Image.Entrypoint = unexpandedEntrypoint(r).bareProgram()
	}
	var none input.Problems
	tool.setManifests(input.ParseManifests("tool", []byte(toolManifests), &none), "", &none)
	if r.Identity != nil {
		args = slices.Concat(r.Identity, []string{"--"}, args)
	}
	tool.Pod.Spec.Containers[0].Args = args
	return tool
}
