// Package starrocks is a stand-in for the StarRocks operator. It takes the real resource's shape.
// Versions 1 and 2 render the same pods; 2 only labels its StatefulSets differently.
package starrocks

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

//go:embed crd.yaml
var crd string

// Manifests are the release's CRD, RBAC and Deployment.
func Manifests(_ string, flaws []string) string {
	account := kit.Account("starrocks", `"", apps, starrocks.com`, "pods, services, configmaps, secrets, statefulsets, starrocksclusters, starrocksclusters/status")
	if slices.Contains(flaws, lacksVerb) {
		account = strings.Replace(account, "update, ", "", 1)
	}
	return crd + account
}

const (
	newPreStop        = "new-prestop"
	latePreStop       = "late-prestop"
	envOrder          = "env-order"
	emptyAffinity     = "empty-affinity"
	rollsTogether     = "rolls-together"
	feFirst           = "fe-first"
	ignoresHealth     = "ignores-health"
	allAtOnce         = "all-at-once"
	restartsTwice     = "restarts-twice"
	skipsFE           = "skips-fe"
	editsAnnotations  = "edits-annotations"
	immutableField    = "immutable-field"
	recreatesWorkload = "recreates-workload"
	hangs             = "hangs"
	startsTogether    = "starts-together"
	leaderBlind       = "leader-blind"
	noHooks           = "no-hooks"
	lateHooks         = "late-hooks"
	noPostHook        = "no-post-hook"
	restores2000      = "restores-2000"
	setsOnce          = "sets-once"
	forgetsOnRevert   = "forgets-on-revert"
	ignoresHookErrors = "ignores-hook-errors"
	alwaysRunning     = "always-running"
	keepsVoters       = "keeps-voters"
	skipsDrain        = "skips-drain"
	newProbe          = "new-probe"
	hashesEmpty       = "hashes-empty"
	shufflesEnv       = "shuffles-env"
	impatient         = "impatient"
	assumesHealthy    = "assumes-healthy"
	undoesEarly       = "undoes-early"
	waitsForAll       = "waits-for-all"
	lacksVerb         = "lacks-verb"
	savesLate         = "saves-late"
	sortsByName       = "sorts-by-name"
	skipsCN           = "skips-cn"
	ignoresVolumes    = "ignores-volumes"
	orderedReady      = "ordered-ready"
	keepsClaims       = "keeps-claims"
	trustsAlive       = "trusts-alive"
	trustsSetError    = "trusts-set-error"
	ignoresTablets    = "ignores-tablets"
)

