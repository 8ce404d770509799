// Package operator runs a release's program in a sandbox, behind the recording proxy.
package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/standin"
	"github.com/rolldrill/rolldrill/harness/internal/proxy"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/resolver"
	"github.com/rolldrill/rolldrill/harness/internal/sandbox"
)

const (
	accountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"
	// certDir is where controller-runtime looks, under the temporary folder.
	certDir = "k8s-webhook-server/serving-certs"
)

// Site is where an operator runs.
type Site struct {
	Config  *rest.Config
	Admin   client.Client
	Journal *recorder.Journal
	// Scratch is a folder that is removed after the run, and Log the file for the program's output.
	Scratch, Log string
	Sandbox      bool
	// Namespace is what the control plane calls that of the release's pod.
	Namespace string
	// AnyAddress says that pods and Services may have any IP address.
	AnyAddress bool
	// Certificates are the files for serving webhooks, if the release has any.
	Certificates map[string][]byte
	// Watching is closed once the recorder follows the release's kinds.
	Watching <-chan struct{}
	// Faults may be nil.
	Faults *proxy.Faults
	// NoDatabase says that nothing will answer SQL.
	NoDatabase bool
	// Furnish, if not nil, is called before the program starts, to open further listeners in its sandbox.
	Furnish func(context.Context, *Operator)
}

// Operator is a running release.
type Operator struct {
	// Name reads like "operator v1.11.0".
	Name    string
	Release *release.Release
	// Role is "operator", "companion" or "tool".
	Role      string
	Namespace string
	// Killed says that a fault has ended it.
	Killed atomic.Bool
	*proxy.Server
	*sandbox.Process

	site    Site
	metrics *metrics
	closers []func()
}

// Start runs an installed release.
func Start(ctx context.Context, site Site, role string, r *release.Release) (_ *Operator, err error) {
	o := &Operator{Name: role + " " + r.Label, Release: r, Role: role, Namespace: site.Namespace, site: site}
	defer func() {
		if err != nil {
			o.Stop()
		}
	}()
	token, err := o.token(ctx, r.Pod.Spec.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	spec, err := o.spec(ctx, r, token)
	if err != nil {
		return nil, err
	}
	if o.Process, err = sandbox.Prepare(spec); err != nil {
		return nil, err
	}
	o.closers = append(o.closers, o.Process.Stop)
	if err := o.connect(ctx, spec.WorkDir, token); err != nil {
		return nil, err
	}
	if o.metrics, err = o.newMetrics(ctx); err != nil {
		return nil, err
	}
	if site.Furnish != nil {
		site.Furnish(ctx, o)
	}
	return o, o.Start()
}

func (o *Operator) spec(ctx context.Context, r *release.Release, token string) (sandbox.Spec, error) {
	home, err := os.MkdirTemp(o.site.Scratch, "home")
	if err != nil {
		return sandbox.Spec{}, err
	}
	env := map[string]string{"HOME": home, "TMPDIR": home, "PATH": os.Getenv("PATH"), "HOSTNAME": r.Pod.Name}
	if o.site.Sandbox {
		env["KUBERNETES_SERVICE_HOST"], env["KUBERNETES_SERVICE_PORT"] = proxy.ServiceIP, "443"
	} else {
		env["KUBECONFIG"] = kubeconfigIn(home)
	}
	if o.site.NoDatabase && r.Name == standin.Command {
		env[standin.NoDatabase] = "1"
	}
	for name, content := range o.site.Certificates {
		if err := errors.Join(os.MkdirAll(filepath.Join(home, certDir), 0o700), os.WriteFile(filepath.Join(home, certDir, name), content, 0o600)); err != nil {
			return sandbox.Spec{}, err
		}
	}
	p := pod{new(r.Pod), o.site.Admin, o.site.Certificates}
	p.Namespace = o.Namespace
	if err := p.addEnv(ctx, env); err != nil {
		return sandbox.Spec{}, err
	}
	spec := sandbox.Spec{Path: r.Program, Args: []string{r.Name}, Isolate: o.site.Sandbox, AnyAddress: o.site.AnyAddress, WorkDir: home, Log: o.site.Log}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		spec.Env = append(spec.Env, name+"="+env[name])
	}
	for _, arg := range r.Pod.Spec.Containers[0].Args {
		// Leader election reads its namespace from a file that only the sandbox can supply.
		if flag, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "="); o.site.Sandbox || flag != "leader-elect" && flag != "enable-leader-election" {
			spec.Args = append(spec.Args, expand(arg, env))
		}
	}
	if !o.site.Sandbox {
		return spec, nil
	}

	authority, err := proxy.Authority()
	if err != nil {
		return spec, err
	}
	spec.Hostname = r.Pod.Name[:min(len(r.Pod.Name), 63)]
	spec.Files = map[string][]byte{
		accountDir + "token": []byte(token), accountDir + "ca.crt": authority, accountDir + "namespace": []byte(o.Namespace),
		"/etc/hosts":         fmt.Appendf(nil, "127.0.0.1 localhost %s\n", spec.Hostname),
		"/etc/nsswitch.conf": []byte("hosts: files dns\n"),
		"/etc/resolv.conf": fmt.Appendf(nil, "nameserver %s\nsearch %s.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5\n",
			sandbox.Resolver, o.Namespace),
	}
	// What the program puts in /tmp stays its own.
	spec.Dirs = []string{"/tmp"}
	for name, content := range o.site.Certificates {
		spec.Files[filepath.Join("/tmp", certDir, name)] = content
	}
	if own, err := os.UserHomeDir(); err == nil {
		spec.Hidden = []string{filepath.Join(own, ".kube")}
	}
	spec.Root, err = os.MkdirTemp(o.site.Scratch, "root")
	return spec, errors.Join(err, p.addVolumes(ctx, &spec))
}

