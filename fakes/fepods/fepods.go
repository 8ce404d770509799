// Package fepods makes a simulated StarRocks cluster of the pods that name the same FE Service, and
// serves its FEs at their pod and Service addresses.
//
// It reads pods as the StarRocks entrypoints read their environment. A process runs from the start
// of its container to its pod's deletionTimestamp, and is up while the pod is ready, or waits only for a leader.
package fepods

import (
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
)

// Member is a new state of one host. Its Settings are only those that changed.
type Member struct {
	fesim.Member
	// Database is the FE Service, as namespace/name. Pod is "" for a host that is no pod's name.
	Database, Host, Pod string
	// By is the sender of the statement that brought the change, if one did.
	By string
	// Rev is the revision as of which it holds, or 0 for the latest.
	Rev int64
}

// Reports are called one at a time, in order.
type Reports struct {
	Member    func(Member)
	Statement func(Statement)
	// Doubt says why something could not be simulated.
	Doubt func(string)
}

// Fleet holds every cluster of a control plane. It is safe for concurrent use. Set the exported fields before Observe.
type Fleet struct {
	// Now is the clock on which heartbeats and CatchUp count. Without one, a missed heartbeat shows at once.
	Now func() time.Time
	// CatchUp is how long the replicas of a BE that was down stay behind once it is back. It needs Now, and calls of Pending.
	CatchUp time.Duration
	// Probed says that a kubelet follows Probe, and that the transitions of Pending are made.
	// Without it no FE exits, and elections take no time.
	Probed bool

	client  client.Reader
	reports Reports
	// If one of these is set, it answers statements in place of the simulator.
	external  *externalFE
	forwarder *podForwarder
	faults    faultSet

	mu sync.Mutex
	memory
	// site is nil while none is attached.
	site *Site
}

// A memory is all that a fleet has learnt of its control plane. A snapshot copies it whole.
type memory struct {
	databases map[string]*database
	pods      map[types.NamespacedName]*pod
	services  map[types.NamespacedName]*corev1.Service
	// files holds the data of ConfigMaps and Secrets, by Kind/namespace/name.
	files   map[string]map[string]string
	storage storage
	// rev is the revision of the last change to a pod.
	rev int64
}

// A database is one simulated StarRocks cluster and its pods.
type database struct {
	fesim.Cluster
	name string
	// pods and reported are keyed by host. reported holds the state that Reports.Member was last told of.
	pods     map[string]*pod
	reported map[string]fesim.Member
}

// A pod is the last observed state under one pod name. It is kept after the pod has been deleted.
type pod struct {
	*corev1.Pod
	rev  int64
	gone bool
	// These are nil until a process of StarRocks has run under the pod's name.
	database *database
	process  *fesim.Process
	// containerID identifies the running process. It is "" if there is none.
	containerID string
}

func (p *pod) isFE() bool { return p.process != nil && p.process.Role == fesim.FE }

// New returns a fleet that knows nothing until it is shown objects.
func New(c client.Reader, reports Reports) *Fleet {
	return &Fleet{client: c, reports: reports, memory: memory{
		databases: map[string]*database{}, pods: map[types.NamespacedName]*pod{},
		services: map[types.NamespacedName]*corev1.Service{}, files: map[string]map[string]string{}, storage: newStorage(),
	}}
}

