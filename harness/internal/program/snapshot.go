package program

import (
	"context"
	"maps"

	"github.com/rolldrill/rolldrill/harness/internal/proxy"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Snapshot returns a function that has a new Supervisor start the programs that run now, on a copy of this one's control plane.
// Each has its pod and its certificates, and has lost what it held in memory, as when a container restarts.
func (s *Supervisor) Snapshot() (restore func(context.Context, *Supervisor) error) {
	type started struct {
		release *release.Release
		role    trace.Role
	}
	var programs []started
	var locks []proxy.Lock
	for _, p := range s.running {
		programs = append(programs, started{p.Release, p.Role})
		locks = append(locks, p.proxy.Locks()...)
	}
	workloads, certificates := s.Workloads.Snapshot(), maps.Clone(s.Webhooks.certificates)
	return func(ctx context.Context, other *Supervisor) error {
		workloads(&other.Workloads)
		other.Webhooks.certificates = maps.Clone(certificates)
		if err := deleteLocks(ctx, other.config.Clients.Admin, locks); err != nil {
			return err
		}
		for _, p := range programs {
			if _, err := other.Start(ctx, p.release, p.role); err != nil {
				return err
			}
		}
		return nil
	}
}
