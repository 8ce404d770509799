package drill

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/operator"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/webhook"
)

// Swap stops the running operator, if any, then installs and starts a release. Companions that both have keep running.
func Swap(r *release.Release) Action {
	return func(ctx context.Context, d *Drill) error {
		if err := d.uninstall(ctx, d.operator); err != nil {
			return err
		}
		for _, c := range d.programs() {
			if !slices.ContainsFunc(r.Companions, c.Release.Same) {
				if err := d.uninstall(ctx, c); err != nil {
					return err
				}
			}
		}
		var due []*release.Release
		for _, c := range r.Companions {
			if !slices.ContainsFunc(d.companions, func(running *operator.Operator) bool { return running.Release.Same(c) }) {
				due = append(due, c)
			}
		}
		if err := d.launch(ctx, append(due, r)); err != nil {
			return err
		}
		d.timers, d.attention = timers{}, attention{fresh: true}
		return nil
	}
}

// programs returns the companions and the operator.
func (d *Drill) programs() []*operator.Operator {
	if d.operator == nil {
		return slices.Clone(d.companions)
	}
	return append(slices.Clone(d.companions), d.operator)
}

func (d *Drill) stop(o *operator.Operator) {
	o.Stop()
	d.companions = slices.DeleteFunc(d.companions, func(c *operator.Operator) bool { return c == o })
	if o == d.operator {
		if d.operator, d.site = nil, nil; d.fleet != nil {
			d.fleet.Detach()
		}
	}
}

// uninstall also takes away a release's webhooks, and its RBAC, which would hide a verb that the next one lacks.
func (d *Drill) uninstall(ctx context.Context, o *operator.Operator) error {
	if o == nil {
		return nil
	}
	d.stop(o)
	for _, m := range slices.Backward(o.Release.Manifests) {
		if m.GVK.Group == rbacv1.GroupName || release.IsWebhookConfiguration(m) {
			object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: m.Name, Namespace: cmp.Or(m.Namespace, o.Release.Pod.Namespace)}}
			object.SetGroupVersionKind(m.GVK)
			if err := d.admin.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	if err := d.awaitCalm(ctx); err != nil {
		return err
	}
	return o.Resign(ctx)
}

// launch installs releases and starts them. The last is the operator.
//
// A kind with a conversion webhook cannot be read before its program runs. So all start first, and
// their writes to custom resources are held until the recorder is watching.
func (d *Drill) launch(ctx context.Context, releases []*release.Release) error {
	d.watcher.SuspendCustom()
	watching := make(chan struct{})
	defer close(watching)
	certificates := make([]map[string][]byte, len(releases))
	for i, r := range releases {
		if err := d.install(ctx, r); err != nil {
			return err
		}
		if r.HasWebhooks() {
			var err error
			if certificates[i], err = webhook.Supply(ctx, d.admin, r); err != nil {
				return inconclusive{fmt.Errorf("the webhooks of %s: %w", r.Label, err)}
			}
		}
	}
	// The API server learns of new CRDs and RBAC through watches of its own.
	if err := d.awaitCalm(ctx); err != nil {
		return err
	}
	for i, r := range releases {
		if err := d.start(ctx, r, i == len(releases)-1, certificates[i], watching); err != nil {
			return err
		}
	}
	for _, o := range d.programs() {
		if slices.Contains(releases, o.Release) && o.Release.HasWebhooks() {
			if err := d.awaitWebhooks(ctx, o); err != nil {
				return err
			}
		}
	}
	return d.followCRDs(ctx, true)
}

func (d *Drill) install(ctx context.Context, r *release.Release) error {
	for _, note := range r.Notes {
		d.note(note)
	}
	if err := d.ensureNamespace(ctx, r.Pod.Namespace); err != nil {
		return err
	}
	for _, m := range r.Manifests {
		if err := d.apply(ctx, d.admin, m, r.Pod.Namespace); err != nil {
			return err
		}
	}
	return nil
}

func (d *Drill) start(ctx context.Context, r *release.Release, main bool, certificates map[string][]byte, watching <-chan struct{}) error {
	role := "companion"
	site := operator.Site{
		Config: d.plane.Config, Admin: d.admin, Journal: d.Journal, Sandbox: d.Sandbox, Scratch: d.plane.Dir,
		Certificates: certificates, Watching: watching, NoDatabase: d.fleet == nil || !d.Sandbox,
	}
	if main {
		role, site.Furnish = "operator", d.serveDatabase
	}
	d.starts[role]++
	site.Log = filepath.Join(d.plane.Dir, fmt.Sprintf("%s-%d.log", role, d.starts[role]))
	started, err := operator.Start(ctx, site, role, r)
	if err != nil {
		return fmt.Errorf("starting the %s: %w", role, err)
	}
	if main {
		d.operator = started
	} else {
		d.companions = append(d.companions, started)
	}
	return nil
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
