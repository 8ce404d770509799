package release

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// noProgram is the program of a workload that is not to run.
const noProgram = "none"

// splitOff makes a companion of each workload that must run, and gives it the manifests that are its own.
// The companions have no program yet.
func (r *Release) splitOff(operator *workload, others []*workload, problems *input.Problems) {
	all := r.Manifests
	owners := map[*workload][]input.Manifest{}
	for _, m := range all {
		owner := ownerOf(m, operator, others)
		owners[owner] = append(owners[owner], m)
	}
	r.setObjects(owners[operator], problems)
	for _, w := range others {
		c := &Release{Label: r.Label + " " + w.Name, fromChart: r.fromChart}
		c.setPod(w.Manifest, problems)
		c.setPodDefaults(r.Pod.Namespace, problems)
		c.setObjects(slices.Concat(w.rights.copies("-for-"+w.Name), owners[w]), problems)
		r.Companions = append(r.Companions, c)
	}
}

// ownerOf returns the workload that a manifest is installed with. What is shared, or nobody's, is the operator's.
func ownerOf(m input.Manifest, operator *workload, others []*workload) *workload {
	all := append([]*workload{operator}, others...)
	if i := slices.IndexFunc(all, func(w *workload) bool { return w.uses(m) }); i >= 0 {
		return all[i]
	}
	if !isCRD(m) || clientConfigs(m) != nil {
		return operator
	}
	// Of those that write in a CRD's group, the one that writes in the fewest others is its controller.
	writers := slices.DeleteFunc(all, func(w *workload) bool { return !slices.Contains(w.groups, m.Text("spec.group")) })
	if len(writers) == 0 {
		return operator
	}
	return slices.MinFunc(writers, func(a, b *workload) int { return cmp.Compare(len(a.groups), len(b.groups)) })
}

// supplyPrograms gives the companions that were split off the programs that the user named, or else the operator's
// files if they have its image. The others wait for AddCompanions.
func (l Loader) supplyPrograms(r *Release, place string) {
	for _, c := range r.lackingPrograms() {
		c.origin = r.origin + "#" + c.Pod.Name
		named := l.choice.programs[c.Pod.Name]
		sameImage := c.image() == r.image()
		var err error
		switch {
		case named == noProgram:
			l.leaveIdle(r, c, "its program is "+noProgram)
		case named != "":
			err = l.setNamedProgram(c, named)
		case sameImage && c.command == r.command:
			shareProgram(c, r)
		case sameImage && r.Image.Root != "":
			// Its command is another of the image's files.
			shareProgram(c, r)
			c.withoutOperator = true
			err = checkCommand(c)
		}
		if err != nil {
			l.Problems.Add(place, fmt.Sprintf("release %s: the program of %s: %v", r.Label, c.Pod.Name, err))
		}
	}
}

// lackingPrograms returns the companions that were split off and have no program yet.
func (r *Release) lackingPrograms() []*Release {
	return slices.DeleteFunc(slices.Clone(r.Companions), func(c *Release) bool { return c.Program != "" })
}

func (r *Release) image() string { return r.Pod.Spec.Containers[0].Image }

// setNamedProgram takes an executable, a folder that is laid out as a release's, or image:REF.
func (l Loader) setNamedProgram(c *Release, ref string) error {
	if image, isImage := strings.CutPrefix(ref, "image:"); isImage {
		return l.useImage(c, image, "")
	}
	if !IsFolder(ref) {
		return fmt.Errorf("want a file, a folder, image:REF or %s, got %q", noProgram, ref)
	}
	file := absolute(ref)
	// Even if it is missing, the companion is then not taken for one whose image is wanted.
	c.setProgram(file)
	if _, err := os.Stat(file); err != nil {
		return err
	}
	return l.useFileOrFolder(c, file)
}

