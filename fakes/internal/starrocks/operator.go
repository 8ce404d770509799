// Package starrocks is a stand-in for the StarRocks operator. It takes the real resource's shape.
// Versions 1 and 2 render the same pods; 2 only labels its StatefulSets differently.
package starrocks

import (
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Manifests are the release's CRD, RBAC and Deployment.
//
//go:embed manifests.yaml
var Manifests []byte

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
}

// pollInterval is for what no watch tells of: the state of the database.
const pollInterval = 200 * time.Millisecond

type operator struct {
	client.Client
	version string
	flaws   []string
	// awake is the time of the first reconcile.
	awake time.Time
}

func (o *operator) has(flaw string) bool { return slices.Contains(o.flaws, flaw) }

// Run runs the operator until it is killed.
func Run(version string, flaws []string) error {
	log.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))
	rest, err := config.GetConfig()
	if err != nil {
		return err
	}
	m, err := manager.New(rest, manager.Options{
		LeaderElection: true, LeaderElectionID: "starrocks-standin", LeaderElectionNamespace: "starrocks",
		Metrics: server.Options{BindAddress: "127.0.0.1:0"},
	})
	if err != nil {
		return err
	}
	// Deciding from a cache that lags its own writes is how real operators roll two things at once.
	live, err := client.New(rest, client.Options{})
	if err != nil {
		return err
	}
	toCluster := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		if name := object.GetLabels()[clusterLabel]; name != "" {
			return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: name}}}
		}
		return nil
	})
	err = builder.ControllerManagedBy(m).For(newResource()).Owns(&appsv1.StatefulSet{}).Watches(&corev1.Pod{}, toCluster).
		Complete(&operator{Client: live, version: version, flaws: flaws})
	if err != nil {
		return err
	}
	return errors.Join(errors.New("the manager stopped"), m.Start(context.Background()))
}

func (o *operator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	log.FromContext(ctx).Info("reconciling")
	if o.has(hangs) {
		<-ctx.Done()
	}
	if o.awake.IsZero() {
		o.awake = time.Now()
	}
	var result reconcile.Result
	if o.has(latePreStop) && !o.has(newPreStop) {
		if result.RequeueAfter = time.Second - time.Since(o.awake); result.RequeueAfter <= 0 {
			o.flaws = append(o.flaws, newPreStop)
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
