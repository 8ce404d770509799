package release

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAChartsValuesAreLaidOverItsDefaults(t *testing.T) {
	needHelm(t)
	g := NewWithT(t)
	chart := files{
		"Chart.yaml": "{apiVersion: v2, name: db, version: 1.2.3}", "templates/all.yaml": app("db-operator", "db", "db:offline"),
		"values.yaml": "{db: {tag: a, size: 1, env: [x]}, debug: true}", "mine.yaml": "{db: {size: 3}, debug: null}", "empty.yaml": "# Nothing yet.",
	}.writeTo(t, t.TempDir())
	r, problems := complete(t, "helm:"+chart+"?operator=/bin/sh&set=db.tag=b,db.env[0]=y&values="+chart+"/mine.yaml,"+chart+"/empty.yaml")
	g.Expect(problems).To(BeEmpty())
	defaults, effective, err := r.Chart.ReadValues()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(defaults).To(MatchJSON(`{"db": {"tag": "a", "size": 1, "env": ["x"]}, "debug": true}`))
	g.Expect(effective).To(MatchJSON(`{"db": {"tag": "b", "size": 3, "env": "y"}}`))
	g.Expect(r.Chart.UpgradeCommand()).To(HaveExactElements("helm", "upgrade", "operator", chart, "--namespace=default"))

	remote, err := parseSource("helm:db?repo=https://ana:hunter2@example.com&version=1")
	g.Expect(err).NotTo(HaveOccurred())
	fetched, err := newChart(remote)
	g.Expect(fetched.UpgradeCommand(), err).To(ContainElements("db", "--version=1", "--repo=https://example.com"))
}

func TestAFolderTakesOptions(t *testing.T) {
	g := NewWithT(t)
	dir := folder(t, app("db-operator", "db", "db:1"), "args: [--own]")
	ref := WithOption(WithOption(filepath.Base(dir), "arg", "--helper=a&b%"), "env", "TZ=UTC")
	r, problems := complete(t, Rebase(ref, filepath.Dir(dir)))
	g.Expect(problems).To(BeEmpty())
	g.Expect(r.Label).To(Equal("v1"))
	g.Expect(r.Pod.Spec.Containers[0].Args).To(HaveExactElements("--own", "--helper=a&b%"))
	g.Expect(r.Pod.Spec.Containers[0].Env).To(ContainElement(HaveField("Value", "UTC")))
}
