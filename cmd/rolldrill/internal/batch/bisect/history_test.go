package bisect_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/bisect"
)

// newRepository has the commits one, two and three in a row, and a commit called side that follows one. Each has a tag of its name.
func newRepository(t *testing.T) string {
	t.Helper()
	const script = `git init --quiet
		commit() { git commit --quiet --allow-empty -m $1; git tag -a -m $1 $1; }
		commit one; commit two; commit three; git checkout --quiet one; commit side`
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return cmd.Dir
}

func readHistory(t *testing.T, good, bad string) (string, error) {
	t.Helper()
	goodRef, err := bisect.ParseRef("git:" + good)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	badRef, err := bisect.ParseRef("git:" + bad)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	history, err := bisect.ReadHistory(t.Context(), goodRef, badRef)
	var words []string
	for _, c := range history.Good {
		words = append(words, "good:"+c.Subject)
	}
	for _, c := range history.Suspects {
		words = append(words, c.Subject)
	}
	return strings.Join(words, " "), err
}

func TestReadHistory(t *testing.T) {
	g := NewWithT(t)
	dir := newRepository(t)
	g.Expect(readHistory(t, dir+"@one", dir+"/.@three?package=./x")).To(Equal("good:one three two"))
	g.Expect(readHistory(t, "file://"+dir+"@one", "file://"+dir+"@three")).To(Equal("good:one three two"))
	g.Expect(readHistory(t, dir+"@side", dir+"@three")).To(Equal("good:side good:one three two"))

	g.Expect(readHistory(t, dir+"@three", dir+"@one")).Error().To(MatchError(ContainSubstring("--good must be the earlier one")))
	g.Expect(readHistory(t, dir+"@one", dir+"@four")).Error().To(MatchError(ContainSubstring("four")))
	g.Expect(readHistory(t, dir+"@--all", dir+"@three")).Error().To(HaveOccurred())
	g.Expect(readHistory(t, dir+"@one", t.TempDir()+"@two")).Error().To(MatchError(ContainSubstring("must be of one repository")))
}

func TestARefKeepsItsOptionsAtAnotherRevision(t *testing.T) {
	g := NewWithT(t)
	ref, err := bisect.ParseRef("git:git@example.com:db/operator@v1?package=./cmd/a@b")
	g.Expect(ref.At("abc"), err).To(Equal("git:git@example.com:db/operator@abc?package=./cmd/a@b"))
	g.Expect(bisect.ParseRef("./v1@2")).Error().To(MatchError("want git:REPO@REV"))
}
