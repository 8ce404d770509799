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

// upgrade is all that the operator remembers of one. It lives in the status, and each phase is
// written there before the next acts, so the operator may be killed at any point.
type upgrade struct {
	Phase string `json:"phase,omitempty"`
	// Generation is that of the resource when it was detected, and Images are the wanted ones then.
	Generation int64    `json:"generation,omitempty"`
	Images     []string `json:"images,omitempty"`
	// Components are those that get a new image.
	Components []string `json:"components,omitempty"`
	// Earlier holds the settings that are yet to be restored.
	Earlier  map[string]string `json:"earlier,omitempty"`
	Attempts int               `json:"attempts,omitempty"`
	Reason   string            `json:"reason,omitempty"`
}

// changing reports whether the component has, or would make, a pod with another image than it asks for.
func (comp *component) changing() bool {
	return comp.set != nil && comp.role != "fe-proxy" && (image(comp.set.Spec.Template.Spec) != comp.image() ||
		slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool { return image(p.Spec) != comp.image() }))
}

// detect starts an upgrade if one is due. A failed one is tried again once the resource has been edited.
func (o *operator) detect(c *cluster) bool {
	u, next := &c.upgrade, upgrade{Phase: detected, Generation: c.object.GetGeneration(), Earlier: c.upgrade.Earlier}
	for _, comp := range c.components {
		if next.Images = append(next.Images, comp.image()); comp.changing() {
			next.Components = append(next.Components, comp.role)
		}
	}
	switch u.Phase {
	case "", completed:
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
		// The new images may be what brings the quorum back.
		if u.Images = next.Images; next.Components == nil || !c.quorate() {
			u.Phase = inProgress
			return true
		}
		if o.Has(forgetsOnRevert) {
			next.Earlier = nil
		}
	}
	if next.Components != nil {
		*u = next
	}
	return next.Components != nil
}

// advanceUpgrade takes an upgrade one phase further, and reports whether the workloads may be written.
func (o *operator) advanceUpgrade(ctx context.Context, c *cluster) bool {
	u := &c.upgrade
	if o.detect(c) {
		return false
	}
	if u.Phase == "" || u.Phase == completed {
		return true
	}
	// Without a quorum no hook can succeed, and waiting for one is no attempt.
	if !c.quorate() {
		return u.Phase == inProgress
	}
	switch u.Phase {
	case detected:
		err := o.remember(ctx, c)
		if err == nil && o.Has(savesLate) {
			err = o.suspend(ctx, c)
		}
		o.attempt(ctx, c, preparing, err)
	case preparing:
		o.attempt(ctx, c, prepared, o.prepare(ctx, c))
	case prepared:
		u.Phase = inProgress
	case inProgress:
		if !c.healthy() || slices.ContainsFunc(c.components, (*component).changing) {
			return true
		}
		if o.backendsAlive(ctx, c) && !c.retry(ctx, o.restore(ctx, c)) {
			o.attempt(ctx, c, completed, o.runCustom(ctx, c, "post_upgrade"))
		}
	case failed:
		// A restore is owed for as long as it takes.
		c.retry(ctx, o.restore(ctx, c))
	}
	return false
}

// attempt moves on to a phase or, after an error, counts a try. Writing the count brings the next one.
func (o *operator) attempt(ctx context.Context, c *cluster, phase string, err error) {
	u := &c.upgrade
	if err == nil || o.Has(ignoresHookErrors) {
		u.Phase, u.Attempts, u.Reason = phase, 0, ""
		return
	}
	log.FromContext(ctx).Info("a hook failed", "error", err)
	if u.Attempts, u.Reason = u.Attempts+1, err.Error(); u.Attempts >= maxAttempts {
		u.Phase = failed
	}
}

// guard reports whether a pod of the component may go. A restarted FE has forgotten the settings, so they are set each time.
func (o *operator) guard(ctx context.Context, c *cluster, comp *component) bool {
	late := o.Has(lateHooks) && !slices.ContainsFunc(comp.pods, comp.updated)
	if c.upgrade.Phase != inProgress || c.upgrade.Earlier == nil || late || o.Has(setsOnce) || !c.quorate() {
		return true
	}
	if o.Has(undoesEarly) && comp.role == "be" && len(comp.outdated()) == 1 {
		return c.fe.set(ctx, c.upgrade.Earlier) == nil
	}
	o.attempt(ctx, c, inProgress, o.suspend(ctx, c))
	return c.upgrade.Attempts == 0
}

func (o *operator) backendsAlive(ctx context.Context, c *cluster) bool {
	be := c.component("be")
	if be == nil {
		return true
	}
	members, err := c.fe.members(ctx, "be")
	dead := slices.ContainsFunc(members, func(m member) bool {
		return !m.alive && slices.ContainsFunc(be.pods, func(p corev1.Pod) bool { return p.Name == m.pod })
	})
	c.polling = c.polling || dead
	return !c.retry(ctx, err) && !dead
}
