package release

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

func needHelm(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH; .ci/run installs it")
	}
}

func TestTheCRDFolderIsToldFromTheTemplates(t *testing.T) {
	g := NewWithT(t)
	var text string
	for _, file := range []string{"db/crds/a.yaml", "db/charts/sub/crds/b.yaml", "crds/c.yaml", "db/templates/crds/d.yaml", "db/charts/crds/templates/e.yaml"} {
		text += "---\n" + SourceComment + file + "\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + file[len(file)-6:len(file)-5] + "}}\n"
	}
	crds, templates := splitCRDFolder("Pulled: registry/db:1.0.0\n" + text)
	var problems input.Problems
	g.Expect(names(input.ParseManifests("crds", []byte(crds), &problems))).To(HaveExactElements("a", "b", "c"))
	g.Expect(names(input.ParseManifests("templates", []byte(templates), &problems))).To(HaveExactElements("d", "e"))
	g.Expect(problems).To(BeEmpty())
}

func TestAChartIsLoadedAgainAsHelmRenderedIt(t *testing.T) {
	needHelm(t)
	g := NewWithT(t)
	chart := files{
		"Chart.yaml": "{apiVersion: v2, name: db, version: 1.2.3}", "crds/db.yaml": crd("DB", "example.com", ""),
		"templates/all.yaml": app("db-operator", "db", "db:offline") + `
{{ if .Capabilities.APIVersions.Has "example.com/v1/DB" }}
---
{apiVersion: example.com/v1, kind: DB, metadata: {name: shop}, spec: {unknown: null}}
{{ end }}
---
{apiVersion: v1, kind: Secret, metadata: {name: farewell, annotations: {helm.sh/hook: pre-delete}}}`,
	}.writeTo(t, t.TempDir())
	r, problems := complete(t, "helm:"+chart+"?operator=/bin/sh")
	g.Expect(problems).To(BeEmpty())
	g.Expect(r.Label).To(Equal("db 1.2.3"))
	g.Expect(names(r.Chart.Objects)).To(ContainElement("shop"))
	g.Expect(names(r.Chart.Objects)).NotTo(ContainElement("farewell"))

	installed, err := AsInstalled(t.Context(), r, app("db-operator", "db", "db:live")+app("ui", "ui", "ui:1"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(installed.image()).To(Equal("db:live"))
	g.Expect(installed.LeftToHelm(ofKind(installed.Manifests, "CustomResourceDefinition")[0])).To(BeTrue())
	g.Expect(installed.LeftToHelm(ofKind(installed.Manifests, "Deployment")[0])).To(BeFalse(), "an inert Deployment is installed without pods")
}

func TestAChartOfARepositoryIsFetchedAndNamedByItsVersion(t *testing.T) {
	needHelm(t)
	g, repository := NewWithT(t), t.TempDir()
	for _, variable := range []string{"ROLLDRILL_CACHE", "HELM_CACHE_HOME", "HELM_CONFIG_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	helm := commandRunner{ctx: t.Context(), dir: repository}
	chart := files{"Chart.yaml": "{apiVersion: v2, name: db, version: 0.0.1}", "templates/all.yaml": app("db-operator", "db", "db:1")}.writeTo(t, t.TempDir())
	for _, version := range []string{"1.0.0", "1.1.0"} {
		g.Expect(helm.run("helm", "package", chart, "--version", version)).Error().NotTo(HaveOccurred())
	}
	g.Expect(helm.run("helm", "repo", "index", ".")).Error().NotTo(HaveOccurred())
	server := httptest.NewServer(http.FileServer(http.Dir(repository)))
	defer server.Close()

	for option, want := range map[string]string{"": "db 1.1.0", "&version=1.0.0": "db 1.0.0"} {
		r, problems := complete(t, "helm:db?operator=/bin/sh&repo="+server.URL+option)
		g.Expect(problems).To(BeEmpty())
		g.Expect(r.Label).To(Equal(want))
		g.Expect(r.Chart.Path).To(BeARegularFile())
	}
}
