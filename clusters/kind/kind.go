// Package kind boots a cluster for a run to attach to, through kind's Go API and Docker.
package kind

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/rolldrill/rolldrill/clusters/cache"
	"github.com/rolldrill/rolldrill/clusters/internal/lifeline"
)

// Options describe a cluster. The zero value is kind's default, with one node.
type Options struct {
	// Image is the node image. It defaults to kind's own for the run's Kubernetes version.
	Image string
	// Nodes counts the control plane's too. If there are others, pods run on those.
	Nodes int
	// Load are images of the local engine to put on every node, each as IMAGE or, to have pods find it
	// under other names, IMAGE=NAME,NAME. A name with no tag means its tag latest.
	Load []string
}

// Validate finds the mistakes that need no engine to be seen.
func (o Options) Validate() (err error) {
	for _, load := range o.Load {
		_, _, loadErr := parseLoad(load)
		err = errors.Join(err, loadErr)
	}
	return err
}

// Start is a value for the Cluster field of harness.Options. Each run gets a cluster of its own, which
// stop deletes, after writing its logs to a folder if given one.
func (o Options) Start(ctx context.Context, kubernetes string, progress func(string)) (kubeconfig string, stop func(logs string) error, err error) {
	if kubernetes != "" && (o.Image != "" || strings.Count(kubernetes, ".") != 2) {
		return "", nil, fmt.Errorf("kind takes either a node image or a whole Kubernetes version, such as 1.34.3; not %s", strings.TrimSpace(kubernetes+" "+o.Image))
	}
	if kubernetes != "" {
		o.Image = "kindest/node:v" + strings.TrimPrefix(kubernetes, "v")
	}
	if _, err := cache.Output(exec.CommandContext(ctx, "docker", "version")); err != nil {
		return "", nil, fmt.Errorf("kind needs a Docker engine, and none answers (start one, or set DOCKER_HOST): %w", err)
	}
	id := "rolldrill-" + strings.ToLower(rand.Text()[:8])
	// This is what kind does to delete a cluster, for when this process is killed before it can ask.
	line, err := lifeline.New(`nodes=$(docker ps -aq --filter label=io.x-k8s.kind.cluster=` + id + `); [ -z "$nodes" ] || docker rm -f -v $nodes`)
	if err != nil {
		return "", nil, err
	}
	provider := cluster.NewProvider(cluster.ProviderWithDocker())
	kubeconfig = filepath.Join(line.Dir, "kubeconfig")
	stop = func(logs string) error {
		// Each step of the clean-up runs, whatever failed before it.
		var logsErr error
		if logs != "" {
			logsErr = provider.CollectLogs(id, logs)
		}
		deleteErr := provider.Delete(id, kubeconfig)
		cutErr := line.Cut()
		return errors.Join(logsErr, deleteErr, cutErr)
	}
	if err := o.boot(ctx, provider, id, kubeconfig, progress); err != nil {
		if failed := kindexec.RunErrorForError(err); failed != nil {
			err = fmt.Errorf("%w\n%s", err, failed.Output[max(0, len(failed.Output)-1500):])
		}
		stopErr := stop("")
		return "", nil, errors.Join(fmt.Errorf("kind: %w", err), stopErr)
	}
	return kubeconfig, stop, nil
}

// boot creates the cluster and loads the images. It keeps their archives beside the kubeconfig.
func (o Options) boot(ctx context.Context, provider *cluster.Provider, id, kubeconfig string, progress func(string)) error {
	archives, err := o.save(ctx, filepath.Dir(kubeconfig))
	if err != nil {
		return err
	}
	progress("creating the kind cluster " + id)
	// kind takes no context, but it gives up when its nodes are deleted.
	stopWatching := context.AfterFunc(ctx, func() { _ = provider.Delete(id, kubeconfig) })
	defer stopWatching()
	if err := o.create(provider, id, kubeconfig, archives); err != nil {
		return err
	}
	return context.Cause(ctx)
}

func (o Options) create(provider *cluster.Provider, id, kubeconfig string, archives []string) error {
	config := &v1alpha4.Cluster{Nodes: []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}}}
	for len(config.Nodes) < o.Nodes {
		config.Nodes = append(config.Nodes, v1alpha4.Node{Role: v1alpha4.WorkerRole})
	}
	err := provider.Create(id, cluster.CreateWithV1Alpha4Config(config), cluster.CreateWithNodeImage(o.Image),
		cluster.CreateWithKubeconfigPath(kubeconfig), cluster.CreateWithWaitForReady(5*time.Minute))
	if err != nil {
		return err
	}
	clusterNodes, err := provider.ListInternalNodes(id)
	if err != nil {
		return err
	}
	for _, node := range clusterNodes {
		for _, archive := range archives {
			if err := loadArchive(node, archive); err != nil {
				return err
			}
		}
	}
	return nil
}

func loadArchive(node nodes.Node, archive string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	return nodeutils.LoadImageArchive(node, file)
}

// save writes an archive of each image to be loaded. The local engine's own names stay as they are.
func (o Options) save(ctx context.Context, dir string) (archives []string, err error) {
	saved := filepath.Join(dir, "saved.tar")
	for i, load := range o.Load {
		source, tags, err := parseLoad(load)
		if err != nil {
			return nil, err
		}
		if _, err := cache.Output(exec.CommandContext(ctx, "docker", "save", "--output", saved, "--", source)); err != nil {
			return nil, err
		}
		image, err := tarball.ImageFromPath(saved, nil)
		if err != nil {
			return nil, err
		}
		named := map[name.Tag]v1.Image{}
		for _, tag := range tags {
			named[tag] = image
		}
		archives = append(archives, filepath.Join(dir, fmt.Sprint("image-", i, ".tar")))
		if err := tarball.MultiWriteToFile(archives[i], named); err != nil {
			return nil, err
		}
	}
	return archives, nil
}
