package drill

import (
	"context"
	"time"
)

// keep leaves the control plane up until ctx ends. Nothing more is recorded. The faults that the
// scenario left in force are put back first, so that what the user finds is the incident.
func (d *Drill) keep(ctx context.Context) error {
	var databases map[string]string
	if d.fleet != nil {
		databases = d.fleet.Expose(ctx)
	}
	announce := d.Keep(d.backend.Kubeconfig(), databases)
	d.Journal.Seal()
	for _, spec := range d.unhealed {
		if spec.NeedsNodes() {
			_ = d.take(ctx, Step{Run: Inject(spec)})
		}
	}
	announce()
	for {
		pending, _, _ := d.backend.Pending(ctx)
		for _, t := range append(pending, d.drains()...) {
			_ = t.Apply(ctx)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(5 * idlePoll):
		}
		if err := d.backend.Err(); err != nil {
			return err
		}
	}
}
