package kind

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"
)

var digest = "sha256:" + strings.Repeat("ab", 32)

func TestALoadSavesOneImage(t *testing.T) {
	for _, c := range []struct{ load, saved, names string }{
		{"operator", "operator:latest", "operator:latest"},
		{"be", "be:latest", "be:latest"},
		{"operator-latest", "operator-latest:latest", "operator-latest:latest"},
		{"localhost:5000/team/operator", "localhost:5000/team/operator:latest", "localhost:5000/team/operator:latest"},
		{"localhost:5000/operator:1", "localhost:5000/operator:1", "localhost:5000/operator:1"},
		{"operator=team/fe,localhost:5000/be,team/cn:3", "operator:latest", "team/fe:latest localhost:5000/be:latest team/cn:3"},
		{"operator@" + digest + "=team/fe:3", "operator@" + digest, "team/fe:3"},
		{digest + "=team/fe:3", digest, "team/fe:3"},
		{"0123456789ab=team/fe:3", "0123456789ab", "team/fe:3"},
	} {
		t.Run(c.load, func(t *testing.T) {
			g, dir := NewWithT(t), withDocker(t)
			archives, err := Options{Load: []string{c.load}}.save(t.Context(), dir)
			g.Expect(archives, err).To(HaveLen(1))
			g.Expect(os.ReadFile(filepath.Join(dir, "calls"))).To(HaveSuffix(" -- " + c.saved + "\n"))
			g.Expect(tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(archives[0]) })).To(
				ConsistOf(HaveField("RepoTags", ConsistOf(strings.Fields(c.names)))))
		})
	}
}

func TestALoadThatCannotWorkIsRefusedAtOnce(t *testing.T) {
	for load, want := range map[string]string{
		"":                           "want IMAGE or IMAGE=NAME",
		"=team/fe:3":                 "want IMAGE or IMAGE=NAME",
		"operator=":                  "want IMAGE or IMAGE=NAME",
		"Operator=team/fe:3":         "want IMAGE or IMAGE=NAME",
		"team/fe:3,team/be:3":        "want IMAGE or IMAGE=NAME",
		"operator@" + digest:         "not by an ID or a digest",
		"operator=team/fe@" + digest: "not by an ID or a digest",
		"0123456789ab":               "not by an ID or a digest",
	} {
		NewWithT(t).Expect(Options{Load: []string{load}}.Validate()).To(MatchError(ContainSubstring(want)), load)
	}
}
