package starrocks

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

// scale returns how many pods a component may have for now. Members leave the database before their pods go.
func (o *operator) scale(ctx context.Context, c *cluster, comp *component) (int32, error) {
	want := comp.replicas()
	scalingIn := comp.set != nil && want < *comp.set.Spec.Replicas
	if !scalingIn || !o.deregisters(comp) {
		return want, nil
	}
	have := *comp.set.Spec.Replicas
	// A pod that has yet to start would register after it has been dropped.
	starting := slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning || p.DeletionTimestamp != nil })
	if starting || len(comp.pods) != int(have) || !c.hasQuorum() {
		return have, nil
	}
	members, err := c.fe.members(ctx, comp.role)
	if err != nil {
		c.requeueOnError(ctx, err)
		return have, nil
	}
	members = slices.DeleteFunc(members, func(m member) bool { return !strings.HasPrefix(m.pod, c.name(comp)+"-") })
	surplus := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return kit.Ordinal(m.pod) < int(want) })
	switch comp.role {
	case "fe":
		return o.dropFollower(ctx, c, comp, surplus)
	case "be":
		if len(surplus) > 0 {
			c.decommission(ctx, surplus)
			return have, nil
		}
	case "cn":
		if o.Has(sortsByName) {
			slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.pod, b.pod) })
			surplus = members[min(int(want), len(members)):]
		}
		if len(surplus) == 0 {
			return want, nil
		}
		if err := c.fe.exec(ctx, "ALTER SYSTEM DROP COMPUTE NODE "+addresses(surplus)); err != nil {
			c.requeueOnError(ctx, err)
			return have, nil
		}
	}
	return want, nil
}

// deregisters reports whether the operator takes a component's surplus members out of the database before it scales in.
func (o *operator) deregisters(comp *component) bool {
	switch comp.role {
	case "fe":
		return comp.replicas() != 0 && !o.Has(keepsVoters)
	case "be":
		return !o.Has(skipsDrain)
	case "cn":
		return true
	}
	return false
}

// dropFollower shrinks FE by one member, provided that all FE pods are healthy. It returns the replicas that FE may have.
func (o *operator) dropFollower(ctx context.Context, c *cluster, fe *component, surplus []member) (int32, error) {
	have := *fe.set.Spec.Replicas
	switch {
	case !fe.healthy():
		return have, nil
	case len(surplus) == 0 || surplus[0].pod != fe.pods[0].Name:
		return have - 1, nil
	case surplus[0].leader && have < 3:
		c.failure = "the leader cannot be dropped, and restarting it would lose the quorum"
		return have, nil
	case surplus[0].leader:
		// Another FE takes over while it restarts.
		return have, o.Delete(ctx, &fe.pods[0], client.Preconditions{UID: &fe.pods[0].UID})
	}
	if err := c.fe.exec(ctx, "ALTER SYSTEM DROP FOLLOWER "+surplus[0].address); err != nil {
		c.requeueOnError(ctx, err)
		return have, nil
	}
	return have - 1, nil
}

func (c *cluster) decommission(ctx context.Context, surplus []member) {
	var err error
	due := slices.DeleteFunc(slices.Clone(surplus), func(m member) bool { return m.draining })
	if len(due) > 0 {
		err = c.fe.exec(ctx, "ALTER SYSTEM DECOMMISSION BACKEND "+addresses(due))
	}
	if _, refused := errors.AsType[*mysql.MySQLError](err); refused {
		c.failure = err.Error()
	} else {
		c.requeue = true
	}
}

func addresses(members []member) string {
	var list []string
	for _, m := range members {
		list = append(list, m.address)
	}
	return strings.Join(list, ", ")
}

// hasQuorum reports whether a majority of the FE pods is ready.
func (c *cluster) hasQuorum() bool {
	fe := c.component("fe")
	if fe == nil || fe.set == nil {
		return false
	}
	up := 0
	for _, pod := range fe.pods {
		if ready(pod) && pod.DeletionTimestamp == nil {
			up++
		}
	}
	return 2*up > max(len(fe.pods), int(*fe.set.Spec.Replicas))
}
