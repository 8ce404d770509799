package drill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/helm"
	"github.com/rolldrill/rolldrill/harness/internal/install"
	"github.com/rolldrill/rolldrill/harness/internal/plane"
	"github.com/rolldrill/rolldrill/harness/internal/podnet"
	"github.com/rolldrill/rolldrill/harness/internal/products"
	"github.com/rolldrill/rolldrill/harness/internal/program"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// ErrNotRestored is in the error of a run that could not go on from a snapshot. It has taken no step, and its journal is of no use.
var ErrNotRestored = errors.New("the setup could not be restored")

// Shared are the first steps of a setup, which one run plays for others.
type Shared struct {
	// Steps is their number, and Operator is the release that they start last.
	Steps    int
	Operator *release.Release
	// Save, if not nil, is called after them. It gets nil unless they ended in a state to go on from.
	Save func(*Snapshot)
	// From, if not nil, takes their place.
	From *Snapshot
}

// A Snapshot is a run at rest after some steps. It has all that the parts remember, and nothing of the programs' memory.
type Snapshot struct {
	backend *plane.Snapshot
	// now is the time on the operator's clock.
	now time.Time

	journal   func(*recorder.Journal)
	models    func(products.Models)
	network   func(*podnet.Network)
	helm      func(*helm.Helm, *release.Release)
	watcher   func(context.Context, *recorder.Watcher) error
	installer func(context.Context, *install.Installer) error
	programs  func(context.Context, *program.Supervisor) error
}

// canGoOnFrom reports whether a run is steady and free of doubts, and its programs would start as they did before.
func canGoOnFrom(d *Drill) bool {
	events := d.journal.Trace().Events
	var namespaces []string
	for _, p := range d.programs.Running() {
		namespaces = append(namespaces, p.Namespace)
	}
	hasDoubt := slices.ContainsFunc(events, func(e trace.Event) bool { return e.Doubt != "" || e.Gap != "" })
	return !hasDoubt && len(d.history.Shortfalls()) == 0 && !mayHaveReconfigured(events, namespaces, d.history.Resources())
}

// takeSnapshot returns nil if there is no going on from this state, or if it changes meanwhile.
// An error is no matter for this run, which will meet it again if it lasts.
func takeSnapshot(ctx context.Context, d *Drill) *Snapshot {
	if !canGoOnFrom(d) {
		return nil
	}
	changes, edits := d.journal.Tally().Changes, d.models.Edits()
	backend, err := d.backend.Snapshot(ctx)
	if err != nil {
		return nil
	}
	s := &Snapshot{
		backend: backend, now: d.settler.Now(), journal: d.journal.Snapshot(d.earlierEvents),
		helm: d.helm.Snapshot(), watcher: d.watcher.Snapshot(), installer: d.installer.Snapshot(), programs: d.programs.Snapshot(),
	}
	s.network = d.network.Snapshot(func() { s.models = d.models.Snapshot() })
	caughtUp, err := d.watcher.CaughtUp(ctx)
	if err != nil || !caughtUp || d.journal.Tally().Changes != changes || d.models.Edits() != edits {
		return nil
	}
	return s
}

// restore takes the place of boot and of the shared steps. The programs start anew, which they would not have done in
// a run of its own. So it lets them settle and looks ahead, and fails if that has left any mark.
func restore(ctx context.Context, d *Drill) error {
	s := d.config.Shared.From
	d.config.Progress(fmt.Sprintf("[%d/%d] the setup, from a snapshot", d.config.Shared.Steps, len(d.config.Steps)))
	s.journal(d.journal)
	before := d.journal.Trace().Events
	if err := restoreParts(ctx, d, s); err != nil {
		return err
	}
	outcome, err := d.settler.Advance(ctx, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(d.checkHealth(), recordUnwatched(ctx, d)); err != nil {
		return err
	}
	if outcome.Failing || outcome.Unfinished.Queue != "" {
		return errors.New("the operator did not get through its work when it was started again")
	}
	mark := firstMark(before, d.journal.Trace().Events[len(before):])
	if mark == "" && d.models.Edits() > 0 {
		mark = "a call changed a variable of the profile's answers"
	}
	if mark != "" {
		return errors.New("when the operator was started again, " + mark)
	}
	d.journal.Note("the setup was restored from a snapshot of an earlier run, and starting its programs again changed nothing")
	return nil
}

// restoreParts follows the order of launch: the programs start before custom resources are read, since that may need their webhooks.
func restoreParts(ctx context.Context, d *Drill, s *Snapshot) error {
	if err := wire(ctx, d); err != nil {
		return err
	}
	s.models(d.models)
	s.network(d.network)
	s.helm(d.helm, d.config.Shared.Operator)
	if err := s.watcher(ctx, d.watcher); err != nil {
		return err
	}
	if err := s.installer(ctx, d.installer); err != nil {
		return err
	}
	if err := d.settler.AwaitThreads(ctx); err != nil {
		return err
	}
	d.evidence.BeginStep(false)
	d.settler.BeginStep(false)
	resumeWrites := d.programs.HoldWrites()
	defer resumeWrites()
	if err := s.programs(ctx, d.programs); err != nil {
		return err
	}
	if err := d.backend.StartControllers(ctx); err != nil {
		return err
	}
	for _, p := range d.programs.Running() {
		if err := d.awaitWebhooks(ctx, p); err != nil {
			return err
		}
	}
	return d.followCRDs(ctx, true)
}
