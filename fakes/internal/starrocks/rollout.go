package starrocks

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

const hashAnnotation = "starrocks.com/hash"

// sync writes the StatefulSets and, once their controller has caught up, takes the rollout one pod further.
func (o *operator) sync(ctx context.Context, c *cluster) error {
	mayWrite := o.advanceUpgrade(ctx, c)
	if !mayWrite {
		return nil
	}
	caughtUp := true
	for _, comp := range c.components {
		// On a new cluster the other components wait for an FE to register with.
		fe := c.components[0]
		if comp != fe && comp.set == nil && !fe.healthy() && !o.Has(startsTogether) {
			continue
		}
		replicas, err := o.scale(ctx, c, comp)
		if err != nil {
			return err
		}
		wrote, err := o.syncStatefulSet(ctx, c, comp, replicas)
		if err != nil {
			return err
		}
		if wrote || comp.set.Status.ObservedGeneration != comp.set.Generation || replicas != comp.replicas() {
			caughtUp = false
		}
	}
	if !caughtUp {
		return nil
	}
	return o.roll(ctx, c)
}

// syncStatefulSet creates or updates a component's StatefulSet. wrote is also true while that is being deleted.
func (o *operator) syncStatefulSet(ctx context.Context, c *cluster, comp *component, replicas int32) (wrote bool, err error) {
	want := o.statefulSet(c, comp)
	want.Spec.Replicas = &replicas
	want.Annotations = map[string]string{hashAnnotation: kit.Hash(want)}
	have := comp.set
	switch {
	case have == nil:
		for _, service := range c.services(comp) {
			if err := o.Create(ctx, service); client.IgnoreAlreadyExists(err) != nil {
				return false, err
			}
		}
		return true, o.Create(ctx, want)
	case have.DeletionTimestamp != nil:
		return true, nil
	case have.Annotations[hashAnnotation] == want.Annotations[hashAnnotation]:
		return false, nil
	case o.Has(skipsFE) && comp.role == "fe", o.Has(skipsCN) && comp.role == "cn":
		return false, nil
	case o.Has(recreatesWorkload) && have.Spec.ServiceName != want.Spec.ServiceName:
		return true, o.Delete(ctx, have, client.PropagationPolicy(metav1.DeletePropagationOrphan))
	}
	return true, o.Update(ctx, want)
}

// roll deletes one outdated pod of the first component that has any, if the cluster can spare it.
func (o *operator) roll(ctx context.Context, c *cluster) error {
	// FE goes last in an upgrade, and first in a downgrade.
	order := slices.Clone(c.components)
	if len(order) > 0 && !o.Has(feFirst) && !slices.ContainsFunc(order, (*component).downgrading) {
		order = append(order[1:], order[0])
	}
	if o.Has(assumesHealthy) && len(order) > 0 && order[0].role == "be" && order[0].replacing() {
		if _, err := c.fe.members(ctx, "be"); err != nil {
			order = order[1:]
		}
	}
	for _, comp := range order {
		others := order
		if o.Has(rollsTogether) {
			others = []*component{comp}
		}
		for _, pod := range o.podsToRestart(ctx, c, comp, others) {
			mayRestart := o.beforeRestart(ctx, c, comp)
			if !mayRestart {
				return nil
			}
			if err := o.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		if len(comp.outdated()) > 0 && !o.Has(rollsTogether) {
			break
		}
	}
	return nil
}

// podsToRestart returns the pods of a component that may be deleted now. others are the components that must be healthy for that.
func (o *operator) podsToRestart(ctx context.Context, c *cluster, comp *component, others []*component) []corev1.Pod {
	outdated := comp.outdated()
	if len(outdated) == 0 {
		return nil
	}
	if o.Has(impatient) && comp.replacing() {
		c.requeue = true
		justReplaced := slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool {
			// A creation time is cut to whole seconds, so this waits for at least one.
			isNew := comp.updated(p) && time.Since(p.CreationTimestamp.Time) < 2*time.Second
			return p.DeletionTimestamp != nil || isNew
		})
		if !justReplaced {
			return outdated[:1]
		}
	}
	if o.Has(trustsAlive) && comp.role == "be" {
		return nextIfAllAlive(ctx, c, outdated)
	}
	if slices.ContainsFunc(others, (*component).replacing) {
		return nil
	}
	if o.Has(allAtOnce) {
		return outdated
	}
	if o.Has(ignoresHealth) || allHealthy(others) {
		if comp.role == "be" && !o.Has(ignoresTablets) && !c.tabletsAreCurrent(ctx) {
			return nil
		}
		return o.pickNonLeader(ctx, c, comp, outdated)
	}
	// Replacing a pod that is down anyway costs nothing, and may be the fix.
	unready := slices.IndexFunc(outdated, func(p corev1.Pod) bool { return !ready(p) })
	if unready >= 0 && !o.Has(waitsForAll) {
		return outdated[unready : unready+1]
	}
	return nil
}

