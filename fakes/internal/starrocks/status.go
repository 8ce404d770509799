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

// report ends every reconcile with a status update, as the real operator does.
func (o *operator) report(ctx context.Context, c *cluster) error {
	s := status{Phase: "running", Reason: cmp.Or(c.trouble, c.upgrade.Reason), Upgrade: c.upgrade, Fe: c.status("fe"), Be: c.status("be"), Cn: c.status("cn")}
	switch {
	case o.Has(alwaysRunning):
	case c.trouble != "" || c.upgrade.Phase == failed:
		s.Phase = "failed"
	case cmp.Or(c.upgrade.Phase, completed) != completed || slices.ContainsFunc(c.components, func(comp *component) bool { return !comp.done() }):
		s.Phase = "reconciling"
	}
	if err := kit.SetStatus(ctx, o.Client, c.object, s); err != nil || !o.Has(editsAnnotations) {
		return err
	}
	return o.Patch(ctx, c.object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"starrocks.com/upgrade-state":"`+s.Phase+`"}}}`)))
}

func (comp *component) done() bool {
	return comp.healthy() && *comp.set.Spec.Replicas == comp.replicas() && !slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool { return !comp.updated(p) })
}

// status gives a component the upgrade's phase, except that each is in progress only during its own turn.
func (c *cluster) status(role string) *componentStatus {
	comp, s := c.component(role), &componentStatus{}
	if comp == nil || !slices.Contains(c.upgrade.Components, role) {
		return nil
	}
	begun := comp.replacing() || slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool { return image(p.Spec) == comp.image() })
	switch phase := &s.UpgradeState.Phase; {
	case c.upgrade.Phase != inProgress:
		*phase = c.upgrade.Phase
	case !comp.changing() && comp.healthy():
		*phase = completed
	case begun:
		*phase = inProgress
	default:
		*phase = prepared
	}
	return s
}
