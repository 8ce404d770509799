package drill

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rolldrill/rolldrill/harness/internal/podnet"
	"github.com/rolldrill/rolldrill/harness/internal/products"
	"github.com/rolldrill/rolldrill/harness/internal/program"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func (d *Drill) startNetwork(ctx context.Context) error {
	config := products.Config{
		Client: d.clients.Admin, Journal: d.journal, Address: d.config.DatabaseAddress,
		Executed: func(by string) { d.network.Executed(by) },
		Now:      d.operatorTime,
		// Outside the sandbox the operator cannot tell the database anything, so the database must not punish it for that.
		Probed: d.config.Sandbox && !d.backend.Site().Remote,
	}
	if d.config.Profile.CatchUp != nil {
		config.CatchUp = d.config.Profile.CatchUp.Duration
	}
	if d.config.DatabaseInPods {
		config.PortForward = d.backend.PortForward
	}
	database, err := products.StartDatabase(ctx, d.config.Profile.Database, config)
	if err != nil {
		return err
	}
	d.database = database
	d.closers = append(d.closers, database.Close)
	d.models, err = products.Combine(d.config.Product, d.config.Profile, database)
	if err != nil {
		return err
	}
	d.network = podnet.New(d.clients.Admin, d.journal, d.config.Profile, d.models)
	return nil
}

// observer returns a function that shows a change to the parts that follow the pods.
func observer(database products.Database, network *podnet.Network) func(*unstructured.Unstructured, int64, bool) {
	return func(object *unstructured.Unstructured, rev int64, gone bool) {
		database.Follow(object, rev, gone)
		network.Observe(object, rev, gone)
	}
}

// setUpProgram introduces a program that is about to start to the parts that deal with it.
func (d *Drill) setUpProgram(ctx context.Context, p *program.Program) error {
	if p.Role == trace.RoleOperator {
		d.settler.OperatorStarted()
		p.OnStop(d.settler.OperatorStopped)
		d.evidence.OperatorStarted(p.Name, p)
		p.OnStop(d.evidence.OperatorStopped)
	}
	// Outside the sandbox, a program's network is the machine's, and nothing of the cluster is put on it.
	if !d.config.Sandbox {
		return nil
	}
	return d.network.Join(ctx, p.Name, p.Namespace, p)
}
