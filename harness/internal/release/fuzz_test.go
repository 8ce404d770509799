package release

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
)

func FuzzReferences(f *testing.F) {
	mutate.AddStrings(f, 500,
		"go:example.com/operator/cmd@v1.2.3?ldflags=-s%26-w&manifests=deploy,crds",
		"git:git@example.com:team/operator.git@main?package=./cmd&companion=./other",
		"helm:./chart.tgz?values=a.yaml,b.yaml&set=a=b&image=./image.tar&program=web=./web",
		"image:localhost:5000/operator:1?binary=/manager&env=A=b", "folder:v1?arg=--debug", "./build:v1")
	f.Fuzz(func(t *testing.T, ref string) {
		g := NewWithT(t)
		g.Expect(Rebase(Rebase(ref, "."), ".")).To(Equal(Rebase(ref, ".")))
		g.Expect(IsFolder(Rebase(ref, "."))).To(Equal(IsFolder(ref)))
		s, err := parseSource(ref)
		if err != nil {
			return
		}
		g.Expect([]string{s.location, s.version}).NotTo(ContainElement(HavePrefix("-")), "a tool would take it for a flag")
		longer, err := parseSource(WithOption(ref, "arg", ref))
		g.Expect(longer.options["arg"], err).To(Equal(append(s.options["arg"], ref)))
		g.Expect(longer.location).To(Equal(s.location))
	})
}

// FuzzCommands takes a container's command, with a tab between its words.
func FuzzCommands(f *testing.F) {
	mutate.AddStrings(f, 500,
		"/tini\t-p\tSIGTERM\t--\tenv\tA=b\tgosu\tapp\t/manager\t--debug",
		"sh\t-eo\tpipefail\t-c\tset -x; if [ -f \"$A\" ]; then . /env 2>&1; fi # start\nA=$(id -u) exec /manager 'a b' \\\n \"$@\" > /log",
		"bash\t-c\texec \"$0\" \"$@\"\t/entry.sh\t/manager")
	f.Fuzz(func(t *testing.T, command string) {
		g := NewWithT(t)
		words := strings.Split(command, "\t")
		if rest := unwrap(words, func(string) bool { return true }); rest != nil {
			g.Expect(rest).To(Equal(words[len(words)-len(rest):]))
			g.Expect(len(rest)).To(BeNumerically("<", len(words)))
		}
		g.Expect(commandsOf(command)).NotTo(ContainElement(BeEmpty()))
		g.Expect(isShell(programOf(words, func(string) bool { return false }))).To(BeFalse())
	})
}

func FuzzRenderedCharts(f *testing.F) {
	mutate.AddStrings(f, 200, "---\n"+SourceComment+"db/crds/a.yaml\nkind: A\n---\n"+SourceComment+"db/charts/b/templates/crds/b.yaml\nkind: B\n")
	f.Fuzz(func(t *testing.T, text string) {
		crds, templates := splitCRDFolder(text)
		NewWithT(t).Expect(sourceLine.FindAllString(crds+templates, -1)).To(ConsistOf(sourceLine.FindAllString(text, -1)))
	})
}
