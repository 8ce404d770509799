package podnet

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Lead makes a pod the leader of its cluster, as an answer may.
func (n *Network) Lead(ctx context.Context, name types.NamespacedName) error {
	var refusal error
	err := n.model.atRevision(ctx, name, func(c *cluster, rev int64) { refusal = n.model.lead(c, name.Name, rev) })
	return errors.Join(err, refusal)
}

// lead takes nil for a pod that is of no cluster. The caller holds the lock.
func (m *model) lead(c *cluster, name string, rev int64) error {
	if c == nil || c.pods[name].Gone {
		return errors.New("no cluster has a pod of that name")
	}
	p := c.pods[name]
	if leader := m.directory.profile.Leader; leader != nil && p.Component != leader.Component {
		return fmt.Errorf("only a pod of the component %s can lead", leader.Component)
	}
	if !p.Up {
		return errors.New("it is not up")
	}
	m.setLeader(c, name, rev, trace.ByScenario)
	m.refresh(c, rev, trace.ByScenario)
	if c.leader != name {
		return fmt.Errorf("the model of the pods has %q lead all the same", c.leader)
	}
	return nil
}
