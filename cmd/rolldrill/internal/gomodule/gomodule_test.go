package gomodule_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/mod/modfile"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/gomodule"
)

func TestOnlyAVersionThatNamesACommitIsRequired(t *testing.T) {
	for version, required := range map[string]int{"v1.2.0": 1, "(devel)": 0, "v0.0.0-20270101000000-abcdefabcdef+dirty": 0} {
		g := NewWithT(t)
		dir := t.TempDir()
		g.Expect(gomodule.Write(dir, version, nil)).To(Succeed())
		text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(modfile.Parse("go.mod", text, nil)).To(HaveField("Require", HaveLen(required)), version)
	}
}

// The file is checked within this module, which has its imports.
func TestTheTestCompiles(t *testing.T) {
	for _, ref := range []string{"./v1", "image:db:1"} {
		g := NewWithT(t)
		dir := t.TempDir()
		g.Expect(gomodule.Write(dir, "", map[string]string{"new": ref})).To(Succeed())
		file := filepath.Join(dir, "upgrade_test.go")
		out, err := exec.Command("go", "vet", file).CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), string(out))
		g.Expect(exec.Command("gofmt", "-l", file).Output()).To(BeEmpty())
	}
}
