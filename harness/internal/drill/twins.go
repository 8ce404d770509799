package drill

import (
	"context"
	"errors"

	"github.com/rolldrill/rolldrill/harness/internal/evidence"
	"github.com/rolldrill/rolldrill/harness/internal/program"
	"github.com/rolldrill/rolldrill/harness/internal/settle"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/internal/twin"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// makeTwins has the operator make anew the clusters about which that can change a verdict. It is no step of
// its own: what happens to the clusters meanwhile is judged with the last one.
// It then doubts the resources of which neither a request nor a twin shows that the operator looks after them.
func makeTwins(ctx context.Context, d *Drill) error {
	if operator := d.programs.Find(trace.RoleOperator); operator != nil {
		if err := makeTwinsWith(ctx, d, operator); err != nil {
			return err
		}
	}
	rendered := evidence.RenderedTwins(timeline.CompareTwins(d.history.Timeline()))
	for _, reason := range d.evidence.Unproven(rendered) {
		d.journal.Doubt(d.programs.Blame(errors.New(reason)))
	}
	return nil
}

func makeTwinsWith(ctx context.Context, d *Drill, operator *program.Program) error {
	kinds, err := d.installer.CRDs.Kinds(ctx)
	if err != nil {
		return err
	}
	pod := operator.Release.Pod
	config := twin.Config{
		Clients: d.clients, Journal: d.journal, History: d.history, Kinds: kinds, Progress: d.config.Progress,
		Operator: twin.Operator{
			Name: operator.Name, Namespace: d.clients.Namespace(pod.Namespace), ServiceAccount: pod.Spec.ServiceAccountName,
			Watches: operator.Watches(),
		},
		All:    judges(d.journal, "matches-fresh"),
		Settle: func(ctx context.Context) error { return settleTwins(ctx, d) },
	}
	if d.config.Profile.Pause != nil {
		config.PausePath = switchPath(d.config.Profile.Pause)
	}
	return twin.Make(ctx, config)
}

// settleTwins ignores the outcome, because whether the twins came up says more than whether reconciles failed.
func settleTwins(ctx context.Context, d *Drill) error {
	d.settler.BeginStep(true)
	_, err := d.settler.Advance(ctx, 0)
	if _, gaveUp := errors.AsType[settle.GaveUp](err); gaveUp {
		return d.programs.Blame(err)
	}
	if err != nil {
		return err
	}
	if err := d.checkHealth(); err != nil {
		return err
	}
	return d.watcher.FollowWritten(ctx)
}
