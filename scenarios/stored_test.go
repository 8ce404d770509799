package scenarios_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/trace"
	"github.com/rolldrill/rolldrill/scenarios"
)

// Each case of the library has a stored trace, compressed with gzip. The comment in the gzip header is
// a digest of what was played, so that a trace cannot go on standing for a scenario that has changed.

func storedPath(c testCase) string { return filepath.Join("testdata", "traces", c.name+".jsonl.gz") }

// inputDigest covers a scenario of the library, its profile and the manifests that it applies.
func inputDigest(s harness.Scenario) (string, error) {
	s.Description, s.Labels = "", nil
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(s); err != nil {
		return "", err
	}
	files := []string{filepath.Join("..", "harness", "internal", "profiles", s.Profile+".yaml")}
	for _, step := range slices.Concat(s.Setup, s.Steps) {
		if step.Apply != "" {
			files = append(files, filepath.Join("library", step.Apply))
		}
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		hash.Write(content)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// storeTrace makes a trace file the stored trace of a case.
func storeTrace(c testCase, file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	w.Comment, err = inputDigest(c.scenario)
	if err != nil {
		return err
	}
	if _, err := w.Write(content); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return os.WriteFile(storedPath(c), compressed.Bytes(), 0o644)
}

// storedTrace fails the test if a case has no stored trace, or one that is out of date.
func storedTrace(t *testing.T, c testCase) *trace.Trace {
	t.Helper()
	g := NewWithT(t)
	advice := fmt.Sprintf("record it with: make record ONLY=%s", c.scenario.Name)
	file, err := os.Open(storedPath(c))
	g.Expect(err).NotTo(HaveOccurred(), advice)
	defer file.Close()
	r, err := gzip.NewReader(file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(inputDigest(c.scenario)).To(Equal(r.Comment), "the stored trace is out of date; "+advice)
	stored, err := harness.ReadTrace(r)
	g.Expect(err).NotTo(HaveOccurred())
	return stored
}

func TestTheLibraryFromStoredTraces(t *testing.T) {
	for _, c := range libraryCases() {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			run := harness.Check(storedTrace(t, c))
			NewWithT(t).Expect(run).To(c.want, run.String)
		})
	}
}

func TestEveryStoredTraceHasItsCase(t *testing.T) {
	var want []string
	for _, c := range libraryCases() {
		want = append(want, storedPath(c))
	}
	NewWithT(t).Expect(filepath.Glob("testdata/traces/*")).To(ConsistOf(want))
}

func TestEveryScenarioIsValidAndCatchesAFlaw(t *testing.T) {
	for _, s := range scenarios.Library() {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			g.Expect(harness.Validate(t.Context(), s, harness.Options{})).To(Succeed())
			g.Expect(catches[s.Name]).NotTo(BeEmpty())
		})
	}
}
