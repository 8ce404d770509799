// Package fepods makes a simulated StarRocks cluster of the pods that name the same FE Service, and
// serves its FEs at their pod and Service addresses.
//
// It reads pods as the StarRocks entrypoints read their environment. A process runs from the start
// of its container to its pod's deletionTimestamp, and is up while the pod is ready.
package fepods

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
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

// Fleet holds every cluster of a control plane. It is safe for concurrent use.
type Fleet struct {
	client  client.Reader
	reports Reports
	// Either of these, if not nil, answers in place of the simulator.
	outside *outside
	forward Forwarder

	mu        sync.Mutex
	databases map[string]*database
	pods      map[types.NamespacedName]*pod
	services  map[types.NamespacedName]*corev1.Service
	// files holds the data of ConfigMaps and Secrets, by Kind/namespace/name.
	files map[string]map[string]string
	// rev is that of the last change to a pod.
	rev    int64
	faults []*Fault
	site   *Site
}

type database struct {
	fesim.Cluster
	name     string
	pods     map[string]*pod // by host
	reported map[string]fesim.Member
}

type pod struct {
	*corev1.Pod
	rev  int64
	gone bool
	// These are nil until a process of StarRocks has run under the pod's name.
	database *database
	process  *fesim.Process
	// container identifies the running process. It is "" if there is none.
	container string
}

// New returns a fleet that knows nothing until it is shown objects.
func New(c client.Reader, reports Reports) *Fleet {
	return &Fleet{
		client: c, reports: reports, databases: map[string]*database{}, pods: map[types.NamespacedName]*pod{},
		services: map[types.NamespacedName]*corev1.Service{}, files: map[string]map[string]string{},
	}
}

// Observe must be shown each change to a pod, in order, and those to Services, ConfigMaps and Secrets.
func (f *Fleet) Observe(object *unstructured.Unstructured, rev int64, gone bool) {
	if object.GetAPIVersion() != "v1" {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	key := client.ObjectKeyFromObject(object)
	switch kind := object.GetKind(); kind {
	case "Pod":
		f.follow(typed[corev1.Pod](object), rev, gone)
	case "Service":
		if f.services[key] = typed[corev1.Service](object); gone {
			delete(f.services, key)
			f.forget(f.databases[key.String()], 0)
		}
		f.listenFor(f.services[key])
	case "ConfigMap":
		f.files[kind+"/"+key.String()] = typed[corev1.ConfigMap](object).Data
	case "Secret":
		data := map[string]string{}
		for name, value := range typed[corev1.Secret](object).Data {
			data[name] = string(value)
		}
		f.files[kind+"/"+key.String()] = data
	}
}

func typed[T corev1.Pod | corev1.Service | corev1.ConfigMap | corev1.Secret](object *unstructured.Unstructured) *T {
	value := new(T)
	// What the API server sends fits its own types.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, value)
	return value
}

func (f *Fleet) follow(state *corev1.Pod, rev int64, gone bool) {
	key := client.ObjectKeyFromObject(state)
	p := f.pods[key]
	if p == nil {
		p = &pod{}
		f.pods[key] = p
	}
	p.Pod, p.rev, p.gone, f.rev = state, rev, gone, max(f.rev, rev)
	index, id, ready := product(state)
	if gone || state.DeletionTimestamp != nil {
		id = ""
	}
	if id != p.container && p.container != "" {
		p.database.Stop(p.process)
		f.report(p.database, rev, "")
	}
	if id != p.container && id != "" {
		f.start(p, &state.Spec.Containers[index])
	}
	if p.container = id; id != "" {
		p.database.SetUp(p.process, ready)
		f.report(p.database, rev, "")
	} else if gone {
		f.forget(p.database, rev)
	}
}

func (f *Fleet) start(p *pod, container *corev1.Container) {
	entry := entrypoint{p.Pod, container, f.files}
	name := entry.database()
	if f.databases[name] == nil {
		f.databases[name] = &database{name: name, pods: map[string]*pod{}, reported: map[string]fesim.Member{}}
	}
	process, err := entry.process()
	if err != nil {
		f.reports.Doubt(fmt.Sprintf("pod %s/%s: %v", p.Namespace, p.Name, err))
	}
	p.database, p.process = f.databases[name], process
	p.database.pods[process.Host] = p
	if password := entry.env("MYSQL_PWD"); password != "" {
		p.database.SeedPassword(password)
	}
	p.database.Start(process)
	if process.Role == fesim.FE {
		f.listen(process.Port("query_port"), process.Port("http_port"))
		for _, service := range f.services {
			if selects(service, p) {
				f.listenFor(service)
			}
		}
	}
}

// forget drops a cluster of which neither a pod nor the FE Service is left, so that a namesake starts afresh.
func (f *Fleet) forget(db *database, rev int64) {
	if db == nil || f.databases[db.name] != db || slices.ContainsFunc(slices.Collect(maps.Values(db.pods)), func(p *pod) bool { return !p.gone }) {
		return
	}
	namespace, name, _ := strings.Cut(db.name, "/")
	if f.services[types.NamespacedName{Namespace: namespace, Name: name}] == nil {
		delete(f.databases, db.name)
		f.reportMembers(db, map[string]fesim.Member{}, rev, "")
	}
}

func (f *Fleet) report(db *database, rev int64, by string) {
	if f.outside != nil {
		f.adopt(db, rev)
	} else if f.forward == nil {
		f.reportMembers(db, db.Members(), rev, by)
	}
}

// reportMembers tells of each host whose state is not the one last reported.
func (f *Fleet) reportMembers(db *database, members map[string]fesim.Member, rev int64, by string) {
	for host := range db.reported {
		if _, known := members[host]; !known {
			members[host] = fesim.Member{}
		}
	}
	for _, host := range slices.Sorted(maps.Keys(members)) {
		before, known := db.reported[host]
		now := members[host]
		if now.Settings == nil {
			now.Settings, now.Configured = before.Settings, before.Configured
		}
		if known && reflect.DeepEqual(before, now) {
			continue
		}
		db.reported[host] = now
		m := Member{Member: now, Database: db.name, Host: host, By: by, Rev: rev}
		m.Settings = maps.Clone(now.Settings)
		maps.DeleteFunc(m.Settings, func(key, value string) bool { old, had := before.Settings[key]; return had && old == value })
		if p := db.pods[host]; p != nil {
			m.Pod = p.Name
		}
		f.reports.Member(m)
	}
}

// Drains returns, by cluster, a function that finishes the decommissioning which is under way there.
func (f *Fleet) Drains() map[string]func(context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	drains := map[string]func(context.Context) error{}
	for name, db := range f.databases {
		if db.Draining() {
			drains[name] = func(ctx context.Context) error {
				return f.atRevision(ctx, db, func(rev int64) {
					db.Drain()
					f.report(db, rev, "")
				})
			}
		}
	}
	return drains
}