// Flaws names each flaw and says what it does.
var Flaws = []kit.Flaw{
	{Name: newPreStop, Effect: "changes the preStop command of every pod"},
	{Name: latePreStop, Effect: "does the same, from a timer, a second after it first reconciles"},
	{Name: envOrder, Effect: "renders the same env in another order"},
	{Name: emptyAffinity, Effect: "renders an absent affinity as {}"},
	{Name: rollsTogether, Effect: "rolls all components at the same time"},
	{Name: feFirst, Effect: "rolls FE first, whatever the direction"},
	{Name: ignoresHealth, Effect: "takes the next pod down though another is unready"},
	{Name: allAtOnce, Effect: "takes all pods of a component down together"},
	{Name: restartsTwice, Effect: "rolls a second time to record a new image in an annotation"},
	{Name: skipsFE, Effect: "never updates the FE StatefulSet"},
	{Name: editsAnnotations, Effect: "keeps its state in an annotation of the user's resource"},
	{Name: immutableField, Effect: "tries to change a StatefulSet's serviceName"},
	{Name: recreatesWorkload, Effect: "deletes and recreates each StatefulSet, leaving its pods"},
	{Name: hangs, Effect: "never returns from a reconcile"},
	{Name: startsTogether, Effect: "creates BE and CN without waiting for FE"},
	{Name: leaderBlind, Effect: "rolls FE by ordinal, whichever leads"},
	{Name: noHooks, Effect: "sends no upgrade hook"},
	{Name: lateHooks, Effect: "sends its pre-hooks only after the first pod has restarted"},
	{Name: noPostHook, Effect: "never sets the settings back"},
	{Name: restores2000, Effect: "sets max_scheduling_tablets back to 2000, whatever it was"},
	{Name: setsOnce, Effect: "does not set the settings again after the FEs have restarted"},
	{Name: forgetsOnRevert, Effect: "reads the earlier settings anew when the images change in mid-upgrade"},
	{Name: ignoresHookErrors, Effect: "goes on with an upgrade whose hooks failed"},
	{Name: alwaysRunning, Effect: "reports the phase running, whatever the pods do"},
	{Name: keepsVoters, Effect: "scales FE in without dropping the followers"},
	{Name: skipsDrain, Effect: "scales BE in without decommissioning"},
	{Name: sortsByName, Effect: "picks the CNs to drop by sorting names, so that 9 comes after 10"},
	{Name: newProbe, Effect: "changes the default readiness probe"},
	{Name: hashesEmpty, Effect: "hashes an absent nodeSelector as {} into a pod annotation"},
	{Name: shufflesEnv, Effect: "renders env in another order each time that it starts"},
	{Name: impatient, Effect: "gives a new pod a second to turn ready, and then goes on to the next"},
	{Name: assumesHealthy, Effect: "takes BE to be done if it cannot ask the FE about it"},
	{Name: undoesEarly, Effect: "sets the settings back just before the last BE goes down"},
	{Name: waitsForAll, Effect: "replaces a broken pod only once all pods are ready"},
	{Name: lacksVerb, Effect: "ships RBAC without the verb update"},
	{Name: savesLate, Effect: "changes the settings before it has stored their earlier values"},
	{Name: skipsCN, Effect: "never updates the CN StatefulSet"},
	{Name: ignoresVolumes, Effect: "gives no pod the storage volumes that the resource asks for"},
	{Name: orderedReady, Effect: "starts the pods of a StatefulSet one by one, each when the last is ready"},
	{Name: keepsClaims, Effect: "keeps the claims of pods that are scaled in, whatever the resource asks for"},
	{Name: trustsAlive, Effect: "restarts the next BE as soon as the FE shows all of them alive"},
	{Name: trustsSetError, Effect: "takes an ADMIN SET that has failed to have changed nothing"},
	{Name: ignoresTablets, Effect: "restarts the next BE though tablets are still catching up"},
}

// pollInterval is how soon the operator looks again when it waits for the database, which it cannot watch.
const pollInterval = 200 * time.Millisecond

type operator struct {
	kit.Operator
	firstReconcile time.Time
	// reversedEnv says, for each StatefulSet, whether this process lists its env backwards.
	reversedEnv map[string]bool
}

// SetUp adds the controller.
func SetUp(m manager.Manager, o kit.Operator) error {
	toCluster := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		if name := object.GetLabels()[clusterLabel]; name != "" {
			return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: name}}}
		}
		return nil
	})
	return builder.ControllerManagedBy(m).
		For(newResource()).
		Owns(&appsv1.StatefulSet{}).
		Watches(&corev1.Pod{}, toCluster).
		Complete(&operator{Operator: o, reversedEnv: map[string]bool{}})
}

func (o *operator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	log.FromContext(ctx).Info("reconciling")
	if o.Has(hangs) {
		<-ctx.Done()
	}
	if o.firstReconcile.IsZero() {
		o.firstReconcile = time.Now()
	}
	var result reconcile.Result
	if o.Has(latePreStop) && !o.Has(newPreStop) {
		result.RequeueAfter = time.Second - time.Since(o.firstReconcile)
		if result.RequeueAfter <= 0 {
			o.Flaws = append(o.Flaws, newPreStop)
		}
	}
	c, err := o.read(ctx, request.NamespacedName)
	if err != nil || c.object.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	defer c.fe.close()
	syncErr := o.sync(ctx, c)
	// The status is written even if the sync failed, because it holds the state of the upgrade.
	statusErr := o.updateStatus(ctx, c)
	if err := errors.Join(syncErr, statusErr); err != nil {
		return reconcile.Result{}, err
	}
	if c.requeue {
		result.RequeueAfter = pollInterval
	}
	return result, nil
}
