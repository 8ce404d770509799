package envtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

const controllerNames = "statefulset,deployment,replicaset,daemonset,job,endpoint,endpointslice," +
	"garbagecollector,namespace,serviceaccount,clusterrole-aggregation,disruption,root-ca-cert-publisher," +
	"pvc-protection,pv-protection,ephemeral-volume"

// unreadMetrics are the longest of those that say nothing of work queues. The metrics are read each time that a run settles.
const unreadMetrics = "kubernetes_feature_enabled,rest_client_request_duration_seconds,rest_client_rate_limiter_duration_seconds," +
	"rest_client_request_size_bytes,rest_client_response_size_bytes"

var errControllersExited = errors.New(controllerManager + " exited")

type controllers struct {
	cmd    *exec.Cmd
	exited chan struct{}
	url    string
	client *http.Client
}

// StartControllers starts the controller manager, or restarts it. Call it after installing CRDs:
// a running garbage collector takes up to a minute to notice a new kind.
func (p *ControlPlane) StartControllers(ctx context.Context) (err error) {
	// Another process may take the chosen port first.
	for range 3 {
		p.stopControllers()
		err = p.startControllers(ctx)
		if !errors.Is(err, errControllersExited) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("starting the controllers: %w%s", err, p.logTail(controllerManager))
	}
	return nil
}

// ControllerMetrics asks the controller manager for its Prometheus metrics.
func (p *ControlPlane) ControllerMetrics(ctx context.Context) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.controllers.url, nil)
	if err != nil {
		return nil, err
	}
	return p.controllers.client.Do(req)
}

func (p *ControlPlane) startControllers(ctx context.Context) error {
	probe, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	port := strconv.Itoa(probe.Addr().(*net.TCPAddr).Port)
	_ = probe.Close()
	anonymous := rest.AnonymousClientConfig(p.Config)
	anonymous.DisableCompression = true
	client, err := rest.HTTPClientFor(anonymous)
	if err != nil {
		return err
	}

	rootCA := filepath.Join(p.Dir, "root-ca.crt")
	if err := os.WriteFile(rootCA, slices.Concat(p.Config.CAData, p.ProxyCA), 0o600); err != nil {
		return err
	}

	cmd := exec.Command(filepath.Join(p.Dir, controllerManager),
		"--kubeconfig="+filepath.Join(p.Dir, "kubeconfig"), "--controllers="+controllerNames, "--leader-elect=false",
		"--kube-api-qps=1000", "--kube-api-burst=2000", "--root-ca-file="+rootCA, "--disabled-metrics="+unreadMetrics,
		"--bind-address=127.0.0.1", "--secure-port="+port, "--authorization-always-allow-paths=/metrics",
		"--tls-cert-file="+filepath.Join(p.env.APIServer.CertDir, "apiserver.crt"), "--tls-private-key-file="+filepath.Join(p.env.APIServer.CertDir, "apiserver.key"))
	cmd.Stdout, cmd.Stderr = p.logs[controllerManager], p.logs[controllerManager]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	c := &controllers{cmd: cmd, exited: make(chan struct{}), url: "https://127.0.0.1:" + port + "/metrics", client: client}
	p.controllers = c
	go func() {
		_ = cmd.Wait()
		close(c.exited)
	}()
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, startTimeout, false, func(ctx context.Context) (bool, error) {
		select {
		case <-c.exited:
			return false, errControllersExited
		default:
		}
		resp, err := p.ControllerMetrics(ctx)
		if err != nil {
			// The controller manager is not listening yet.
			return false, nil
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK, nil
	})
}

func (p *ControlPlane) stopControllers() {
	if c := p.controllers; c != nil {
		_ = c.cmd.Process.Kill()
		<-c.exited
		c.client.CloseIdleConnections()
		p.controllers = nil
	}
}
