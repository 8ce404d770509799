package harness_test

import (
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const module = "github.com/rolldrill/rolldrill/"

// parts are those of a run. Package drill wires them together.
var parts = []string{"plane", "install", "helm", "program", "settle", "podnet", "products", "twin"}

// dependencies returns all that each package of the module imports, directly or not, by its path in the module.
func dependencies(t *testing.T) map[string][]string {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		all[strings.TrimPrefix(paths[0], module)] = paths[1:]
	}
	return all
}

func TestImportsPointDown(t *testing.T) {
	const world = `k8s.io/client-go/rest|rolldrill/(clusters|fakes)`
	all := dependencies(t)
	// A pattern is a package or, with a slash at its end, all packages in a folder.
	forbid := func(pattern, banned string) {
		g, matched := NewWithT(t), 0
		for name, deps := range all {
			if name == pattern || (strings.HasSuffix(pattern, "/") && strings.HasPrefix(name, pattern)) {
				matched++
				g.Expect(deps).NotTo(ContainElement(MatchRegexp(banned)), name)
			}
		}
		g.Expect(matched).NotTo(BeZero(), "there is no package %s", pattern)
	}
	forbid("harness", `sigs.k8s.io/kind|docker|moby/(moby|go-archive|sys)|testcontainers|onsi/|rolldrill/(cmd|scenarios|reports)`)
	forbid("reports", world)
	forbid("harness/trace", world)
	forbid("harness/pods", `k8s.io/client-go|rolldrill/`)
	forbid("harness/internal/timeline", world)
	forbid("harness/internal/invariant", `rolldrill/(clusters|fakes)`)
	forbid("clusters/", `rolldrill/harness`)
	forbid("fakes/", `rolldrill/harness`)

	for _, part := range parts {
		forbid("harness/internal/"+part, `rolldrill/harness/internal/(drill|`+strings.Join(parts, "|")+`)$`)
	}
	// Settling knows no client and no process.
	forbid("harness/internal/settle", `k8s.io|^net$|^os/exec$|procfs|rolldrill/(clusters|fakes)`)
}

func TestOnlyTheModelsImportAProduct(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{range .Imports}}{{if eq . "`+module+`fakes/fepods"}}{{$.ImportPath}}{{end}}{{end}}`, "./...").Output()
	NewWithT(t).Expect(strings.Fields(string(out)), err).To(ConsistOf(module + "harness/internal/products"))
}
