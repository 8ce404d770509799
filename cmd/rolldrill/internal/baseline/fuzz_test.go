package baseline_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/baseline"
	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// FuzzBaselines damages one value of a result. Whatever is left excuses no violation that the whole did not have.
func FuzzBaselines(f *testing.F) {
	earlier, err := batch.Judge("../../testdata/formats/v1/trace.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	earlier.Timeline = nil
	earlier.Coverage = &result.Coverage{Clusters: 2, Played: 1, Shapes: []result.Shape{{Played: "default/sr", StandsFor: []string{"other/sr"}}}}
	run, err := json.Marshal(earlier)
	if err != nil {
		f.Fatal(err)
	}
	for seed := range uint64(150) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		g, file := NewWithT(t), filepath.Join(t.TempDir(), "result.json")
		damaged, what := mutate.JSON(rand.New(rand.NewPCG(seed, 0)), run, nil)
		g.Expect(os.WriteFile(file, []byte(`{"runs":[`+string(damaged)+`]}`), 0o600)).To(Succeed())
		b, err := baseline.Load(file)
		if err != nil {
			g.Expect(err).To(MatchError(HavePrefix("it is no result.json")), what)
			return
		}
		var now result.Run
		g.Expect(json.Unmarshal(run, &now)).To(Succeed())
		now.Invariants = append(now.Invariants, result.Invariant{Name: "new", Verdict: result.Fail, Violations: violation("a new one")})
		report := reports.New([]result.Run{now})
		g.Expect(b.Excuse(report.Runs)).NotTo(BeEmpty())
		g.Expect(now.Invariants[len(now.Invariants)-1].Accepted).To(BeEmpty(), what)
	})
}

func TestADamagedBaselineIsRefusedWithThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"runs\": [\n}":                                     "line 3: invalid character",
		"{\"runs\": [\n{\"verdict\": 1}]}":                      "line 2: json: cannot unmarshal",
		`{"runs": [{"verdict": "fine"}]}`:                       `each with a "verdict"`,
		`{"runs": [{"verdict": "fail", "invariants": [null]}]}`: "an invariant lacks its name or its verdict",
	} {
		g, file := NewWithT(t), filepath.Join(t.TempDir(), "result.json")
		g.Expect(os.WriteFile(file, []byte(text), 0o600)).To(Succeed())
		g.Expect(baseline.Load(file)).Error().To(MatchError(ContainSubstring(want)))
	}
}
