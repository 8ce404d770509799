// Package helm has the helm program install and upgrade charts on a run's control plane, and records what it writes.
package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/client-go/rest"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/proxy"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Helm runs one command at a time.
type Helm struct {
	// Server has the rights of an administrator.
	Server  *rest.Config
	Clients *kube.Clients
	Journal *recorder.Journal
	// Scratch is a folder that is removed after the run.
	Scratch string
	// Timeout bounds Helm's wait for each hook.
	Timeout time.Duration

	// loaded is the release that was last given to Helm, and installed is that release as Helm rendered it. Both are nil at first.
	loaded, installed *release.Release
}

// Current returns the release that Helm installed last, as it rendered it, or nil.
func (h *Helm) Current() *release.Release { return h.installed }

// Has reports whether a release is the one that Helm installed last.
func (h *Helm) Has(r *release.Release) bool { return h.loaded == r }

// Upgrades reports whether Helm has a release that r is another version of.
func (h *Helm) Upgrades(r *release.Release) bool {
	return h.loaded != nil && r.Chart != nil && h.loaded.Chart.SameRelease(r.Chart)
}

// Forget says that the objects of the current release have been taken over by one that is no chart.
func (h *Helm) Forget() { h.loaded, h.installed = nil, nil }

// Snapshot returns a function that has another Helm go on from where this one is now, on a copy of its control plane.
// The function takes that run's own load of the release that this Helm was given last.
func (h *Helm) Snapshot() (restore func(other *Helm, loaded *release.Release)) {
	installed := h.installed
	return func(other *Helm, loaded *release.Release) {
		if installed != nil {
			other.loaded, other.installed = loaded, installed
		}
	}
}

// Upgrade installs or upgrades a chart. It returns when Helm does, which is after the hooks have ended.
func (h *Helm) Upgrade(ctx context.Context, r *release.Release) error {
	version, err := programVersion(ctx)
	if err != nil {
		return err
	}
	chart := r.Chart
	args := slices.Concat([]string{"upgrade", chart.Name, chart.Path, "--install", "--reset-values", "--output=json"},
		chart.Values, versionFlags(version, h.Upgrades(r)))
	out, err := h.run(ctx, r, args)
	if err != nil {
		return err
	}
	text, err := renderedText(out)
	if err != nil {
		return fmt.Errorf("reading what helm upgrade printed: %w", err)
	}
	installed, err := release.AsInstalled(ctx, r, text)
	if err != nil {
		return doubt.Step(fmt.Errorf("%s, as Helm rendered it for the cluster: %w", r.Label, err))
	}
	h.loaded, h.installed = r, installed
	return nil
}

// Uninstall removes the current release, in order to make room for one of another name.
func (h *Helm) Uninstall(ctx context.Context, next *release.Release) error {
	old := h.loaded.Chart
	_, err := h.run(ctx, next, []string{"uninstall", old.Name, "--namespace", h.Clients.Namespace(old.Namespace)})
	h.Forget()
	return err
}

// versionFlags returns the flags that not every version of Helm has.
func versionFlags(version *semver.Version, upgrades bool) []string {
	var flags []string
	// Helm 4 upgrades in this way what Helm 3 installed. Its own default refuses the nulls that many charts render.
	if version.Major() >= 4 {
		flags = append(flags, "--server-side=false")
	}
	// The setup may have applied a dump that holds the chart's objects.
	if !upgrades && !version.LessThan(semver.New(3, 17, 0, "", "")) {
		flags = append(flags, "--take-ownership")
	}
	return flags
}

func programVersion(ctx context.Context) (*semver.Version, error) {
	out, err := exec.CommandContext(ctx, "helm", "version", "--template={{.Version}}").Output()
	if err != nil {
		return nil, fmt.Errorf("helm version: %w", err)
	}
	version, err := semver.NewVersion(strings.TrimSpace(string(out)))
	if err != nil {
		return nil, fmt.Errorf("helm version printed %q: %w", out, err)
	}
	return version, nil
}

// run runs a command on behalf of a release, in its namespace unless args name another, and returns the standard output.
func (h *Helm) run(ctx context.Context, r *release.Release, args []string) ([]byte, error) {
	server, err := rest.TransportFor(h.Server)
	if err != nil {
		return nil, err
	}
	writer := h.writer(r)
	recorded := proxy.NewTap(proxy.Client{Name: writer, Role: trace.RoleOf(writer)}, h.Journal, server)
	kubeconfig := filepath.Join(h.Scratch, "helm-kubeconfig")
	stop, err := proxy.Relay(h.Server, &router{release: r, writer: writer, journal: h.Journal, server: server, recorded: recorded}, kubeconfig)
	if err != nil {
		return nil, err
	}
	defer stop()

	common := []string{"--kubeconfig", kubeconfig, "--namespace", h.Clients.Namespace(r.Chart.Namespace)}
	cmd := exec.CommandContext(ctx, "helm", slices.Concat(common, args, []string{"--timeout", h.Timeout.String()})...)
	cmd.Env = append(withoutClusterSettings(os.Environ()), "KUBECACHEDIR="+filepath.Join(h.Scratch, "helm-cache"))
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if failure, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil, doubt.Step(fmt.Errorf("helm %s failed: %s", args[0], lastError(string(failure.Stderr))))
	}
	return out, err
}

// writer returns the name under which Helm's writes are recorded. If only the values change, they are the user's own.
func (h *Helm) writer(r *release.Release) string {
	if h.Upgrades(r) && h.loaded.Chart.Path == r.Chart.Path {
		return trace.ByScenario
	}
	return trace.RoleChart.Writer(r.Label)
}

// withoutClusterSettings drops the variables that could lead Helm to another cluster, or to another store of releases.
func withoutClusterSettings(environment []string) []string {
	return slices.DeleteFunc(environment, func(variable string) bool {
		return strings.HasPrefix(variable, "HELM_KUBE") || strings.HasPrefix(variable, "HELM_DRIVER") || strings.HasPrefix(variable, "KUBE")
	})
}

// lastError returns Helm's error without the warnings before it.
func lastError(stderr string) string {
	_, message, found := strings.Cut("\n"+stderr, "\nError: ")
	if !found {
		message = stderr
	}
	return strings.TrimSpace(message)
}

// renderedText takes a release in Helm's JSON, and returns its templates and hooks as helm template would print them.
func renderedText(out []byte) (string, error) {
	var installed struct {
		Manifest string
		Hooks    []struct{ Path, Manifest string }
	}
	if err := json.Unmarshal(out, &installed); err != nil {
		return "", err
	}
	parts := []string{installed.Manifest}
	for _, hook := range installed.Hooks {
		parts = append(parts, release.SourceComment+hook.Path+"\n"+hook.Manifest)
	}
	return strings.Join(parts, "\n---\n"), nil
}
