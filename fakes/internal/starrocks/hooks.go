package starrocks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	maxScheduling        = "tablet_sched_max_scheduling_tablets"
	defaultScriptKey     = "hooks.sh"
	defaultScriptSeconds = 300
	codePartlySet        = 5101
)

// suspended are the values that keep tablets where they are. The upgrade guide names two by their aliases.
var suspended = map[string]string{
	maxScheduling: "0", "tablet_sched_max_balancing_tablets": "0", "disable_balance": "true", "disable_colocate_balance": "true",
}

// saveSettings notes the values to restore after the upgrade, unless an interrupted upgrade has already noted them.
func (o *operator) saveSettings(ctx context.Context, c *cluster) error {
	if c.upgrade.Earlier != nil || o.Has(noHooks) {
		return nil
	}
	earlier := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(suspended)) {
		value, err := c.fe.setting(ctx, key)
		if err != nil {
			return err
		}
		earlier[key] = value
	}
	if o.Has(restores2000) {
		earlier[maxScheduling] = "2000"
	}
	c.upgrade.Earlier = earlier
	return nil
}

func (o *operator) prepare(ctx context.Context, c *cluster) error {
	if o.Has(noHooks) {
		return nil
	}
	if err := o.runCustom(ctx, c, "pre_upgrade"); err != nil {
		return err
	}
	if c.component("fe").downgrading() {
		if err := c.fe.exec(ctx, "ALTER SYSTEM CREATE IMAGE"); err != nil {
			return err
		}
	}
	if o.Has(lateHooks) {
		return nil
	}
	return o.suspend(ctx, c)
}

// suspend is content if the leader has the settings. An FE that is down gets them before the next restart.
func (o *operator) suspend(ctx context.Context, c *cluster) error {
	err := c.fe.set(ctx, suspended)
	if isPartlySet(err) && !o.Has(trustsSetError) {
		return nil
	}
	return err
}

// isPartlySet reports whether an ADMIN SET failed only because it could not reach some FE.
func isPartlySet(err error) bool {
	refusal, refused := errors.AsType[*mysql.MySQLError](err)
	return refused && refusal.Number == codePartlySet
}

func (o *operator) restore(ctx context.Context, c *cluster) error {
	neverSet := o.Has(trustsSetError) && c.upgrade.Phase == failed
	if !o.Has(noPostHook) && !neverSet {
		if err := c.fe.set(ctx, c.upgrade.Earlier); err != nil {
			return err
		}
	}
	c.upgrade.Earlier = nil
	return nil
}

// set sends every setting, even after one has failed, and returns the first error of the worst kind.
// A restore thus puts back as much as it can.
func (f *frontend) set(ctx context.Context, values map[string]string) (firstErr error) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		err := f.exec(ctx, fmt.Sprintf("ADMIN SET FRONTEND CONFIG (%q = %q)", key, values[key]))
		if firstErr == nil || (err != nil && isPartlySet(firstErr)) {
			firstErr = err
		}
	}
	return firstErr
}

// runCustom calls a shell function, if it is defined, in the script of each component that is upgraded.
func (o *operator) runCustom(ctx context.Context, c *cluster, function string) error {
	for _, comp := range c.components {
		if comp.UpgradeHooks.Custom != nil && slices.Contains(c.upgrade.Components, comp.role) && !o.Has(noHooks) {
			if err := o.runScript(ctx, c, comp, function); err != nil {
				return fmt.Errorf("%s of %s: %w", function, comp.role, err)
			}
		}
	}
	return nil
}

func (o *operator) runScript(ctx context.Context, c *cluster, comp *component, function string) error {
	source := comp.UpgradeHooks.Custom
	var configMap corev1.ConfigMap
	if err := o.Get(ctx, client.ObjectKey{Namespace: c.object.GetNamespace(), Name: source.ConfigMapName}, &configMap); err != nil {
		return err
	}
	key := cmp.Or(source.ScriptKey, defaultScriptKey)
	script, ok := configMap.Data[key]
	if !ok {
		return fmt.Errorf("ConfigMap %s has no key %s", configMap.Name, key)
	}
	limit := time.Duration(cmp.Or(comp.UpgradeHooks.TimeoutSeconds, defaultScriptSeconds)) * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %s", limit))
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-ec", fmt.Sprintf("%s\nif declare -F %[2]s >/dev/null; then %[2]s; fi", script, function))
	cmd.Env = append(os.Environ(), "SR_FE_HOST="+c.fe.host, fmt.Sprint("SR_FE_PORT=", c.fe.queryPort), "SR_FE_USER=root", "MYSQL_PWD="+c.fe.password)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}