// connect puts the API server, and in a sandbox DNS, within the program's reach.
func (o *Operator) connect(ctx context.Context, home, token string) error {
	address := "127.0.0.1:0"
	if o.site.Sandbox {
		address = net.JoinHostPort(proxy.ServiceIP, "443")
		conn, err := o.ListenPacket(ctx, net.JoinHostPort(sandbox.Resolver, "53"))
		if err != nil {
			return err
		}
		o.closers = append(o.closers, func() { _ = conn.Close() })
		go resolver.Serve(ctx, conn, o.site.Admin)
	}
	listener, err := o.Listen(ctx, address)
	if err != nil {
		return err
	}
	if o.Server, err = proxy.Serve(listener, o.site.Config, proxy.Client{
		Name: o.Name, Watching: o.site.Watching, Faults: o.site.Faults, Kill: o.Kill, Tool: o.Role == "tool", Operator: o.Role == "operator",
	}, o.site.Journal); err != nil {
		return errors.Join(err, listener.Close())
	}
	o.closers = append(o.closers, o.Close)

	// Some operators read ~/.kube/config before they try the in-cluster settings, and some know nothing else.
	authority, err := proxy.Authority()
	if err != nil {
		return err
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"drill": {Server: "https://" + listener.Addr().String(), CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"drill": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"drill": {Cluster: "drill", AuthInfo: "drill", Namespace: o.Namespace}},
		CurrentContext: "drill",
	}, kubeconfigIn(home))
}

func kubeconfigIn(home string) string { return filepath.Join(home, ".kube", "config") }

// token returns a token of a service account in its namespace, which is made if need be.
func (o *Operator) token(ctx context.Context, name string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: name}}
	if err := o.site.Admin.Create(ctx, account); client.IgnoreAlreadyExists(err) != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}}
	err := o.site.Admin.SubResource("token").Create(ctx, account, request)
	return request.Status.Token, err
}

// Stop kills the program.
func (o *Operator) Stop() {
	for _, closer := range o.closers {
		closer()
	}
	o.closers = nil
}

// Kill ends the program as a crash would. It is safe for concurrent use.
func (o *Operator) Kill() {
	o.Killed.Store(true)
	o.Process.Stop()
}

// Succeeded reports whether a program that has exited did so with status 0.
func (o *Operator) Succeeded() bool {
	log, _ := os.ReadFile(o.site.Log)
	return strings.HasSuffix(string(log), "exit status 0\n")
}

// Resign deletes a stopped operator's leader locks, so that its successor need not wait them out.
func (o *Operator) Resign(ctx context.Context) error {
	for _, lock := range o.Locks() {
		object := &metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: lock.APIVersion, Kind: lock.Kind},
			ObjectMeta: metav1.ObjectMeta{Namespace: lock.Namespace, Name: lock.Name},
		}
		if err := o.site.Admin.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// LastWords returns the last lines of the program's log, with secrets masked.
func (o *Operator) LastWords(count int) string {
	log, _ := os.ReadFile(o.site.Log)
	lines := strings.Split(o.site.Journal.Secrets.Text(strings.TrimSpace(string(log))), "\n")
	if len(log) == 0 {
		return "its log is empty"
	}
	words := "its log ends:"
	for _, line := range lines[max(0, len(lines)-count):] {
		words += fmt.Sprintf("\n  %.400s", line)
	}
	return words
}
