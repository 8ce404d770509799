package starrocks

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

type status struct {
	Phase   string           `json:"phase"`
	Reason  string           `json:"reason,omitempty"`
	Upgrade upgrade          `json:"upgrade,omitzero"`
	Fe      *componentStatus `json:"starRocksFeStatus,omitempty"`
	Be      *componentStatus `json:"starRocksBeStatus,omitempty"`
	Cn      *componentStatus `json:"starRocksCnStatus,omitempty"`
}

type componentStatus struct {
	UpgradeState struct {
		Phase string `json:"phase"`
	} `json:"upgradeState"`
}

// updateStatus writes the status. Every reconcile ends with it, as in the real operator.
func (o *operator) updateStatus(ctx context.Context, c *cluster) error {
	s := status{
		Phase:   c.phase(),
		Reason:  cmp.Or(c.failure, c.upgrade.Reason),
		Upgrade: c.upgrade,
		Fe:      c.status("fe"),
		Be:      c.status("be"),
		Cn:      c.status("cn"),
	}
	if o.Has(alwaysRunning) {
		s.Phase = "running"
	}
	if err := kit.SetStatus(ctx, o.Client, c.object, s); err != nil {
		return err
	}
	if !o.Has(editsAnnotations) {
		return nil
	}
	patch := `{"metadata":{"annotations":{"starrocks.com/upgrade-state":"` + s.Phase + `"}}}`
	return o.Patch(ctx, c.object, client.RawPatch(types.MergePatchType, []byte(patch)))
}

func (c *cluster) phase() string {
	if c.failure != "" || c.upgrade.Phase == failed {
		return "failed"
	}
	upgrading := c.upgrade.Phase != "" && c.upgrade.Phase != completed
	if upgrading || slices.ContainsFunc(c.components, func(comp *component) bool { return !comp.done() }) {
		return "reconciling"
	}
	return "running"
}

// done reports whether a component is healthy, has the replicas that it asks for, and has no outdated pod.
func (comp *component) done() bool {
	if !comp.healthy() || *comp.set.Spec.Replicas != comp.replicas() {
		return false
	}
	return !slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool { return !comp.updated(p) })
}

// status gives a component the upgrade's phase, except that each is in progress only during its own turn.
func (c *cluster) status(role string) *componentStatus {
	comp := c.component(role)
	if comp == nil || !slices.Contains(c.upgrade.Components, role) {
		return nil
	}
	begun := comp.replacing() || slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool { return image(p.Spec) == comp.image() })
	s := &componentStatus{}
	switch {
	case c.upgrade.Phase != inProgress:
		s.UpgradeState.Phase = c.upgrade.Phase
	case !comp.imageChanging() && comp.healthy():
		s.UpgradeState.Phase = completed
	case begun:
		s.UpgradeState.Phase = inProgress
	default:
		s.UpgradeState.Phase = prepared
	}
	return s
}
