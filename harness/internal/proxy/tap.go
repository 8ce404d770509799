// Package proxy stands between a client and the API server, and records what the client does.
package proxy

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/rolldrill/rolldrill/harness/internal/freetext"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/noise"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Lock is an object with which an operator holds leadership.
type Lock struct{ Kind, APIVersion, Namespace, Name string }

// Tap is a transport that records one client's writes and attempts, and remembers what it has looked at.
type Tap struct {
	client  Client
	journal *recorder.Journal
	next    http.RoundTripper

	attempts             *attemptLog
	damper               damper
	noteOrder, noteTimes sync.Once

	mu      sync.Mutex
	touched sets.Set[string]
	watches []*request.RequestInfo
	locks   sets.Set[Lock]
	// shown has the highest revision of each resource that a reply has shown.
	shown map[schema.GroupResource]int64
}

// NewTap attributes the requests that pass through it to a client.
func NewTap(client Client, journal *recorder.Journal, next http.RoundTripper) *Tap {
	return &Tap{
		client: client, journal: journal, next: next, attempts: newAttemptLog(client.Name, journal, next),
		touched: sets.New[string](), locks: sets.New[Lock](), shown: map[schema.GroupResource]int64{},
	}
}

// TakeTouched returns the UIDs that were written or read by name since the last call.
func (t *Tap) TakeTouched() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer clear(t.touched)
	return t.touched.UnsortedList()
}

// Watches returns the watch requests that the server has accepted.
func (t *Tap) Watches() []*request.RequestInfo {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.watches)
}

// HasListed reports whether the client has listed or watched a resource. It knows that only of a program.
func (t *Tap) HasListed(resource schema.GroupVersionResource) bool {
	return t.attempts.hasFollowed(resource)
}

// Locks returns the leader election objects that the client has written.
func (t *Tap) Locks() []Lock {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.locks))
}

// RoundTrip records a write or an attempt before the client can see its reply.
func (t *Tap) RoundTrip(req *http.Request) (*http.Response, error) {
	info, err := kube.ParseRequest(req)
	if err != nil {
		return t.next.RoundTrip(req)
	}
	x, err := t.prepare(req, info)
	if err != nil {
		return nil, err
	}
	resp, err := t.next.RoundTrip(x.request)
	if err != nil {
		return nil, err
	}
	x.response = resp
	if t.readsReply(info) || !x.succeeded() {
		if err := t.inspectReply(x); err != nil {
			return nil, err
		}
	}
	if t.client.Role.IsProgram() {
		t.attempts.observe(x)
	}
	switch {
	case !info.IsResourceRequest:
	case info.Verb == "list" || info.Verb == "watch":
		t.trackWatches(x)
	case len(x.options.DryRun) == 0:
		t.record(x)
	}
	return resp, nil
}

// readsReply reports whether a successful reply is needed. The others are streamed, and may be compressed.
func (t *Tap) readsReply(info *request.RequestInfo) bool {
	return info.IsResourceRequest && info.Verb != "watch" && (info.Verb != "list" || t.client.Role == trace.RoleTool)
}

// prepare copies a request, sees to it that its reply can be read, and notes what must be known beforehand.
func (t *Tap) prepare(req *http.Request, info *request.RequestInfo) (*exchange, error) {
	req = req.Clone(req.Context())
	if t.readsReply(info) || info.Verb == "watch" {
		req.Header.Set("Accept-Encoding", "identity")
	}
	// Only with their objects do the rows of a table say what was written.
	if query := req.URL.Query(); !isRead(info) && query.Get("includeObject") == string(metav1.IncludeNone) {
		query.Del("includeObject")
		req.URL.RawQuery = query.Encode()
	}
	var body []byte
	if req.Body != nil && req.Body != http.NoBody {
		var err error
		body, err = kube.Reread(&req.Body)
		if err != nil {
			return nil, err
		}
		if err := t.inspectBody(req, info, body); err != nil {
			return nil, err
		}
	}
	x := &exchange{request: req, info: info, body: body, options: readOptions(req, info, body), revBefore: t.knownRevision(info)}
	x.apply = strings.HasPrefix(req.Header.Get("Content-Type"), "application/apply-patch") && bytes.Contains(body, []byte("containers"))
	x.scrubbed = t.client.Role == trace.RoleScenario && freetext.Placeholder.Match(body)
	// Afterwards, the name may already be that of the pod's replacement.
	if hidesPod(info) {
		x.pod = t.recordedPod(info)
	}
	return x, nil
}

// knownRevision returns a revision that every change to a resource from now on will exceed. The journal's
// alone is too low for the kinds that it does not follow, and while it lags behind the client.
func (t *Tap) knownRevision(info *request.RequestInfo) int64 {
	recorded := t.journal.Tally().Rev
	t.mu.Lock()
	defer t.mu.Unlock()
	return max(recorded, t.shown[resourceOf(info).GroupResource()])
}

