package drill

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// recordUnwatched records, at the end of a step, what no watch has shown: the kinds that were written for the
// first time, and what CRDs have done to their objects.
func recordUnwatched(ctx context.Context, d *Drill) error {
	if err := d.watcher.FollowWritten(ctx); err != nil {
		return err
	}
	crds, err := d.installer.CRDs.List(ctx)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if !judges(d.journal, "crd-safe") && !mayLoseInConversion(d.journal, &crd) {
			continue
		}
		if err := recorder.RecordViews(ctx, d.journal, d.clients.Admin, &crd); err != nil {
			return err
		}
	}
	return d.watcher.Reread(ctx)
}

// mayLoseInConversion reports whether a CRD has objects, so that their views show what a later conversion loses.
// One that could not be read during setup is left alone, since the server takes seconds to give up each time.
func mayLoseInConversion(journal *recorder.Journal, crd *apiextensionsv1.CustomResourceDefinition) bool {
	events := journal.Trace().Events
	judged := slices.IndexFunc(events, func(e trace.Event) bool { return e.Step != nil && !e.Step.Setup })
	if judged >= 0 {
		events = events[:judged]
	}
	failed := slices.ContainsFunc(events, func(e trace.Event) bool { return e.View != nil && e.View.Of == crd.Name })
	return !failed && journal.Live(func(o *trace.Object) bool { return o.Custom && o.Kind == crd.Spec.Names.Kind }) != nil
}
