package starrocks

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// The phases of an upgrade.
const (
	detected   = "Detected"
	preparing  = "Preparing"
	prepared   = "Ready"
	inProgress = "InProgress"
	completed  = "Completed"
	failed     = "Failed"
)

const maxAttempts = 3

// upgrade is the state of an upgrade. It lives in the status, and each phase is written there
// before the operator acts on it, so the operator may be killed at any point.
type upgrade struct {
	Phase string `json:"phase,omitempty"`
	// Generation and Images are those that the resource had when the upgrade was detected.
	Generation int64    `json:"generation,omitempty"`
	Images     []string `json:"images,omitempty"`
	// Components are those that get a new image.
	Components []string `json:"components,omitempty"`
	// Earlier holds the settings that are yet to be restored.
	Earlier  map[string]string `json:"earlier,omitempty"`
	Attempts int               `json:"attempts,omitempty"`
	Reason   string            `json:"reason,omitempty"`
}

// imageChanging reports whether the component's StatefulSet, or one of its pods, has another image than it asks for.
func (comp *component) imageChanging() bool {
	if comp.set == nil || comp.role == "fe-proxy" {
		return false
	}
	if image(comp.set.Spec.Template.Spec) != comp.image() {
		return true
	}
	return slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool { return image(p.Spec) != comp.image() })
}

// detect starts an upgrade if one is due, and reports whether it did. It also starts over if the images
// change in mid-upgrade, or if the resource is edited after a failure.
func (o *operator) detect(c *cluster) bool {
	u := &c.upgrade
	next := upgrade{Phase: detected, Generation: c.object.GetGeneration(), Earlier: c.upgrade.Earlier}
	for _, comp := range c.components {
		next.Images = append(next.Images, comp.image())
		if comp.imageChanging() {
			next.Components = append(next.Components, comp.role)
		}
	}
	switch u.Phase {
	case "", completed:
		// No earlier upgrade is in the way.
	case failed:
		if u.Generation == next.Generation {
			return false
		}
		if next.Components == nil && u.Earlier == nil {
			*u = upgrade{}
		}
	default:
		if slices.Equal(u.Images, next.Images) {
			return false
		}
		u.Images = next.Images
		// Without a quorum the hooks are skipped, because the new images may be what brings it back.
		if next.Components == nil || !c.hasQuorum() {
			u.Phase = inProgress
			return true
		}
		if o.Has(forgetsOnRevert) {
			next.Earlier = nil
		}
	}
	if next.Components == nil {
		return false
	}
	*u = next
	return true
}

// advanceUpgrade takes an upgrade one phase further, and reports whether the workloads may be written.
func (o *operator) advanceUpgrade(ctx context.Context, c *cluster) bool {
	u := &c.upgrade
	started := o.detect(c)
	if started {
		return false
	}
	if u.Phase == "" || u.Phase == completed {
		return true
	}
	// No hook can succeed without a quorum, so waiting for one does not count as an attempt.
	if !c.hasQuorum() {
		return u.Phase == inProgress
	}
	switch u.Phase {
	case detected:
		err := o.saveSettings(ctx, c)
		if err == nil && o.Has(savesLate) {
			err = o.suspend(ctx, c)
		}
		o.recordAttempt(ctx, c, preparing, err)
	case preparing:
		err := o.prepare(ctx, c)
		o.recordAttempt(ctx, c, prepared, err)
	case prepared:
		u.Phase = inProgress
	case inProgress:
		if !c.healthy() || slices.ContainsFunc(c.components, (*component).imageChanging) {
			return true
		}
		o.finishUpgrade(ctx, c)
	case failed:
		// The settings must be restored, however many tries that takes.
		err := o.restore(ctx, c)
		c.requeueOnError(ctx, err)
	}
	return false
}

// finishUpgrade waits until the FE sees every BE alive, and then restores the settings and runs the last hook.
func (o *operator) finishUpgrade(ctx context.Context, c *cluster) {
	alive, err := c.backendsAlive(ctx)
	if err != nil {
		c.requeueOnError(ctx, err)
		return
	}
	if !alive {
		c.requeue = true
		return
	}
	if err := o.restore(ctx, c); err != nil {
		c.requeueOnError(ctx, err)
		return
	}
	err = o.runCustom(ctx, c, "post_upgrade")
	o.recordAttempt(ctx, c, completed, err)
}

// recordAttempt moves on to a phase or, after an error, counts a failed attempt.
// Writing the count to the status triggers the next attempt.
func (o *operator) recordAttempt(ctx context.Context, c *cluster, phase string, err error) {
	u := &c.upgrade
	if err == nil || o.Has(ignoresHookErrors) {
		u.Phase = phase
		u.Attempts = 0
		u.Reason = ""
		return
	}
	log.FromContext(ctx).Info("a hook failed", "error", err)
	u.Attempts++
	u.Reason = err.Error()
	if u.Attempts >= maxAttempts {
		u.Phase = failed
	}
}

// beforeRestart sends the settings again, because an FE that has restarted has forgotten them.
// It reports whether a pod of the component may now be deleted.
func (o *operator) beforeRestart(ctx context.Context, c *cluster, comp *component) bool {
	if c.upgrade.Phase != inProgress || c.upgrade.Earlier == nil || !c.hasQuorum() {
		return true
	}
	firstPod := !slices.ContainsFunc(comp.pods, comp.updated)
	if o.Has(setsOnce) || (o.Has(lateHooks) && firstPod) {
		return true
	}
	if o.Has(undoesEarly) && comp.role == "be" && len(comp.outdated()) == 1 {
		err := c.fe.set(ctx, c.upgrade.Earlier)
		return err == nil
	}
	err := o.suspend(ctx, c)
	o.recordAttempt(ctx, c, inProgress, err)
	return c.upgrade.Attempts == 0
}

// backendsAlive reports whether the FE lists none of the BE pods as dead.
func (c *cluster) backendsAlive(ctx context.Context) (bool, error) {
	be := c.component("be")
	if be == nil {
		return true, nil
	}
	members, err := c.fe.members(ctx, "be")
	if err != nil {
		return false, err
	}
	for _, m := range members {
		if !m.alive && slices.ContainsFunc(be.pods, func(p corev1.Pod) bool { return p.Name == m.pod }) {
			return false, nil
		}
	}
	return true, nil
}
