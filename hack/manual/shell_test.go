//go:build live || exhaustive

package manual

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// A shell runs commands as a reader would.
type shell struct {
	dir string
	// bin comes first on the PATH, and is where go install puts programs.
	bin string
}

// run runs an example, and checks its exit status and its output.
func (s shell) run(t *testing.T, e example) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", e.commands)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &stdout, &stderr
	cmd.Env = append(cmd.Environ(), "GOBIN="+s.bin, "PATH="+s.bin+string(os.PathListSeparator)+os.Getenv("PATH"), "COLUMNS=")
	began := time.Now()
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	t.Logf("line %d, %s:\n%s", e.line, time.Since(began).Round(time.Second), e.commands)
	if status := cmd.ProcessState.ExitCode(); status != e.status {
		t.Fatalf("exit status %d, want %d\n%s%s", status, e.status, &stdout, &stderr)
	}
	if e.output != "" && !shows(e.output, stdout.String()) {
		t.Errorf("the page shows\n%s\nbut the commands print\n%s", e.output, &stdout)
	}
}

// copyCheckout returns a folder with what a fresh clone has, and with the changes that are not yet committed.
func copyCheckout(t *testing.T) string {
	t.Helper()
	g, dir := NewWithT(t), t.TempDir()
	for _, name := range sourceFiles(t) {
		info, err := fs.Stat(os.DirFS(root), name)
		g.Expect(err).NotTo(HaveOccurred())
		target := filepath.Join(dir, name)
		g.Expect(os.MkdirAll(filepath.Dir(target), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(target, []byte(read(t, name)), info.Mode())).To(Succeed())
	}
	return dir
}

// readmeExample returns the first example of the README whose commands contain a text.
func readmeExample(t *testing.T, text string) example {
	t.Helper()
	examples := examplesOf(read(t, "README.md"))
	i := slices.IndexFunc(examples, func(e example) bool { return strings.Contains(e.commands, text) })
	if i < 0 {
		t.Fatalf("README.md has no command with %q", text)
	}
	return examples[i]
}
