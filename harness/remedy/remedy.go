// Package remedy follows up a preflight: with an edit under which the upgrade restarts nothing, and with a plan
// that rolls one cluster at a time. It offers only what it has played. See docs/remedies.md.
package remedy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/internal/pin"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// These are the files that are offered, within Request.Out.
const (
	fixFile      = "fix/scenario.yaml"
	commandsFile = "fix/commands.sh"
	patchFiles   = "fix/*.patch.yaml"
	planFile     = "plan/staged-upgrade.yaml"
	runbookFile  = "plan/runbook.md"
)

// Request is a preflight that has been played.
type Request struct {
	// Upgrade is the scenario that harness.Fleet made, and Run the result of its preflight. The trace must have been kept.
	Upgrade harness.Scenario
	Run     result.Run
	// Options are those of each further run.
	Options harness.Options
	// Play plays one scenario. Whatever went wrong must be among the run's doubts.
	Play func(context.Context, harness.Scenario, harness.Options) result.Run
	// Out gets the folders fix, plan and trials.
	Out string
	// Fix asks for an edit. A plan is looked for whenever clusters roll together.
	Fix bool
	// Budget is how many runs the search for the edit may take, and how many the search for the plan.
	Budget int
	// KubeContext, if set, is named in each kubectl and helm command.
	KubeContext string
}

// Offer writes the remedies that it finds, and takes away those that an earlier call left in Out.
// Its remarks say what they are, or what was tried in vain.
func Offer(ctx context.Context, r Request) (remarks []string, err error) {
	if err := Withdraw(r.Out); err != nil {
		return nil, err
	}
	isMerge := r.Run.Coverage != nil && r.Run.Coverage.Shard == 0
	if isMerge || r.Run.Coverage.Partial() {
		return declinePart(r), nil
	}
	rollTogether := slices.ContainsFunc(r.Run.Tenants, func(t result.Tenant) bool { return t.RollsWith != nil })
	if !r.Fix && !rollTogether {
		return nil, nil
	}
	// What a run in doubt has witnessed may still be mended. But a plan must do all that the plain upgrade does, and that is not known.
	inDoubt := len(r.Run.Doubts) > 0
	if inDoubt && (!r.Fix || r.Run.Verdict != result.Fail) {
		return []string{"No remedy was looked for, since the preflight is in doubt."}, nil
	}
	if ctx.Err() != nil {
		return []string{"No remedy was looked for, since rolldrill was interrupted."}, nil
	}
	l, err := newLab(ctx, r)
	if err != nil {
		return nil, err
	}
	var fix pin.Edit
	var fixErr, planErr error
	if r.Fix {
		fix, remarks, fixErr = offerFix(ctx, l)
	}
	if rollTogether && inDoubt {
		remarks = append(remarks, "No staged plan was looked for, since the preflight is in doubt.")
	} else if rollTogether {
		var more []string
		more, planErr = offerPlan(ctx, l, fix)
		remarks = append(remarks, more...)
	}
	return remarks, errors.Join(fixErr, planErr, context.Cause(ctx))
}

// declinePart says why there is no remedy for a shard, a merge, or clusters that stand for others. It is silent if none is called for.
func declinePart(r Request) []string {
	if !r.Fix && len(r.Run.Restarts) == 0 {
		return nil
	}
	return []string{"No fix and no staged plan were looked for: they must be played on the whole fleet, by a preflight with no --shard, --by-shape or --merge."}
}

// Withdraw removes from out the remedies of an earlier Offer, and the runs behind them. The folders may be the user's own,
// so all else in them stays, and nothing goes unless earlier runs show that remedies were looked for here.
func Withdraw(out string) error {
	trials := find(out, "trials/[1-9]*-edit", "trials/[1-9]*-plan")
	if trials == nil {
		return nil
	}
	for _, name := range append(find(out, fixFile, commandsFile, patchFiles, planFile, runbookFile), trials...) {
		if err := os.RemoveAll(filepath.Join(out, name)); err != nil {
			return err
		}
	}
	return nil
}

func find(dir string, patterns ...string) []string {
	var found []string
	for _, pattern := range patterns {
		// The patterns are well formed.
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		found = append(found, matches...)
	}
	return found
}

// A recording is a run with its trace.
type recording struct {
	result.Run
	trace *trace.Trace
	t     *timeline.Timeline
}

// read gives a run that never started an empty trace. Its doubts say why.
func read(run result.Run) (recording, error) {
	if run.Trace == "" {
		return recording{run, &trace.Trace{}, timeline.Judged(&trace.Trace{})}, nil
	}
	file, err := os.Open(run.Trace)
	if err != nil {
		return recording{}, err
	}
	defer file.Close()
	recorded, err := trace.Read(file)
	if err != nil {
		return recording{}, fmt.Errorf("%s: %w", run.Trace, err)
	}
	return recording{run, recorded, timeline.Judged(recorded)}, nil
}
