// Package envtest boots a private control plane on loopback: controller-runtime's envtest plus
// the real kube-controller-manager. Nothing of it outlives the process that started it.
package envtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/rolldrill/rolldrill/clusters/internal/lifeline"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"

	startTimeout = 3 * time.Minute
	// walSize is what etcd sets aside at a time for its log.
	walSize = 64 << 20
)

// Without progress reports, etcd before 3.4.31 makes a watch with no resourceVersion time out. Its data does not outlive
// it, so it need not wait for the disk. A higher GOGC gains little, and takes a fleet of 100 clusters over 3 GB.
const environment = `export GOGC=200 ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL=1s ETCD_UNSAFE_NO_FSYNC=true
unset HTTP_PROXY http_proxy HTTPS_PROXY https_proxy`

// serverFlags are those of the API server that are the same at each boot.
var serverFlags = map[string]string{
	"advertise-address":              "127.0.0.1",
	"endpoint-reconciler-type":       "none",
	"service-cluster-ip-range":       "127.1.0.0/16",
	"etcd-compaction-interval":       "0",
	"enable-priority-and-fairness":   "false",
	"max-requests-inflight":          "0",
	"max-mutating-requests-inflight": "0",
	"disable-admission-plugins":      "ServiceAccount,TaintNodesByCondition",
}

var programs = []string{etcd, apiServer, controllerManager}

// Hush keeps controller-runtime from printing a stack trace for want of a logger. One that the user has set stays.
var Hush = sync.OnceFunc(func() { log.SetLogger(logr.Discard()) })

// ControlPlane is a running etcd and API server and, after StartControllers, a controller manager.
type ControlPlane struct {
	// Config has administrator rights.
	Config *rest.Config
	// Dir is a private scratch folder that goes when the control plane does. Each program logs to NAME.log in it.
	Dir string
	// ProxyCA has the PEM certificates of whatever stands between pods and the API server. The controllers
	// publish them in kube-root-ca.crt, after the server's own. Set it before StartControllers.
	ProxyCA []byte

	line        *lifeline.Line
	env         *envtest.ControlPlane
	logs        map[string]*os.File
	controllers *controllers
	egress      *egress
	// pids are those of etcd and the API server.
	pids []int
}

// Start boots a control plane from the programs in the binaries folder.
func Start(ctx context.Context, binaries string) (*ControlPlane, error) {
	return start(ctx, binaries, origin{fill: func(store) error { return nil }})
}

// StartCached is Start for a control plane that has some CRDs. It caches them and the API server's own objects, so
// that the next boot with the same API server and CRDs is shorter.
//
// If the server refuses one of the CRDs, it runs without that one and maybe others, and installed is false.
func StartCached(ctx context.Context, binaries string, crds CRDs) (_ *ControlPlane, installed bool, _ error) {
	cached := sync.OnceValue(func() cacheEntry { return findEntry(ctx, binaries, crds) })
	// The entry is looked up while etcd starts.
	go cached()
	p, err := start(ctx, binaries, origin{fill: func(s store) error { return s.write(ctx, cached().records) }})
	if err != nil {
		return nil, false, err
	}
	if cached().records != nil {
		return p, true, nil
	}
	installed = crds.install(ctx, p.Config) == nil
	if installed {
		cached().fill(ctx, store{p.env.Etcd.URL})
	}
	return p, installed, nil
}

// An origin is what a control plane boots from.
type origin struct {
	// fill writes to etcd before the API server starts.
	fill func(store) error
	// credentials are made anew if they are empty.
	credentials credentials
}