// nextIfAllAlive returns the first pod that is not terminating, if the FE lists no BE as dead.
func nextIfAllAlive(ctx context.Context, c *cluster, pods []corev1.Pod) []corev1.Pod {
	c.requeue = true
	alive, err := c.backendsAlive(ctx)
	next := slices.IndexFunc(pods, func(p corev1.Pod) bool { return p.DeletionTimestamp == nil })
	if err != nil || !alive || next < 0 {
		return nil
	}
	return pods[next : next+1]
}

// tabletsAreCurrent reports whether the FE is repairing no tablet. Otherwise it asks for another reconcile.
func (c *cluster) tabletsAreCurrent(ctx context.Context) bool {
	rows, err := c.fe.query(ctx, "SHOW PROC '/cluster_balance'")
	c.requeueOnError(ctx, err)
	repairing := slices.ContainsFunc(rows, func(row map[string]string) bool {
		return (row["Item"] == "pending_tablets" || row["Item"] == "running_tablets") && row["Number"] != "0"
	})
	if repairing {
		c.requeue = true
	}
	return err == nil && !repairing
}

// pickNonLeader returns the first of the pods, or the second if the first is the leading FE.
// It returns none if it cannot find out which FE leads.
func (o *operator) pickNonLeader(ctx context.Context, c *cluster, comp *component, pods []corev1.Pod) []corev1.Pod {
	if comp.role != "fe" || len(pods) == 1 || o.Has(leaderBlind) {
		return pods[:1]
	}
	members, err := c.fe.members(ctx, "fe")
	if err != nil {
		c.requeueOnError(ctx, err)
		return nil
	}
	if slices.ContainsFunc(members, func(m member) bool { return m.leader && m.pod == pods[0].Name }) {
		return pods[1:2]
	}
	return pods[:1]
}

// outdated returns the pods that are due a restart, less those that the user's update strategy holds back.
func (comp *component) outdated() []corev1.Pod {
	if comp.set == nil || comp.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return nil
	}
	partition := 0
	if rolling := comp.UpdateStrategy.RollingUpdate; rolling != nil && rolling.Partition != nil {
		partition = int(*rolling.Partition)
	}
	return slices.DeleteFunc(slices.Clone(comp.pods), func(p corev1.Pod) bool { return comp.updated(p) || kit.Ordinal(p.Name) < partition })
}

func (comp *component) updated(p corev1.Pod) bool {
	return p.Labels[appsv1.StatefulSetRevisionLabel] == comp.set.Status.UpdateRevision
}

// replacing reports whether a pod is terminating, missing, or up to date but not yet ready.
func (comp *component) replacing() bool {
	if comp.set == nil || len(comp.pods) != int(*comp.set.Spec.Replicas) {
		return true
	}
	return slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool {
		return p.DeletionTimestamp != nil || (comp.updated(p) && !ready(p))
	})
}

func (comp *component) healthy() bool {
	return !comp.replacing() && !slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool { return !ready(p) })
}

func (comp *component) downgrading() bool {
	return slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool {
		have, want := version(image(p.Spec)), version(comp.Image)
		return have != nil && want != nil && want.LessThan(have)
	})
}

func version(image string) *semver.Version {
	v, _ := semver.NewVersion(image[strings.LastIndex(image, ":")+1:])
	return v
}

func ready(p corev1.Pod) bool { return kit.Holds(&p, corev1.PodReady) }