func (t *Tap) recordedPod(info *request.RequestInfo) *trace.Object {
	namespace := t.journal.Recorded(info.Namespace)
	pods := t.journal.Live(func(o *trace.Object) bool { return o.Pod != nil && o.Name == info.Name && o.Namespace == namespace })
	if len(pods) == 0 {
		return nil
	}
	return pods[0]
}

// inspectBody learns the secrets in a request, and damps an operator's write to a status.
func (t *Tap) inspectBody(req *http.Request, info *request.RequestInfo, body []byte) error {
	if info.Resource == "secrets" {
		t.journal.Secrets.LearnSecret(readSecret(req.Header, body))
	}
	if info.Subresource != "status" || t.client.Role != trace.RoleOperator {
		return nil
	}
	damped, err := t.damper.damp(req, info.Resource, t.journal.Tally().Progress)
	if err != nil {
		return err
	}
	for _, field := range damped {
		if field.isTime {
			t.noteTimes.Do(func() {
				t.journal.Note(t.client.Name + " wakes itself by writing the time in a status; such a write was given the time of the one before")
			})
			continue
		}
		t.noteOrder.Do(func() {
			t.journal.Note(t.client.Name + " wakes itself by writing lists in a status in random order; such a write was given the order of the one before")
		})
	}
	return nil
}

func (t *Tap) touch(uids ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.touched.Insert(uids...)
}

// inspectReply reads a reply into its exchange, and learns the secrets, UIDs and revisions in it.
func (t *Tap) inspectReply(x *exchange) error {
	body, err := kube.Reread(&x.response.Body)
	if err != nil {
		return err
	}
	if x.info.Resource == "secrets" {
		t.journal.Secrets.LearnSecret(readSecret(x.response.Header, body))
	}
	if t.client.Role == trace.RoleTool {
		t.touch(noise.UID.FindAllString(string(body), -1)...)
	}
	x.reply, err = readReply(x.info, x.response.Header, body)
	if err != nil && x.succeeded() && !isRead(x.info) {
		t.journal.Doubt(fmt.Errorf("what %s did with %s %s is unknown, because the reply cannot be read: %w", t.client.Name, x.info.Verb, x.info.Path, err))
	}

	resource := resourceOf(x.info).GroupResource()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, object := range x.objects {
		t.shown[resource] = max(t.shown[resource], recorder.Revision(object.ResourceVersion))
	}
	return nil
}

// trackWatches keeps a watch that the server has accepted, and forgets those of a resource that it no longer serves.
func (t *Tap) trackWatches(x *exchange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if isUnserved(x) {
		t.watches = slices.DeleteFunc(t.watches, func(watch *request.RequestInfo) bool { return resourceOf(watch) == resourceOf(x.info) })
	} else if x.info.Verb == "watch" && x.succeeded() {
		t.watches = append(t.watches, x.info)
	}
}

// record adds a write for each object that a request was about, and then plays the fault killAtWrite.
func (t *Tap) record(x *exchange) {
	// A client may know of a pod before the journal does.
	if x.pod == nil && hidesPod(x.info) {
		x.pod = t.recordedPod(x.info)
	}
	lastWrite := false
	for _, object := range x.subjects() {
		counts := t.recordWrite(x, &object)
		if counts && t.client.Faults.countWrite() {
			lastWrite = true
		}
	}
	if lastWrite {
		t.client.Kill()
	}
}

// recordWrite reports whether it has recorded a change to anything but a leader lock or an Event.
func (t *Tap) recordWrite(x *exchange, object *metav1.PartialObjectMetadata) bool {
	w := x.describe(object)
	w.By = t.client.Name
	w.Invalid = invalidFields(x, t.journal)
	if w.UID != "" {
		t.touch(w.UID)
	}
	isReview := x.info.APIGroup == "authentication.k8s.io" || x.info.APIGroup == "authorization.k8s.io"
	if w.Verb == "get" || isReview {
		return false
	}

	lock, isLock := leaderLock(x.info, object)
	if isLock && x.succeeded() && lock.Name != "" {
		t.mu.Lock()
		t.locks.Insert(lock)
		t.mu.Unlock()
	}
	// Leader election writes without end. It is of interest only if it is forbidden, or if a tool does it.
	if isLock && w.Code != http.StatusForbidden && t.client.Role != trace.RoleTool {
		return false
	}
	t.journal.Add(trace.Event{Write: w})
	return w.Changed() && !isLock && w.Resource != "events"
}

// leaderLock returns the lock that a request is about, if it is about one.
func leaderLock(info *request.RequestInfo, object metav1.Object) (Lock, bool) {
	if info.Resource == "leases" {
		return Lock{"Lease", "coordination.k8s.io/v1", info.Namespace, object.GetName()}, true
	}
	kind := map[string]string{"configmaps": "ConfigMap", "endpoints": "Endpoints"}[info.Resource]
	return Lock{kind, "v1", info.Namespace, object.GetName()}, kind != "" && object.GetAnnotations()[resourcelock.LeaderElectionRecordAnnotationKey] != ""
}