func start(ctx context.Context, binaries string, from origin) (*ControlPlane, error) {
	line, err := lifeline.New("")
	if err != nil {
		return nil, err
	}
	p := &ControlPlane{Dir: line.Dir, line: line, logs: map[string]*os.File{}, env: &envtest.ControlPlane{}}
	p.egress, err = newEgress(p.Dir)
	if err != nil {
		return nil, errors.Join(err, p.line.Cut())
	}
	if err := p.preparePrograms(binaries); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	if err := p.bootWithRetries(ctx, from); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

// preparePrograms gives each program a launcher and a log file in Dir.
func (p *ControlPlane) preparePrograms(binaries string) error {
	for _, name := range programs {
		if err := p.line.Tie(filepath.Join(binaries, name), environment); err != nil {
			return err
		}
		file, err := os.Create(filepath.Join(p.Dir, name+".log"))
		if err != nil {
			return err
		}
		p.logs[name] = file
	}
	return nil
}

// bootWithRetries tries three times, because another process may take a chosen port first.
func (p *ControlPlane) bootWithRetries(ctx context.Context, from origin) error {
	// envtest takes no context. Cutting the lifeline ends its wait.
	stopWatching := context.AfterFunc(ctx, func() { _ = p.line.Cut() })
	var err error
	for attempt := range 3 {
		err = p.boot(attempt, from)
		if err == nil {
			break
		}
	}
	cancelled := !stopWatching()
	if cancelled {
		return context.Cause(ctx)
	}
	if err == nil {
		return nil
	}
	if diskErr := p.checkDisk(walSize); diskErr != nil {
		return diskErr
	}
	return fmt.Errorf("%w%s%s", err, p.logTail(etcd), p.logTail(apiServer))
}

// boot uses envtest's ControlPlane and not its Environment, which the environment can point at a real cluster.
func (p *ControlPlane) boot(attempt int, from origin) error {
	database := &envtest.Etcd{
		Path: filepath.Join(p.Dir, etcd), DataDir: filepath.Join(p.Dir, fmt.Sprint("data", attempt)),
		Out: p.logs[etcd], Err: p.logs[etcd], StartTimeout: startTimeout,
	}
	// Even a cluster of one member waits for the election timeout before it serves.
	database.Configure().Set("heartbeat-interval", "15").Set("election-timeout", "75")
	server := &envtest.APIServer{
		Path: filepath.Join(p.Dir, apiServer), CertDir: filepath.Join(p.Dir, fmt.Sprint("certs", attempt)),
		SecureServing: envtest.SecureServing{Authn: new(from.credentials.admin), CA: from.credentials.authority},
		Out:           p.logs[apiServer], Err: p.logs[apiServer], StartTimeout: startTimeout,
	}
	server.Configure().Set("egress-selector-config-file", p.egress.config)
	for flag, value := range serverFlags {
		server.Configure().Set(flag, value)
	}
	p.env = &envtest.ControlPlane{Etcd: database, APIServer: server}
	if err := from.credentials.writeFiles(server.CertDir); err != nil {
		return err
	}
	if err := database.Start(); err != nil {
		return err
	}
	server.EtcdURL = database.URL
	if err := from.fill(store{database.URL}); err != nil {
		return errors.Join(err, database.Stop())
	}
	if err := server.Start(); err != nil {
		return errors.Join(err, database.Stop())
	}
	admin, err := p.env.AddUser(envtest.User{}, &rest.Config{QPS: -1, WarningHandler: rest.NoWarnings{}, DisableCompression: true})
	if err != nil {
		return err
	}
	p.Config = admin.Config()
	p.pids = []int{p.line.PID(etcd), p.line.PID(apiServer)}
	kubeconfig, err := admin.KubeConfig()
	if err != nil {
		return err
	}
	return os.WriteFile(p.Kubeconfig(), kubeconfig, 0o600)
}

// Kubeconfig returns the path of a kubeconfig that has administrator rights.
func (p *ControlPlane) Kubeconfig() string { return filepath.Join(p.Dir, "kubeconfig") }

// Processes returns the ids of the running programs. Each leads its own process group.
func (p *ControlPlane) Processes() []int {
	pids := slices.Clone(p.pids)
	if p.controllers != nil {
		pids = append(pids, p.controllers.cmd.Process.Pid)
	}
	return pids
}

// Err names a program that has exited, with the end of its log, or a full disk.
func (p *ControlPlane) Err() error {
	for i, pid := range p.Processes() {
		// Signal 0 only asks whether the process exists.
		exited := errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
		if !exited {
			continue
		}
		if err := p.checkDisk(walSize); err != nil {
			return err
		}
		return fmt.Errorf("%s exited%s", programs[i], p.logTail(programs[i]))
	}
	return p.checkDisk(1)
}

// checkDisk fails if the disk is known to have fewer free bytes than needed.
// A program that dies of a full disk cannot say so in its log.
func (p *ControlPlane) checkDisk(needed uint64) error {
	var disk syscall.Statfs_t
	err := syscall.Statfs(p.Dir, &disk)
	known := err == nil && disk.Blocks > 0
	if known && disk.Bavail*uint64(disk.Bsize) < needed {
		return fmt.Errorf("%s: %w (TMPDIR says where the control plane keeps its data)", filepath.Dir(p.Dir), syscall.ENOSPC)
	}
	return nil
}

// Stop kills the programs, waits for them and removes Dir.
func (p *ControlPlane) Stop() error {
	// Each step runs, whatever failed before it.
	egressErr := p.egress.server.Close()
	cutErr := p.line.Cut()
	p.stopControllers()
	// This only waits for the processes; its complaint that they have already gone is expected.
	_ = p.env.Stop()
	for _, file := range p.logs {
		_ = file.Close()
	}
	removeErr := os.RemoveAll(p.Dir)
	return errors.Join(egressErr, cutErr, removeErr)
}

func (p *ControlPlane) logTail(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.Dir, name+".log"))
	if len(text) == 0 {
		return ""
	}
	return fmt.Sprintf("\nend of the %s log:\n%s", name, text[max(0, len(text)-1500):])
}
