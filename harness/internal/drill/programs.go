package drill

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rolldrill/rolldrill/harness/internal/operator"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/webhook"
)

const (
	roleOperator  = "operator"
	roleCompanion = "companion"
	roleTool      = "tool"
)

// programs returns the companions, the operator and the tool.
func (d *Drill) programs() []*operator.Operator {
	return slices.DeleteFunc(append(slices.Clone(d.companions), d.operator, d.tool), func(o *operator.Operator) bool { return o == nil })
}

func (d *Drill) stop(o *operator.Operator) {
	o.Stop()
	d.companions = slices.DeleteFunc(d.companions, func(c *operator.Operator) bool { return c == o })
	switch o {
	case d.tool:
		d.tool = nil
	case d.operator:
		if d.operator, d.fes = nil, nil; d.fleet != nil {
			d.fleet.Detach()
		}
	}
}

func (d *Drill) start(ctx context.Context, r *release.Release, role string) error {
	d.starts[role]++
	site := operator.Site{
		Config: d.config, Admin: d.admin, Journal: d.Journal, Sandbox: d.Sandbox, Scratch: d.scratch,
		Namespace: d.namespace(r.Pod.Namespace), AnyAddress: d.cluster != nil,
		Certificates: d.certificates[r], Watching: d.watching, NoDatabase: d.fleet == nil || !d.Sandbox,
		Log: filepath.Join(d.scratch, fmt.Sprintf("%s-%d.log", role, d.starts[role])),
	}
	if role != roleCompanion {
		site.Faults = &d.apiFaults
	}
	if role == roleOperator {
		site.Furnish = d.serveDatabase
	}
	started, err := operator.Start(ctx, site, role, r)
	switch {
	case err != nil:
		return fmt.Errorf("starting the %s: %w", role, err)
	case role == roleOperator:
		d.operator, d.timers, d.attention = started, timers{}, attention{fresh: true}
	case role == roleTool:
		d.tool = started
	default:
		d.companions = append(d.companions, started)
	}
	return nil
}

// revive starts again whatever a fault has killed, and reports whether there was anything.
func (d *Drill) revive(ctx context.Context) (bool, error) {
	i := slices.IndexFunc(d.programs(), func(o *operator.Operator) bool { return o.Killed.Load() })
	if i < 0 {
		return false, nil
	}
	o := d.programs()[i]
	d.stop(o)
	d.note(o.Name + " was killed by a fault, and started again")
	if err := o.Resign(ctx); err != nil {
		return true, err
	}
	if err := d.start(ctx, o.Release, o.Role); err != nil || !o.Release.HasWebhooks() {
		return true, err
	}
	return true, d.awaitWebhooks(ctx, d.operator)
}

func (d *Drill) awaitWebhooks(ctx context.Context, o *operator.Operator) error {
	for {
		limited, cancel := context.WithTimeout(ctx, d.Patience)
		routes, waiting, err := webhook.Routes(limited, d.admin, o.Release, o.Dial)
		if cancel(); err != nil || waiting == nil {
			d.routes.add(o, routes)
			d.awaited = ""
			return err
		}
		d.awaited = fmt.Sprintf("%s never served its webhook at %v", o.Name, waiting)
		if err := d.pause(ctx, idlePoll); err != nil {
			return err
		}
	}
}

// routes are the only addresses that the API server can reach. They are safe for concurrent use.
type routes struct{ table sync.Map }

type route struct {
	program *operator.Operator
	address string
}

func (r *routes) add(o *operator.Operator, addresses map[string]string) {
	for from, to := range addresses {
		r.table.Store(from, route{o, to})
	}
}

func (r *routes) dial(ctx context.Context, address string) (net.Conn, error) {
	if found, ok := r.table.Load(address); ok {
		return found.(route).program.Dial(ctx, found.(route).address)
	}
	return nil, fmt.Errorf("no release serves %s", address)
}
