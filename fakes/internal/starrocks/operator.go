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
)

// Flaws names each flaw and says what it does.
var Flaws = [][2]string{
	{newPreStop, "changes the preStop command of every pod"},
	{latePreStop, "does the same, from a timer, a second after it first reconciles"},
	{envOrder, "renders the same env in another order"},
	{emptyAffinity, "renders an absent affinity as {}"},
	{rollsTogether, "rolls all components at the same time"},
	{feFirst, "rolls FE first, whatever the direction"},
	{ignoresHealth, "takes the next pod down though another is unready"},
	{allAtOnce, "takes all pods of a component down together"},
	{restartsTwice, "rolls a second time to record a new image in an annotation"},
	{skipsFE, "never updates the FE StatefulSet"},
	{editsAnnotations, "keeps its state in an annotation of the user's resource"},
	{immutableField, "tries to change a StatefulSet's serviceName"},
	{recreatesWorkload, "deletes and recreates each StatefulSet, leaving its pods"},
	{hangs, "never returns from a reconcile"},
	{startsTogether, "creates BE and CN without waiting for FE"},
	{leaderBlind, "rolls FE by ordinal, whichever leads"},
	{noHooks, "sends no upgrade hook"},
	{lateHooks, "sends its pre-hooks only after the first pod has restarted"},
	{noPostHook, "never sets the settings back"},
	{restores2000, "sets max_scheduling_tablets back to 2000, whatever it was"},
	{setsOnce, "does not set the settings again after the FEs have restarted"},
	{forgetsOnRevert, "reads the earlier settings anew when the images change in mid-upgrade"},
	{ignoresHookErrors, "goes on with an upgrade whose hooks failed"},
	{alwaysRunning, "reports the phase running, whatever the pods do"},
	{keepsVoters, "scales FE in without dropping the followers"},
	{skipsDrain, "scales BE in without decommissioning"},
	{sortsByName, "picks the CNs to drop by sorting names, so that 9 comes after 10"},
	{newProbe, "changes the default readiness probe"},
	{hashesEmpty, "hashes an absent nodeSelector as {} into a pod annotation"},
	{shufflesEnv, "renders env in another order each time that it starts"},
	{impatient, "gives a new pod a second to turn ready, and then goes on to the next"},
	{assumesHealthy, "takes BE to be done if it cannot ask the FE about it"},
	{undoesEarly, "sets the settings back just before the last BE goes down"},
	{waitsForAll, "replaces a broken pod only once all pods are ready"},
	{lacksVerb, "ships RBAC without the verb update"},
	{savesLate, "changes the settings before it has stored their earlier values"},
}

// pollInterval is for what no watch tells of: the state of the database.
const pollInterval = 200 * time.Millisecond

type operator struct {
	kit.Operator
	// awake is the time of the first reconcile.
	awake time.Time
	// reversed says, for each StatefulSet, which way this process lists its env.
	reversed map[string]bool
}

// SetUp adds the controller.
func SetUp(m manager.Manager, o kit.Operator) error {
	toCluster := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		if name := object.GetLabels()[clusterLabel]; name != "" {
			return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: name}}}
		}
		return nil
	})
	return builder.ControllerManagedBy(m).For(newResource()).Owns(&appsv1.StatefulSet{}).Watches(&corev1.Pod{}, toCluster).Complete(&operator{Operator: o, reversed: map[string]bool{}})
}

func (o *operator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	log.FromContext(ctx).Info("reconciling")
	if o.Has(hangs) {
		<-ctx.Done()
	}
	if o.awake.IsZero() {
		o.awake = time.Now()
	}
	var result reconcile.Result
	if o.Has(latePreStop) && !o.Has(newPreStop) {
		if result.RequeueAfter = time.Second - time.Since(o.awake); result.RequeueAfter <= 0 {
			o.Flaws = append(o.Flaws, newPreStop)
		}
	}
	c, err := o.read(ctx, request.NamespacedName)
	if err != nil || c.object.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	defer c.fe.close()
	if err := errors.Join(o.sync(ctx, c), o.report(ctx, c)); err != nil {
		return reconcile.Result{}, err
	}
	if c.polling {
		result.RequeueAfter = pollInterval
	}
	return result, nil
}
