package program

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/fakes/standin"
	"github.com/rolldrill/rolldrill/harness/internal/proxy"
	"github.com/rolldrill/rolldrill/harness/internal/sandbox"
)

const (
	accountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"
	// certDir is where controller-runtime looks for a webhook's certificate, under the temporary folder.
	certDir = "k8s-webhook-server/serving-certs"
)

// sandboxSpec describes the process, with the environment and the files that it would have in its pod.
func (p *Program) sandboxSpec(ctx context.Context, token string) (sandbox.Spec, error) {
	home, err := p.makeHome()
	if err != nil {
		return sandbox.Spec{}, err
	}
	ownPod := pod{Pod: new(p.Release.Pod), client: p.admin, certificates: p.certificates}
	ownPod.Namespace = p.Namespace
	env := p.baseEnv(home)
	if err := ownPod.addEnv(ctx, env); err != nil {
		return sandbox.Spec{}, err
	}
	spec := sandbox.Spec{
		Path: p.Release.Program, Args: p.args(env), WorkDir: home, Log: p.log,
		Isolate: p.config.Sandbox,
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		spec.Env = append(spec.Env, name+"="+env[name])
	}
	if !p.config.Sandbox {
		return spec, nil
	}
	if err := p.addFileSystem(&spec, token); err != nil {
		return sandbox.Spec{}, err
	}
	if err := ownPod.addVolumes(ctx, &spec); err != nil {
		return sandbox.Spec{}, err
	}
	return spec, nil
}

// makeHome makes the folder that is both the program's home and its temporary folder.
func (p *Program) makeHome() (string, error) {
	home, err := os.MkdirTemp(p.config.Scratch, "home")
	if err != nil {
		return "", err
	}
	for name, content := range p.certificates {
		if err := os.MkdirAll(filepath.Join(home, certDir), 0o700); err != nil {
			return "", err
		}
		if err := os.WriteFile(filepath.Join(home, certDir, name), content, 0o600); err != nil {
			return "", err
		}
	}
	return home, nil
}

func kubeconfigIn(home string) string { return filepath.Join(home, ".kube", "config") }

// baseEnv is the environment before the pod's own variables are added.
func (p *Program) baseEnv(home string) map[string]string {
	env := map[string]string{"HOME": home, "TMPDIR": home, "PATH": os.Getenv("PATH"), "HOSTNAME": p.Release.Pod.Name}
	if p.config.Sandbox {
		env["KUBERNETES_SERVICE_HOST"] = proxy.ServiceIP
		env["KUBERNETES_SERVICE_PORT"] = "443"
	} else {
		env["KUBECONFIG"] = kubeconfigIn(home)
	}
	if p.config.NoDatabase && p.Release.Name == standin.Command {
		env[standin.NoDatabase] = "1"
	}
	return env
}

// args starts with the program's name. Outside the sandbox it leaves out leader election, which reads
// its namespace from a file that only the sandbox can supply.
func (p *Program) args(env map[string]string) []string {
	args := []string{p.Release.Name}
	for _, arg := range p.Release.Pod.Spec.Containers[0].Args {
		flag, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		electsLeader := flag == "leader-elect" || flag == "enable-leader-election"
		if p.config.Sandbox || !electsLeader {
			args = append(args, expand(arg, env))
		}
	}
	return args
}

// addFileSystem gives the sandbox the files that every pod has.
func (p *Program) addFileSystem(spec *sandbox.Spec, token string) error {
	authority, err := proxy.Authority()
	if err != nil {
		return err
	}
	name := p.Release.Pod.Name
	spec.Hostname = name[:min(len(name), 63)]
	spec.Files = map[string][]byte{
		accountDir + "token":     []byte(token),
		accountDir + "ca.crt":    authority,
		accountDir + "namespace": []byte(p.Namespace),
		"/etc/hosts":             fmt.Appendf(nil, "127.0.0.1 localhost %s\n", spec.Hostname),
		"/etc/nsswitch.conf":     []byte("hosts: files dns\n"),
		"/etc/resolv.conf":       sandbox.ResolvConf(p.Namespace),
	}
	// What the program puts in /tmp stays its own.
	spec.Dirs = []string{"/tmp"}
	for name, content := range p.certificates {
		spec.Files[filepath.Join("/tmp", certDir, name)] = content
	}
	if userHome, err := os.UserHomeDir(); err == nil {
		spec.Hidden = []string{filepath.Join(userHome, ".kube")}
	}
	spec.Root, err = os.MkdirTemp(p.config.Scratch, "root")
	return err
}
