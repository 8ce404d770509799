// Package proxy stands between a client and the API server, and records what the client does.
package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/trace"
)

var requests = &request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

var uidForm = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// Lock is an object with which an operator holds leadership.
type Lock struct{ Kind, APIVersion, Namespace, Name string }

// Tap is a transport that journals one client's writes, and remembers what it has looked at.
type Tap struct {
	client  Client
	journal *recorder.Journal
	next    http.RoundTripper

	damper      damper
	noteDamping sync.Once

	mu      sync.Mutex
	touched sets.Set[string]
	watches []*request.RequestInfo
	locks   sets.Set[Lock]
}

// NewTap attributes the requests that pass through it to a client.
func NewTap(client Client, journal *recorder.Journal, next http.RoundTripper) *Tap {
	return &Tap{client: client, journal: journal, next: next, touched: sets.New[string](), locks: sets.New[Lock]()}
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

// Locks returns the leader election objects that the client has written.
func (t *Tap) Locks() []Lock {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.locks))
}

// RoundTrip journals a write before the client can see its reply.
func (t *Tap) RoundTrip(req *http.Request) (*http.Response, error) {
	info, err := requests.NewRequestInfo(req)
	if err != nil || !info.IsResourceRequest || info.Verb == "list" && !t.client.Tool {
		return t.next.RoundTrip(req)
	}
	req = req.Clone(req.Context())
	req.Header.Set("Accept-Encoding", "identity")
	if info.Resource == "secrets" && req.Body != nil {
		body, err := reread(&req.Body)
		if err != nil {
			return nil, err
		}
		t.learn(body)
	}
	if info.Verb == "update" && info.Subresource == "status" && t.client.Operator && req.Body != nil {
		damped, err := t.damper.damp(req, info.Resource, t.journal.Tally().Progress)
		if err != nil {
			return nil, err
		}
		if damped {
			t.noteDamping.Do(func() {
				t.journal.Add(trace.Event{Note: t.client.Name + " wakes itself by writing lists in a status in random order; such a write was given the order of the one before"})
			})
		}
	}
	before := t.journal.Tally().Rev
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if info.Verb == "watch" {
		if resp.StatusCode == http.StatusOK {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.watches = append(t.watches, info)
		}
		return resp, nil
	}
	body, err := reread(&resp.Body)
	if err != nil {
		return nil, err
	}
	if info.Resource == "secrets" {
		t.learn(body)
	}
	if t.client.Tool {
		t.mu.Lock()
		t.touched.Insert(uidForm.FindAllString(string(body), -1)...)
		t.mu.Unlock()
	}
	if !req.URL.Query().Has("dryRun") && info.Verb != "list" {
		t.record(info, resp.StatusCode, body, before)
	}
	return resp, nil
}

func (t *Tap) record(info *request.RequestInfo, code int, body []byte, before int64) {
	object, status := decode(body)
	w := &trace.Write{
		By: t.client.Name, Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: cmp.Or(info.Name, object.GetName()), UID: string(object.GetUID()), Code: code, Message: status.Message,
	}
	w.Owner = string(recorder.Owner(object).UID)
	if owners := object.GetOwnerReferences(); len(owners) > 1 && metav1.GetControllerOfNoCopy(object) == nil {
		for _, owner := range owners {
			w.Sharers = append(w.Sharers, string(owner.UID))
		}
	}
	if status.Details != nil {
		w.Name, w.UID = cmp.Or(w.Name, status.Details.Name), string(status.Details.UID)
	}
	if info.Subresource == "eviction" {
		for _, pod := range t.journal.Live(func(o *trace.Object) bool { return o.Ref() == "Pod/"+t.journal.Recorded(w.Namespace)+"/"+w.Name }) {
			w.UID = pod.UID
		}
	}
	// A write that changes nothing echoes the revision that the object already had.
	if made := recorder.Revision(object.GetResourceVersion()); made > before {
		w.Made = made
	}
	lock, isLock := leaderLock(info, object)
	t.mu.Lock()
	if isLock && info.Verb != "get" && code < http.StatusMultipleChoices {
		t.locks.Insert(lock)
	}
	if w.UID != "" {
		t.touched.Insert(w.UID)
	}
	t.mu.Unlock()
	review := info.APIGroup == "authentication.k8s.io" || info.APIGroup == "authorization.k8s.io"
	if info.Verb != "get" && !review && (!isLock || code == http.StatusForbidden || t.client.Tool) {
		if t.journal.Add(trace.Event{Write: w}); w.Changed() && !isLock && w.Resource != "events" && t.client.Faults.kills() {
			t.client.Kill()
		}
	}
}

func leaderLock(info *request.RequestInfo, object metav1.Object) (Lock, bool) {
	if info.Resource == "leases" {
		return Lock{"Lease", "coordination.k8s.io/v1", info.Namespace, object.GetName()}, true
	}
	kind := map[string]string{"configmaps": "ConfigMap", "endpoints": "Endpoints"}[info.Resource]
	return Lock{kind, "v1", info.Namespace, object.GetName()}, kind != "" && object.GetAnnotations()[resourcelock.LeaderElectionRecordAnnotationKey] != ""
}

// decode reads a reply in JSON or protobuf. Whichever result it is not is empty.
func decode(body []byte) (metav1.Object, *metav1.Status) {
	partial, status := &metav1.PartialObjectMetadata{}, &metav1.Status{}
	if json.Unmarshal(body, partial) == nil {
		if partial.Kind == "Status" {
			_ = json.Unmarshal(body, status)
		}
		return partial, status
	}
	decoded, _ := runtime.Decode(scheme.Codecs.UniversalDeserializer(), body)
	if s, ok := decoded.(*metav1.Status); ok {
		return partial, s
	}
	if object, err := meta.Accessor(decoded); err == nil {
		return object, status
	}
	return partial, status
}

// learn takes a Secret or a patch of one.
func (t *Tap) learn(body []byte) {
	secret := &corev1.Secret{}
	if json.Unmarshal(body, secret) != nil {
		_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(body, nil, secret)
	}
	t.journal.Secrets.LearnSecret(secret)
}

// reread returns a body's content and leaves the body readable.
func reread(body *io.ReadCloser) ([]byte, error) {
	content, err := io.ReadAll(*body)
	_ = (*body).Close()
	*body = io.NopCloser(bytes.NewReader(content))
	return content, err
}
