// Package envtest boots a private control plane on loopback: controller-runtime's envtest plus
// the real kube-controller-manager. Nothing of it outlives the process that started it.
package envtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"

	startTimeout = 3 * time.Minute
)

// ControlPlane is a running etcd and API server and, after StartControllers, a controller manager.
type ControlPlane struct {
	// Config has administrator rights.
	Config *rest.Config
	// Dir is a private scratch folder that goes when the control plane does. Each program logs to NAME.log in it.
	Dir string

	line        *lifeline
	env         *envtest.Environment
	logs        map[string]*os.File
	controllers *controllers
	stop        func() error
}

// Start boots a control plane from the programs in the binaries folder.
func Start(ctx context.Context, binaries string) (*ControlPlane, error) {
	// Unless some logger is set, controller-runtime prints a stack trace. One that the user has set stays.
	log.SetLogger(logr.Discard())
	line, err := newLifeline()
	if err != nil {
		return nil, fmt.Errorf("making a scratch folder: %w", err)
	}
	p := &ControlPlane{Dir: line.dir, line: line, logs: map[string]*os.File{}}
	if err := p.configure(binaries); err != nil {
		return nil, errors.Join(err, p.release())
	}
	p.stop = sync.OnceValue(p.release)

	// envtest takes no context. Without their launchers its start attempts fail at once.
	abort := context.AfterFunc(ctx, func() { _ = p.stop() })
	p.Config, err = p.env.Start()
	if !abort() {
		return nil, errors.Join(context.Cause(ctx), p.Stop())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w%s%s", err, p.lastWords(etcd), p.lastWords(apiServer)), p.Stop())
	}
	p.Config.QPS = -1
	p.Config.WarningHandler = rest.NoWarnings{}
	return p, nil
}

func (p *ControlPlane) configure(binaries string) (err error) {
	launchers := map[string]string{}
	for _, name := range []string{etcd, apiServer, controllerManager} {
		if launchers[name], err = p.line.tie(filepath.Join(binaries, name)); err != nil {
			return err
		}
		if p.logs[name], err = os.Create(filepath.Join(p.Dir, name+".log")); err != nil {
			return err
		}
	}
	store := &envtest.Etcd{Path: launchers[etcd], DataDir: filepath.Join(p.Dir, "data"), Out: p.logs[etcd], Err: p.logs[etcd]}
	server := &envtest.APIServer{Path: launchers[apiServer], CertDir: p.Dir, Out: p.logs[apiServer], Err: p.logs[apiServer]}
	server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "127.1.0.0/16").
		Set("etcd-compaction-interval", "0").
		Set("enable-priority-and-fairness", "false").
		Set("max-requests-inflight", "0").
		Set("max-mutating-requests-inflight", "0").
		Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition")
	p.env = &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{Etcd: store, APIServer: server},
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: startTimeout,
		ControlPlaneStopTimeout:  time.Minute,
	}
	return nil
}

// Processes returns the ids of the running programs. Each leads its own process group.
func (p *ControlPlane) Processes() []int {
	pids := []int{p.line.pid(etcd), p.line.pid(apiServer)}
	if p.controllers != nil {
		pids = append(pids, p.controllers.cmd.Process.Pid)
	}
	return pids
}

// Err names a program that has exited, with the end of its log. It is nil while all are running.
func (p *ControlPlane) Err() error {
	for _, name := range []string{etcd, apiServer, controllerManager} {
		if pid := p.line.pid(name); pid != 0 && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			return fmt.Errorf("%s exited%s", name, p.lastWords(name))
		}
	}
	return nil
}

// Stop kills the programs, waits for them and removes Dir.
func (p *ControlPlane) Stop() error {
	err := p.stop()
	p.stopControllers()
	// This only waits for the processes; its complaint that they have already gone is expected.
	_ = p.env.Stop()
	return errors.Join(err, os.RemoveAll(p.Dir))
}

func (p *ControlPlane) release() error {
	err := p.line.cut()
	for _, file := range p.logs {
		_ = file.Close()
	}
	return err
}

func (p *ControlPlane) lastWords(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.Dir, name+".log"))
	if len(text) == 0 {
		return ""
	}
	return fmt.Sprintf("\nend of the %s log:\n%s", name, text[max(0, len(text)-1500):])
}
