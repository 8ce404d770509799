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
	if comp.set == nil || want >= *comp.set.Spec.Replicas || comp.role == "fe-proxy" ||
		comp.role == "fe" && (want == 0 || o.Has(keepsVoters)) || comp.role == "be" && o.Has(skipsDrain) {
		return want, nil
	}
	have := *comp.set.Spec.Replicas
	// A pod that has yet to start would register after it has been dropped.
	starting := slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning || p.DeletionTimestamp != nil })
	if starting || len(comp.pods) != int(have) || !c.quorate() {
		return have, nil
	}
	members, err := c.fe.members(ctx, comp.role)
	if c.retry(ctx, err) {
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
		if len(surplus) > 0 && c.retry(ctx, c.fe.exec(ctx, "ALTER SYSTEM DROP COMPUTE NODE "+addresses(surplus))) {
			return have, nil
		}
	}
	return want, nil
}

// dropFollower shrinks FE by one, while all of it is well.
func (o *operator) dropFollower(ctx context.Context, c *cluster, fe *component, surplus []member) (int32, error) {
	have := *fe.set.Spec.Replicas
	switch {
	case !fe.healthy():
		return have, nil
	case len(surplus) == 0 || surplus[0].pod != fe.pods[0].Name:
		return have - 1, nil
	case surplus[0].leader && have < 3:
		c.trouble = "the leader cannot be dropped, and restarting it would lose the quorum"
		return have, nil
	case surplus[0].leader:
		// Another FE takes over while it restarts.
		return have, o.Delete(ctx, &fe.pods[0], client.Preconditions{UID: &fe.pods[0].UID})
	case c.retry(ctx, c.fe.exec(ctx, "ALTER SYSTEM DROP FOLLOWER "+surplus[0].address)):
		return have, nil
	}
	return have - 1, nil
}

func (c *cluster) decommission(ctx context.Context, surplus []member) {
	var err error
	if due := slices.DeleteFunc(surplus, func(m member) bool { return m.draining }); len(due) > 0 {
		err = c.fe.exec(ctx, "ALTER SYSTEM DECOMMISSION BACKEND "+addresses(due))
	}
	if _, refused := errors.AsType[*mysql.MySQLError](err); refused {
		c.trouble = err.Error()
	} else {
		c.polling = true
	}
}

func addresses(members []member) string {
	var list []string
	for _, m := range members {
		list = append(list, m.address)
	}
	return strings.Join(list, ", ")
}

// quorate reports whether a majority of the FE pods is ready.
func (c *cluster) quorate() bool {
	fe, up := c.component("fe"), 0
	if fe == nil {
		return false
	}
	for _, pod := range fe.pods {
		if ready(pod) && pod.DeletionTimestamp == nil {
			up++
		}
	}
	return fe.set != nil && 2*up > max(len(fe.pods), int(*fe.set.Spec.Replicas))
}
