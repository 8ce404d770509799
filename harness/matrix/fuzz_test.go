package matrix_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/matrix"
)

func FuzzMatrices(f *testing.F) {
	mutate.AddBytes(f, 200, `apiVersion: rolldrill/v1
kind: Matrix
scenarios: [upgrade]
releases: [./v1, "git:.@v2?package=./cmd", "helm:./db.tgz?values=a.yaml"]
hops: [consecutive, skip, rollback, same, history]
kubernetes: ["1.34"]
seeds: 2
`)
	f.Fuzz(func(t *testing.T, text []byte) {
		g, file := NewWithT(t), filepath.Join(t.TempDir(), "m.yaml")
		g.Expect(os.WriteFile(file, text, 0o600)).To(Succeed())
		m, err := matrix.Load(file)
		if err != nil {
			g.Expect(err).To(BeAssignableToTypeOf(&harness.InputError{}))
			return
		}
		cells, _ := m.Cells(harness.Scenario{Name: "s", Setup: []harness.Step{{Operator: "old"}}, Steps: []harness.Step{{Operator: "new"}}})
		dirs := map[string]bool{}
		for _, c := range cells {
			g.Expect(filepath.IsLocal(c.Dir) && !dirs[c.Dir]).To(BeTrue(), "each cell needs a folder of its own: %s", c.Dir)
			dirs[c.Dir] = true
		}
	})
}
