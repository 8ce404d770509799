package plane

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/recorder"
)

// The kinds of prerequisite.
const (
	storageClass  = "StorageClass"
	priorityClass = "PriorityClass"
	runtimeClass  = "RuntimeClass"
	namespace     = "Namespace"
)

// admissionTimeout bounds the wait for the API server's cache of PriorityClasses.
const admissionTimeout = time.Minute

// A prerequisite is a class or a namespace. An administrator makes those, and a user's files seldom hold them.
type prerequisite struct{ kind, name string }

// object returns a stand-in, which asks nothing of the pods and claims that name it.
func (r prerequisite) object() client.Object {
	meta := metav1.ObjectMeta{Name: r.name}
	switch r.kind {
	case namespace:
		return &corev1.Namespace{ObjectMeta: meta}
	case priorityClass:
		return &schedulingv1.PriorityClass{ObjectMeta: meta}
	case runtimeClass:
		return &nodev1.RuntimeClass{ObjectMeta: meta, Handler: "runc"}
	}
	return &storagev1.StorageClass{ObjectMeta: meta, Provisioner: "storage.rolldrill.io", AllowVolumeExpansion: new(true)}
}

// defaultStorageClass gives way to a default that a user applies: the API server takes the newest, and of
// those made in the same second the first by name.
func defaultStorageClass() client.Object {
	object := prerequisite{storageClass, "zz-rolldrill"}.object()
	object.SetAnnotations(map[string]string{"storageclass.kubernetes.io/is-default-class": "true"})
	return object
}

// A provider makes a stand-in for each prerequisite that the user's real cluster must have. Those are the ones that the user
// names, and the ones that the operator names during setup. One that only the operator asks for, in a later step, stays missing.
//
// It acts before the write that names one is passed on, so that no pod is refused and tried again on a timer.
type provider struct {
	admin   client.Client
	journal *recorder.Journal

	mu sync.Mutex
	// provided has the prerequisites that have been dealt with, and is true for those that are stand-ins.
	provided map[prerequisite]bool
	// known has all that could be the name of one, in whatever field, in what the user wrote and in the setup.
	known sets.Set[string]
}

func newProvider(admin client.Client, journal *recorder.Journal) *provider {
	return &provider{admin: admin, journal: journal, provided: map[prerequisite]bool{}, known: sets.New[string]()}
}

// wrap returns a transport that provides for the writes that pass through it.
func (p *provider) wrap(next http.RoundTripper) http.RoundTripper { return providingTransport{p, next} }

type providingTransport struct {
	provider *provider
	next     http.RoundTripper
}

func (t providingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !writesObject(req) {
		return t.next.RoundTrip(req)
	}
	body, err := io.ReadAll(req.Body)
	_ = req.Body.Close()
	if err != nil {
		return nil, err
	}
	// Programs send a token. The harness's own clients, the scenario's among them, have a certificate.
	byProgram := req.Header.Get("Authorization") != ""
	found := readNames(req, body)
	if byProgram {
		found.addNamespace(req)
	}
	if err := t.provider.prepare(req.Context(), found, byProgram); err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Body = io.NopCloser(bytes.NewReader(body))
	return t.next.RoundTrip(req)
}

// prepare makes the prerequisites that a write needs, and removes a stand-in whose place it takes.
func (p *provider) prepare(ctx context.Context, found names, byProgram bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.provided[found.defines] {
		p.provided[found.defines] = false
		return client.IgnoreNotFound(p.admin.Delete(ctx, found.defines.object()))
	}
	trusted := !byProgram || p.isUsersTurn()
	if trusted {
		p.known.Insert(found.words...)
	}
	for _, named := range found.needs {
		if _, done := p.provided[named]; done || !p.known.Has(named.name) {
			continue
		}
		if err := p.provide(ctx, named); err != nil {
			return fmt.Errorf("making %s %s: %w", named.kind, named.name, err)
		}
	}
	return nil
}

// isUsersTurn reports whether the run is in its setup, or in a step that runs a tool of the user's.
func (p *provider) isUsersTurn() bool {
	step := p.journal.Step()
	return step == nil || step.Setup || step.Action == "exec"
}

func (p *provider) provide(ctx context.Context, named prerequisite) error {
	err := p.admin.Create(ctx, named.object())
	// The API server keeps some names, such as those that begin with "system-", for its own classes.
	if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsInvalid(err) {
		return err
	}
	p.provided[named] = err == nil
	if err == nil && named.kind == priorityClass {
		return p.awaitAdmission(ctx, named.name)
	}
	return nil
}

// awaitAdmission returns once the API server's cache has a new PriorityClass. It asks with a pod whose
// priority is not that of the class, which is refused in either case before any webhook sees it.
func (p *provider) awaitAdmission(ctx context.Context, name string) error {
	return wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, admissionTimeout, true, func(ctx context.Context) (bool, error) {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "priority-probe"},
			Spec:       corev1.PodSpec{PriorityClassName: name, Priority: new(int32(1))},
		}
		err := p.admin.Create(ctx, pod, client.DryRunAll)
		return err == nil || !strings.Contains(err.Error(), "no PriorityClass with name"), nil
	})
}
