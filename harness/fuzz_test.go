package harness_test

import (
	"os"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness"
)

const releasedFormats = "../cmd/rolldrill/testdata/formats/v1/"

// FuzzScenarios covers the short forms of a scenario file, and the checks of its steps, faults and invariants.
func FuzzScenarios(f *testing.F) {
	files := fstest.MapFS{}
	for _, name := range []string{"every-step.yaml", "every-rule.yaml", "scenario.yaml", "profile.yaml", "cluster.yaml"} {
		text, err := os.ReadFile(releasedFormats + name)
		if err != nil {
			f.Fatal(err)
		}
		files[name] = &fstest.MapFile{Data: text}
	}
	mutate.AddBytes(f, 60, string(files["every-step.yaml"].Data), string(files["scenario.yaml"].Data))
	f.Fuzz(func(t *testing.T, text []byte) {
		files["s.yaml"] = &fstest.MapFile{Data: text}
		s, err := harness.LoadFS(files, "s.yaml")
		if err == nil {
			// No other release may be named, since it would be fetched.
			for name := range s.Releases {
				s.Releases[name] = "builtin:starrocks@1"
			}
			err = harness.Validate(t.Context(), s, harness.Options{})
		}
		if err != nil {
			NewWithT(t).Expect(err).To(And(BeAssignableToTypeOf(&harness.InputError{}), HaveField("Problems", Not(BeEmpty()))))
		}
	})
}