// Observe must be shown each change to a pod, in order, and those to Services, claims, ConfigMaps and Secrets.
func (f *Fleet) Observe(object *unstructured.Unstructured, rev int64, gone bool) {
	if object.GetAPIVersion() != "v1" {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	key := client.ObjectKeyFromObject(object)
	switch object.GetKind() {
	case "Pod":
		f.observePod(fromUnstructured[corev1.Pod](object), rev, gone)
	case "Service":
		if gone {
			delete(f.services, key)
			f.forgetIfDeleted(f.databases[key.String()], 0)
			return
		}
		f.services[key] = fromUnstructured[corev1.Service](object)
		if f.site != nil {
			f.site.listenForService(f.services[key])
		}
	case "PersistentVolumeClaim":
		f.storage.claims[key] = object.GetUID()
	case "ConfigMap":
		f.files["ConfigMap/"+key.String()] = fromUnstructured[corev1.ConfigMap](object).Data
	case "Secret":
		data := map[string]string{}
		for name, value := range fromUnstructured[corev1.Secret](object).Data {
			data[name] = string(value)
		}
		f.files["Secret/"+key.String()] = data
	}
}

func fromUnstructured[T corev1.Pod | corev1.Service | corev1.ConfigMap | corev1.Secret](object *unstructured.Unstructured) *T {
	value := new(T)
	// This cannot fail for an object that the API server sent.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, value)
	return value
}

func (f *Fleet) observePod(state *corev1.Pod, rev int64, gone bool) {
	key := client.ObjectKeyFromObject(state)
	p := f.pods[key]
	if p == nil {
		p = &pod{}
		f.pods[key] = p
	}
	p.Pod = state
	p.rev = rev
	p.gone = gone
	f.rev = max(f.rev, rev)

	container, status := runningContainer(state)
	id := status.ContainerID
	if gone || state.DeletionTimestamp != nil {
		id = ""
	}
	if id != p.containerID {
		if p.containerID != "" {
			p.database.Stop(p.process)
			f.reportChanges(p.database, rev, "")
		}
		if id != "" {
			f.startProcess(p, container)
		}
		p.containerID = id
	}
	if id != "" {
		p.database.SetUp(p.process, status.Ready || kubelet.Waits(state))
		f.reportChanges(p.database, rev, "")
	} else if gone {
		f.forgetIfDeleted(p.database, rev)
	}
}

func (f *Fleet) startProcess(p *pod, container *corev1.Container) {
	entry := entrypoint{pod: p.Pod, container: container, files: f.files}
	process, err := entry.process()
	if err != nil {
		f.reports.Doubt(fmt.Sprintf("pod %s/%s: %v", p.Namespace, p.Name, err))
	}
	if process.Role == fesim.FE {
		process.Meta = f.storage.metadataOf(entry, process.Conf)
	}
	// An FE that has kept its metadata does not ask the Service.
	keptMetadata := p.isFE() && process.Meta == p.process.Meta && f.databases[p.database.name] == p.database
	if !keptMetadata {
		p.database = f.databaseBehind(entry.database())
	}
	p.process = process
	p.database.pods[process.Host] = p
	if password := entry.env("MYSQL_PWD"); password != "" {
		p.database.SeedPassword(password)
	}
	p.database.Start(process)
	if !p.isFE() || f.site == nil {
		return
	}
	f.site.listenForPod(p)
	for _, service := range f.services {
		if selects(service, p) {
			f.site.listenForService(service)
		}
	}
}

// databaseBehind returns the cluster to which a Service, given as namespace/name, leads. It makes one if there is none.
func (f *Fleet) databaseBehind(name string) *database {
	if f.databases[name] != nil {
		return f.databases[name]
	}
	// A Service under a new name may select the FEs of an old cluster.
	if service := f.services[serviceKey(name)]; service != nil {
		for _, p := range f.pods {
			if p.isFE() && f.databases[p.database.name] == p.database && selects(service, p) {
				return p.database
			}
		}
	}
	f.databases[name] = &database{
		Cluster: fesim.Cluster{Now: f.Now, CatchUp: f.CatchUp, Supervised: f.Probed, Real: f.external != nil || f.forwarder != nil},
		name:    name, pods: map[string]*pod{}, reported: map[string]fesim.Member{},
	}
	return f.databases[name]
}

func serviceKey(name string) types.NamespacedName {
	namespace, name, _ := strings.Cut(name, "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// forgetIfDeleted drops a cluster once its pods and its FE Service are gone, so that a later cluster
// of the same name has only what is left on its claims.
func (f *Fleet) forgetIfDeleted(db *database, rev int64) {
	if db == nil || f.databases[db.name] != db {
		return
	}
	for _, p := range db.pods {
		if !p.gone {
			return
		}
	}
	if f.services[serviceKey(db.name)] == nil {
		delete(f.databases, db.name)
		db.reportMembers(f.reports.Member, map[string]fesim.Member{}, rev, "")
	}
}
