package reports_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/reports"
)

func TestClearRemovesOnlyReports(t *testing.T) {
	g, dir := NewWithT(t), filepath.Join(t.TempDir(), "out")
	g.Expect(reports.Clear(dir)).To(Succeed())
	g.Expect(reports.New(nil).Write(dir)).To(Succeed())
	for _, name := range []string{"junit.xml.partial", "notes.txt"} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), nil, 0o600)).To(Succeed())
	}
	g.Expect(reports.Clear(dir)).To(Succeed())
	g.Expect(filepath.Glob(dir + "/*")).To(ConsistOf(filepath.Join(dir, "notes.txt")))

	g.Expect(os.Mkdir(filepath.Join(dir, "report.md"), 0o700)).To(Succeed())
	g.Expect(reports.Clear(dir)).To(MatchError(ContainSubstring("report.md is a folder")))
}
