package program

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/webhook"
)

// Webhooks leads the API server to the webhooks that programs serve. Only Dial is safe for concurrent use.
type Webhooks struct {
	clients      *kube.Clients
	certificates map[*release.Release]map[string][]byte

	mu sync.Mutex
	// routes has the only addresses that the API server can reach.
	routes map[string]route
}

// A route ends at an address in a program's own network.
type route struct {
	dial    webhook.Dialer
	address string
}

// Prepare makes the certificate with which an installed release will serve its webhooks, if it has any.
func (w *Webhooks) Prepare(ctx context.Context, r *release.Release) error {
	if !r.HasWebhooks() {
		return nil
	}
	files, err := webhook.Supply(ctx, w.clients.Admin, r)
	if err != nil {
		return doubt.Step(fmt.Errorf("the webhooks of %s: %w", r.Label, err))
	}
	w.certificates[r] = files
	return nil
}

// Connect routes the API server to a program, if that serves all its webhooks by now. If not, awaited says which is missing.
func (w *Webhooks) Connect(ctx context.Context, p *Program) (awaited string, err error) {
	addresses, notReady, err := webhook.Routes(ctx, w.clients.Admin, p.Release, p.process.Dial)
	if err != nil {
		return "", err
	}
	if notReady != "" {
		return fmt.Sprintf("%s never served its webhook at %s", p.Name, notReady), nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for from, to := range addresses {
		w.routes[from] = route{p.process.Dial, to}
	}
	return "", nil
}

// Dial makes a connection for the API server.
func (w *Webhooks) Dial(ctx context.Context, address string) (net.Conn, error) {
	w.mu.Lock()
	found, ok := w.routes[address]
	w.mu.Unlock()
	if !ok {
		return nil, fmt.Errorf("no release serves %s", address)
	}
	return found.dial(ctx, found.address)
}
