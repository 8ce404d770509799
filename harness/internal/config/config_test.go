package config_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/config"
	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

func TestChangesAreToldByKey(t *testing.T) {
	for _, c := range []struct {
		file, before, after string
		want                []string
	}{
		{"config.toml-ab12", "[[fs]]\nname='S3'\n[fs.s3]\nbucket='a'", "[[fs]]\nname='S3'\n[fs.s3]\nbucket='a'\nmode=1", []string{"fs[S3].s3.mode added"}},
		{"a.toml", "[[fs]]\nname='A'\n[[fs]]\nname='B'\nx=1", "[[fs]]\nname='B'\nx=2\n[[fs]]\nname='A'", []string{"fs[B].x changed", "fs reordered"}},
		{"a.toml", "[[fs]]\nname='A'", "[[fs]]\nname='A'\n[[fs]]\nname='A'\n[[fs]]\nx=1", []string{"fs[A#2].name added", "fs[#3].x added"}},
		{"a.yml", "route: {by: [a, b], wait: 1}", "route:\n  by: [b, a]", []string{"route.by changed", "route.wait removed"}},
		{"a.json", `{"a": 1, "b": {"c": true}}`, `{"b":{"c":true},"a":1}`, []string{"keys reordered"}},
		{"fe.conf", "# ports\nport = 1\nopts=\"-X ${A}\"", "port=2\nopts = \"-X ${A}\"", []string{"port changed"}},
		{"config", "a:\n  b: 1\n", "a:\n  b: 2\n", []string{"a.b changed"}},
		{"a.toml", "a = 1", "# why\na=1", nil},
	} {
		g := NewWithT(t)
		before, err := config.Flatten(c.file, c.before)
		g.Expect(before, err).NotTo(BeEmpty())
		after, err := config.Flatten(c.file, c.after)
		var got []string
		for _, change := range explain.DiffConfig(before, after) {
			got = append(got, change.Path+" "+change.Kind)
		}
		g.Expect(got, err).To(Equal(c.want), c.after)
	}
}

func FuzzFlatten(f *testing.F) {
	f.Add("a.toml", "[[x]\n")
	f.Add("a.yaml", "a: &a [*a]")
	f.Add("start.sh", "a=1")
	f.Fuzz(func(t *testing.T, name, text string) {
		if entries, err := config.Flatten(name, text); err != nil && entries != nil {
			t.Errorf("both %v and %v", entries, err)
		}
	})
}
