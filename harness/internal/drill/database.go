package drill

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/fakes/fepods"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/operator"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// startDatabase has the FE simulator follow the pods, if the profile has a database.
func (d *Drill) startDatabase(ctx context.Context) error {
	if d.Profile.Database == "" {
		return nil
	}
	d.fleet = fepods.New(d.admin, fepods.Reports{
		Member: func(m fepods.Member) {
			d.Journal.Add(trace.Event{Rev: m.Rev, Member: &trace.Member{
				Database: m.Database, Host: m.Host, Pod: m.Pod, By: m.By, Registered: m.Registered, Voter: m.Voter, Leader: m.Leader,
				Alive: m.Alive, Replicas: m.Tablets, Settings: m.Settings, Configured: m.Configured,
			}})
		},
		Statement: func(s fepods.Statement) {
			d.Journal.Add(trace.Event{Rev: s.Rev, SQL: &trace.SQL{
				Database: s.Database, Pod: s.Pod, By: s.By, Text: s.Text, Code: s.Code, Message: s.Message, Unsupported: s.Unsupported,
				Key: s.Key, Value: s.Value,
			}})
		},
		Doubt: d.doubt,
	})
	d.watcher.Observe = d.fleet.Observe
	if d.Attach != nil && d.Attach.FEPods {
		d.fleet.Forward(d.cluster.PortForward)
	}
	if d.FE == "" {
		return nil
	}
	disconnect, err := d.fleet.Redirect(ctx, d.FE)
	if err == nil {
		d.closers = append(d.closers, disconnect)
	}
	return err
}

func (d *Drill) serveDatabase(ctx context.Context, o *operator.Operator) {
	if d.fleet != nil && d.Sandbox {
		d.fes = d.fleet.Attach(ctx, o.Name, o.Listen, func() {
			if d.sqlKill.Add(-1) == 0 {
				o.Kill()
			}
		})
	}
}

// drains are held like pod transitions, so an operator that does not wait for one is always seen not to.
func (d *Drill) drains() (pending []kubelet.Transition) {
	if d.fleet == nil {
		return nil
	}
	drains := d.fleet.Drains()
	for _, name := range slices.Sorted(maps.Keys(drains)) {
		pending = append(pending, kubelet.Transition{Verb: "draining BEs of", Name: name, Make: drains[name]})
	}
	return pending
}

// SQL sends a statement to the cluster called namespace/name or, given "", to the only one.
func SQL(cluster, statement string) Action {
	return func(ctx context.Context, d *Drill) error {
		pods := map[string]types.NamespacedName{}
		for _, pod := range timeline.Build(d.Journal.Trace()).Pods {
			if !pod.Gone && d.Profile.Component(pod.Group.Component).Quorum != "" {
				pods[pod.Group.Whole().String()] = types.NamespacedName{Namespace: d.namespace(pod.Namespace), Name: pod.Name}
			}
		}
		name, names := cluster, slices.Sorted(maps.Keys(pods))
		switch {
		case name == "" && len(names) != 1:
			return inconclusive{fmt.Errorf("there are %d clusters; name one, as in {cluster: namespace/name, statement: ...}", len(names))}
		case name == "":
			name = names[0]
		case !slices.Contains(names, name):
			return inconclusive{fmt.Errorf("%s", input.Unknown("cluster", name, names))}
		}
		d.timers.unwatched = true
		if err := d.fleet.Exec(ctx, trace.ByScenario, pods[name], statement); err != nil {
			return inconclusive{err}
		}
		return nil
	}
}
