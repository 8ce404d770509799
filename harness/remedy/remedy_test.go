package remedy

import (
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
	"github.com/rolldrill/rolldrill/scenarios"
)

// These are stored runs of two clusters. In one both roll at once for a new preStop command, and in the other nothing restarts.
const (
	rolling = "operator-upgrade-two-clusters+new-prestop"
	quiet   = "operator-upgrade-two-clusters"
)

// stored judges a trace of the library, and leaves it in a file.
func stored(t *testing.T, name string) result.Run {
	t.Helper()
	g := NewWithT(t)
	packed, err := os.Open("../../scenarios/testdata/traces/" + name + ".jsonl.gz")
	g.Expect(err).NotTo(HaveOccurred())
	defer packed.Close()
	text, err := gzip.NewReader(packed)
	g.Expect(err).NotTo(HaveOccurred())
	file, err := os.Create(filepath.Join(t.TempDir(), "trace.jsonl"))
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	recorded, err := trace.Read(io.TeeReader(text, file))
	g.Expect(err).NotTo(HaveOccurred())
	run := harness.Check(recorded)
	run.Trace = file.Name()
	return run
}

// newRequest is about the run rolling. Whatever is played, the result is the given run.
func newRequest(t *testing.T, outcome result.Run) (r Request, played *[]harness.Scenario) {
	t.Helper()
	found, err := scenarios.Find(quiet)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	played = &[]harness.Scenario{}
	return Request{
		Upgrade: found[0].Scenario, Run: stored(t, rolling), Out: t.TempDir(), Budget: 12, KubeContext: "prod",
		Play: func(_ context.Context, s harness.Scenario, _ harness.Options) result.Run {
			*played = append(*played, s)
			return outcome
		},
	}, played
}

func rollTogether(r *Request) {
	r.Run.Tenants = []result.Tenant{{RollsWith: []string{"default/sr2"}}}
}

func TestAFixIsWhatWasPlayed(t *testing.T) {
	g := NewWithT(t)
	r, played := newRequest(t, stored(t, quiet))
	r.Fix = true
	r.Run.Findings = append(r.Run.Findings, result.Finding{Kind: "crds", Severity: result.Stop, Object: "Chart/db", Message: "needs its crds/"})
	g.Expect(Offer(t.Context(), r)).To(ContainElements(
		"The fix does not remove what says stop: Chart/db needs its crds/.",
		HavePrefix("Fix: with this edit before the upgrade, nothing restarts"),
		MatchRegexp(`^Set spec.starRocksBeSpec.lifecycle.* in StarRocksCluster/default/sr, StarRocksCluster/default/sr2. This holds back: .*stop_be.sh`),
	))
	g.Expect(*played).To(HaveLen(1))
	saved, err := harness.Load(filepath.Join(r.Out, "fix/scenario.yaml"))
	g.Expect(saved.Steps, err).To(HaveLen(3))
	for i, step := range (*played)[0].Steps[:2] {
		g.Expect(saved.Steps[i].Patch).To(And(HaveField("Object", step.Patch.Object), HaveField("Merge", MatchJSON(step.Patch.Merge))))
	}
	g.Expect(os.ReadFile(filepath.Join(r.Out, "fix/starrockscluster_default_sr.patch.yaml"))).To(MatchYAML(saved.Steps[0].Patch.Merge))
	g.Expect(os.ReadFile(filepath.Join(r.Out, "fix/commands.sh"))).To(ContainSubstring("kubectl --context=prod --namespace=default patch starrocksclusters.starrocks.com sr2 "))
}

func TestNothingIsOfferedThatItsRunDoesNotBearOut(t *testing.T) {
	inDoubt := stored(t, quiet)
	inDoubt.Doubts = []string{"the operator hangs"}
	// All restarts come with the upgrade, though no invariant objects.
	unheld := stored(t, rolling)
	unheld.Invariants = nil
	for name, c := range map[string]struct {
		outcome result.Run
		fix     bool
		budget  int
		remark  string
	}{
		"a pin that holds nothing back":  {stored(t, rolling), true, 12, "the upgrade still changes spec.containers["},
		"a plan whose clusters overlap":  {stored(t, rolling), false, 12, "was played, but 2 clusters roll at once"},
		"a hold that does not hold":      {unheld, false, 12, "restarts before its cluster's turn"},
		"a plan that never rolls":        {stored(t, quiet), false, 12, "has 0 restarts, and 3 in the plain upgrade"},
		"an operator that hangs":         {inDoubt, true, 12, "the run is in doubt: the operator hangs"},
		"a run that never starts":        {result.Unplayed("x", nil, io.EOF), true, 2, "the upgrade was never begun"},
		"no budget for a fix, or a plan": {stored(t, quiet), true, 0, "--budget allows more runs"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			r, played := newRequest(t, c.outcome)
			r.Fix, r.Budget = c.fix, c.budget
			rollTogether(&r)
			for _, file := range []string{"fix/scenario.yaml", "fix/db_a.patch.yaml", "plan/runbook.md", "plan/notes.txt", "trials/1-edit/trace.jsonl"} {
				g.Expect(os.MkdirAll(filepath.Join(r.Out, filepath.Dir(file)), 0o755)).To(Succeed())
				g.Expect(os.WriteFile(filepath.Join(r.Out, file), nil, 0o644)).To(Succeed())
			}
			g.Expect(Offer(t.Context(), r)).To(ContainElements(ContainSubstring(c.remark), ContainSubstring("no staged plan was found")))
			g.Expect(filepath.Glob(filepath.Join(r.Out, "*/*"))).To(ConsistOf(HaveSuffix("notes.txt")))
			g.Expect(len(*played)).To(BeNumerically("<=", 2*c.budget))
		})
	}
}

func TestNothingIsPlayedWithoutNeed(t *testing.T) {
	g := NewWithT(t)
	r, played := newRequest(t, result.Run{})
	usersOwn := filepath.Join(r.Out, "fix/scenario.yaml")
	g.Expect(os.Mkdir(filepath.Dir(usersOwn), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(usersOwn, nil, 0o644)).To(Succeed())
	g.Expect(Offer(t.Context(), r)).To(BeEmpty())
	g.Expect(usersOwn).To(BeARegularFile())
	r.Fix, r.Run = true, stored(t, quiet)
	g.Expect(Offer(t.Context(), r)).To(ConsistOf(HavePrefix("No fix was looked for")))
	g.Expect(*played).To(BeEmpty())
}

func TestAFailureInDoubtGetsAFixButNoPlan(t *testing.T) {
	r, _ := newRequest(t, stored(t, quiet))
	r.Fix, r.Run.Doubts = true, []string{"the old release cannot take over again"}
	rollTogether(&r)
	NewWithT(t).Expect(Offer(t.Context(), r)).To(ContainElements(HavePrefix("Fix: "), HavePrefix("No staged plan was looked for")))
}

func TestNoRemedyIsOfferedForAPartOfAFleet(t *testing.T) {
	for _, coverage := range []result.Coverage{{Shard: 1, Shards: 1, Clusters: 9, Played: 2}, {Shards: 1, Runs: 1, Clusters: 2, Played: 2}} {
		g := NewWithT(t)
		r, played := newRequest(t, stored(t, quiet))
		r.Fix, r.Run.Coverage = true, &coverage
		g.Expect(Offer(t.Context(), r)).To(ConsistOf(ContainSubstring("must be played on the whole fleet")))
		g.Expect(*played).To(BeEmpty())
	}
}
