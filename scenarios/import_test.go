//go:build live || real

package scenarios_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// plantedCredential matches those of testdata/planted.yaml. One of them is there in base 64.
var plantedCredential = regexp.MustCompile(`Zq\w+Qz|WnFkYXRhUXo`)

// generatedSuffix matches the end of a name that the API server has made up.
var generatedSuffix = regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2-9]{5}$`)

func TestPlantedCredentialsAreWrittenNowhere(t *testing.T) {
	t.Parallel()
	fleet := harness.Fleet{Paths: []string{"testdata/planted.yaml"}, From: "builtin:starrocks@1", To: "builtin:starrocks@2+new-prestop"}
	fleet.Paths = []string{dumpOf(t, fleet)}
	compareWithImport(t, fleet)
}

// compareWithImport plays a fleet, and the folder that import makes of it. It checks that the two agree, and that no file has a planted credential.
func compareWithImport(t *testing.T, fleet harness.Fleet) {
	g, out := NewWithT(t), t.ArtifactDir()
	s, err := fleet.Scenario(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	// It is saved before it is played, so the folder is made without the help of the CRDs.
	g.Expect(s.Save(filepath.Join(out, "folder", "scenario.yaml"))).To(Succeed())
	original, err := harness.Run(t.Context(), s, harness.Options{Dir: filepath.Join(out, "original")})
	g.Expect(original, err).To(HaveField("Doubts", BeEmpty()), original.String)

	saved, err := harness.Load(filepath.Join(out, "folder", "scenario.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	imported, err := harness.Run(t.Context(), saved, harness.Options{})
	g.Expect(imported, err).To(HaveField("Doubts", BeEmpty()), imported.String)
	g.Expect(verdictAndCauses(imported)).To(Equal(verdictAndCauses(original)), imported.String)

	g.Expect(reports.New([]result.Run{original}).Write(out)).To(Succeed())
	g.Expect(filepath.WalkDir(out, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(file)
		g.Expect(plantedCredential.FindAllString(string(text), 5)).To(BeEmpty(), file)
		return err
	})).To(Succeed())
}

// verdictAndCauses lists the verdicts of a run, its findings, and its restarts with the fields that changed.
func verdictAndCauses(run result.Run) []string {
	lines := []string{fmt.Sprint(run.Verdict, " ", run.Advice)}
	for _, invariant := range run.Invariants {
		lines = append(lines, fmt.Sprint(invariant.Name, " ", invariant.Verdict))
	}
	for _, finding := range run.Findings {
		lines = append(lines, fmt.Sprint(finding.Severity, " ", finding.Kind, " ", generatedSuffix.ReplaceAllString(finding.Object, "")))
	}
	for _, restart := range run.Restarts {
		lines = append(lines, fmt.Sprint(restart.Component, " ", restart.Causes))
	}
	slices.Sort(lines)
	return lines
}

// dumpOf has the old operator make a fleet's clusters, and returns a file with what kubectl would then print.
func dumpOf(t *testing.T, fleet harness.Fleet) string {
	g, file := NewWithT(t), filepath.Join(t.TempDir(), "dump.json")
	s, err := fleet.Scenario(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	s.Steps = []harness.Step{{Do: func(ctx context.Context, c client.Client) error {
		objects, err := listAll(ctx, c)
		if err != nil {
			return err
		}
		text, err := json.Marshal(objects)
		if err != nil {
			return err
		}
		return os.WriteFile(file, text, 0o644)
	}}}
	run, err := harness.Run(t.Context(), s, harness.Options{})
	g.Expect(run.Doubts, err).To(BeEmpty(), run.String)
	return file
}

// listAll returns the custom resources, and the objects of the kinds that users put into a dump.
func listAll(ctx context.Context, c client.Client) ([]*unstructured.Unstructured, error) {
	list := func(kind schema.GroupVersionKind) ([]unstructured.Unstructured, error) {
		var found unstructured.UnstructuredList
		found.SetGroupVersionKind(kind)
		err := c.List(ctx, &found)
		return found.Items, err
	}
	crds, err := list(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	if err != nil {
		return nil, err
	}
	kinds := []schema.GroupVersionKind{{Group: "apps", Version: "v1", Kind: "StatefulSet"}, {Group: "apps", Version: "v1", Kind: "Deployment"}}
	for _, kind := range []string{"Pod", "Service", "ConfigMap", "Secret", "PersistentVolumeClaim"} {
		kinds = append(kinds, schema.GroupVersionKind{Version: "v1", Kind: kind})
	}
	for _, crd := range crds {
		group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		stored, _, _ := unstructured.NestedStringSlice(crd.Object, "status", "storedVersions")
		kinds = append(kinds, schema.GroupVersionKind{Group: group, Version: stored[0], Kind: kind})
	}
	var objects []*unstructured.Unstructured
	for _, kind := range kinds {
		items, err := list(kind)
		if err != nil {
			return nil, err
		}
		for i := range items {
			objects = append(objects, &items[i])
		}
	}
	return objects, nil
}
