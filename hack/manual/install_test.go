//go:build exhaustive

package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	. "github.com/onsi/gomega"
)

// Both programs come from one clone, so that the project is compiled once. The clone is gone before either runs.
func TestAnArchiveAndAnInstallWorkOutsideTheCheckout(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("it needs git")
	}
	g := NewWithT(t)
	origin, clone, installed, unpacked := copyCheckout(t), t.TempDir(), t.TempDir(), t.TempDir()
	shell{dir: origin, bin: installed}.run(t, example{commands: `
		export GIT_CONFIG_GLOBAL=/dev/null
		git init --quiet
		git add --all
		git -c user.name=test -c user.email=test@example.com commit --quiet --message "The checkout"
		git clone --quiet "file://$PWD" ` + shellescape.Quote(clone)})

	inClone := shell{dir: clone, bin: installed}
	inClone.run(t, readmeExample(t, "go install"))
	inClone.run(t, example{commands: fmt.Sprintf(`
		QUICK=1 PLATFORMS=%s/%s hack/dist.sh
		cd dist
		sha256sum --check checksums.txt
		tar -xzf rolldrill-*.tar.gz --strip-components 1 -C %s`, runtime.GOOS, runtime.GOARCH, shellescape.Quote(unpacked))})
	g.Expect(os.RemoveAll(origin)).To(Succeed())
	g.Expect(os.RemoveAll(clone)).To(Succeed())

	// The README's preflight names the program that its first command builds, and an example that the archive has too.
	preflight := readmeExample(t, "bin/rolldrill preflight")
	_, arguments, _ := strings.Cut(preflight.commands, "bin/rolldrill preflight")
	for name, bin := range map[string]string{"install": installed, "archive": unpacked} {
		t.Run(name, func(t *testing.T) {
			elsewhere := shell{dir: t.TempDir(), bin: bin}
			NewWithT(t).Expect(os.CopyFS(filepath.Join(elsewhere.dir, "docs"), os.DirFS(filepath.Join(unpacked, "docs")))).To(Succeed())
			preflight.commands = shellescape.Quote(filepath.Join(bin, "rolldrill")) + " preflight" + arguments
			elsewhere.run(t, preflight)
		})
	}
}