// leaveIdle takes back a companion that was split off and will not run. Its kinds stay. Its webhooks go, since
// nothing would answer them.
func (l Loader) leaveIdle(r, c *Release, reason string) {
	r.Companions = slices.DeleteFunc(r.Companions, func(other *Release) bool { return other == c })
	r.Notes = append(r.Notes, fmt.Sprintf("release %s: %s does not run: %s", r.Label, c.Pod.Name, reason))
	var kept []input.Manifest
	for _, m := range c.Manifests {
		switch {
		case m.GVK.Group == rbacv1.GroupName:
			// These are copies.
		case IsWebhookConfiguration(m):
			r.leaveOut(m)
		case clientConfigs(m) != nil:
			kept = append(kept, withoutConversion(m))
			r.Notes = append(r.Notes, fmt.Sprintf("release %s: %s is served only in its storage version, as nothing converts it", r.Label, m.Name))
		default:
			kept = append(kept, m)
		}
	}
	r.setObjects(slices.Concat(kept, r.Manifests), l.Problems)
}

// withoutConversion returns a CRD that serves only its storage version. The others would show unconverted objects.
func withoutConversion(crd input.Manifest) input.Manifest {
	crd.Document = crd.Clone()
	crd.Remove("spec", "conversion")
	for i, version := range unmarshal[apiextensionsv1.CustomResourceDefinition](crd, &input.Problems{}).Spec.Versions {
		if served := crd.Find(fmt.Sprintf("spec.versions[%d].served", i)); served != nil {
			served.Value = strconv.FormatBool(version.Storage)
		}
	}
	return crd
}

// AddCompanions completes a release's companions, and must be called before it runs. refs are a profile's defaults.
// It leaves out one that is the release itself, and one whose place is taken by a companion that the release already has.
func (l Loader) AddCompanions(r *Release, refs []string, place string) {
	if r.Chart != nil {
		r.Chart.profileCompanions = refs
	}
	var defaults []*Release
	for _, ref := range refs {
		if c := l.Load(ref, place); c != nil && !c.Same(r) {
			defaults = append(defaults, c)
		}
	}
	for _, c := range r.lackingPrograms() {
		l.fetchProgram(r, c, defaults)
	}
	own := slices.Clone(r.Companions)
	for _, c := range defaults {
		replaced := slices.ContainsFunc(own, func(other *Release) bool { return other.Same(c) || other.sharesKind(c) })
		if replaced {
			continue
		}
		// Where both have a CRD, the release's own is the one that is installed.
		c.Manifests = slices.DeleteFunc(c.Manifests, func(m input.Manifest) bool { return r.definesCRD(m.Name) })
		r.Companions = append(r.Companions, c)
	}
}

// fetchProgram gives a companion that was split off the program in its image. A companion for the same kinds takes its
// place if the user gave one, and so does a default if the image cannot be had.
func (l Loader) fetchProgram(r, c *Release, defaults []*Release) {
	given := slices.IndexFunc(r.Companions, func(other *Release) bool { return other != c && other.sharesKind(c) })
	if given >= 0 {
		l.leaveIdle(r, c, r.Companions[given].Label+" takes its place")
		return
	}
	err := l.useImage(c, c.image(), "")
	if err == nil {
		return
	}
	if i := slices.IndexFunc(defaults, c.sharesKind); i >= 0 && l.Context.Err() == nil {
		l.Progress(fmt.Sprintf("%s: %v", c.image(), err))
		l.leaveIdle(r, c, fmt.Sprintf("its image %s cannot be had, so %s takes its place", c.image(), defaults[i].Label))
		return
	}
	l.Problems.Add(fmt.Sprintf("release %q", r.origin), fmt.Sprintf("%[1]s serves a webhook or may write what is judged, so it must run beside the operator, "+
		"but its image %[2]q cannot be had: %[3]v\n"+
		"Give its program, as in ?program=%[1]s=./file or, in release.yaml, programs: {%[1]s: ./file}. With %[4]s for the file, it does not run.",
		c.Pod.Name, c.image(), err, noProgram))
}
