package plane

import (
	"context"
	"errors"
	"maps"

	"github.com/rolldrill/rolldrill/clusters/envtest"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
)

// A Snapshot is a simulated backend at one moment. Any number of backends can start from it.
type Snapshot struct {
	plane    *envtest.Snapshot
	kubelet  func(*kubelet.Kubelet)
	provider func(*provider)
}

func (s *simulated) Snapshot(ctx context.Context) (*Snapshot, error) {
	plane, err := s.plane.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return &Snapshot{plane: plane, kubelet: s.kubelet.Snapshot(), provider: s.provider.snapshot()}, nil
}

func (attached) Snapshot(context.Context) (*Snapshot, error) {
	return nil, errors.New("a cluster with real nodes cannot be copied")
}

func (p *provider) snapshot() (restore func(*provider)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	provided, known := maps.Clone(p.provided), p.known.Clone()
	return func(other *provider) { other.provided, other.known = maps.Clone(provided), known.Clone() }
}
