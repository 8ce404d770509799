package install

import (
	"context"
	"maps"

	clone "github.com/huandu/go-clone/generic"
)

// Snapshot returns a function that has a new Installer go on from where this one is now, on a copy of its control plane.
// The function returns when that serves every CRD.
func (i *Installer) Snapshot() (restore func(context.Context, *Installer) error) {
	adopted, applied, generations := clone.Clone(i.adopted), clone.Clone(i.CRDs.applied), maps.Clone(i.CRDs.generations)
	return func(ctx context.Context, other *Installer) error {
		other.adopted, other.CRDs.applied, other.CRDs.generations = clone.Clone(adopted), clone.Clone(applied), maps.Clone(generations)
		for name := range generations {
			if err := other.CRDs.await(ctx, name); err != nil {
				return err
			}
		}
		return nil
	}
}
