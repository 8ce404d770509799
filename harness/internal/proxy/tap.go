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
	"strings"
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

// Tap is a transport that records one client's writes, and remembers what it has looked at.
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

// RoundTrip records a write before the client can see its reply.
func (t *Tap) RoundTrip(req *http.Request) (*http.Response, error) {
	isTool := t.client.Role == trace.RoleTool
	info, err := requests.NewRequestInfo(req)
	if err != nil || !info.IsResourceRequest || (info.Verb == "list" && !isTool) {
		return t.next.RoundTrip(req)
	}
	req = req.Clone(req.Context())
	req.Header.Set("Accept-Encoding", "identity")
	if err := t.inspectBody(req, info); err != nil {
		return nil, err
	}
	revBefore := t.journal.Tally().Rev
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if info.Verb == "watch" {
		if resp.StatusCode == http.StatusOK {
			t.mu.Lock()
			t.watches = append(t.watches, info)
			t.mu.Unlock()
		}
		return resp, nil
	}
	body, err := reread(&resp.Body)
	if err != nil {
		return nil, err
	}
	if info.Resource == "secrets" {
		t.learnSecret(body)
	}
	if isTool {
		t.touch(uidForm.FindAllString(string(body), -1)...)
	}
	if !req.URL.Query().Has("dryRun") && info.Verb != "list" {
		t.record(req, info, resp.StatusCode, body, revBefore)
	}
	return resp, nil
}

// inspectBody learns the secrets in a request, and damps an operator's status update.
func (t *Tap) inspectBody(req *http.Request, info *request.RequestInfo) error {
	if req.Body == nil {
		return nil
	}
	if info.Resource == "secrets" {
		body, err := reread(&req.Body)
		if err != nil {
			return err
		}
		t.learnSecret(body)
	}
	if info.Verb != "update" || info.Subresource != "status" || t.client.Role != trace.RoleOperator {
		return nil
	}
	damped, err := t.damper.damp(req, info.Resource, t.journal.Tally().Progress)
	if err != nil {
		return err
	}
	if damped {
		t.noteDamping.Do(func() {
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

// record takes the reply to a request about one object. revBefore is the highest revision that was known before the request.
func (t *Tap) record(req *http.Request, info *request.RequestInfo, code int, body []byte, revBefore int64) {
	object, status := decode(body)
	w := t.describe(info, object, status)
	w.Code = code
	w.Apply = strings.HasPrefix(req.Header.Get("Content-Type"), "application/apply-patch")
	// A write that changes nothing echoes the revision that the object already had.
	if made := recorder.Revision(object.GetResourceVersion()); made > revBefore {
		w.Made = made
	}
	if w.UID != "" {
		t.touch(w.UID)
	}
	isReview := info.APIGroup == "authentication.k8s.io" || info.APIGroup == "authorization.k8s.io"
	if info.Verb == "get" || isReview {
		return
	}

	lock, isLock := leaderLock(info, object)
	if isLock && code < http.StatusMultipleChoices {
		t.mu.Lock()
		t.locks.Insert(lock)
		t.mu.Unlock()
	}
	// Leader election writes without end. It is of interest only if it is forbidden, or if a tool does it.
	if isLock && code != http.StatusForbidden && t.client.Role != trace.RoleTool {
		return
	}
	t.journal.Add(trace.Event{Write: w})
	if !w.Changed() || isLock || w.Resource == "events" {
		return
	}
	lastWrite := t.client.Faults.countWrite()
	if lastWrite {
		t.client.Kill()
	}
}

// describe says who asked what of which object.
func (t *Tap) describe(info *request.RequestInfo, object metav1.Object, status *metav1.Status) *trace.Write {
	w := &trace.Write{
		By: t.client.Name, Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: cmp.Or(info.Name, object.GetName()), UID: string(object.GetUID()),
		Owner: string(recorder.Owner(object).UID), Message: status.Message,
	}
	if owners := object.GetOwnerReferences(); len(owners) > 1 && metav1.GetControllerOfNoCopy(object) == nil {
		for _, owner := range owners {
			w.Sharers = append(w.Sharers, string(owner.UID))
		}
	}
	if status.Details != nil {
		w.Name = cmp.Or(w.Name, status.Details.Name)
		w.UID = string(status.Details.UID)
	}
	// The reply to an eviction does not show the pod.
	if info.Subresource == "eviction" {
		ref := "Pod/" + t.journal.Recorded(w.Namespace) + "/" + w.Name
		for _, pod := range t.journal.Live(func(o *trace.Object) bool { return o.Ref() == ref }) {
			w.UID = pod.UID
		}
	}
	return w
}

// leaderLock returns the lock that a request is about, if it is about one.
func leaderLock(info *request.RequestInfo, object metav1.Object) (Lock, bool) {
	if info.Resource == "leases" {
		return Lock{"Lease", "coordination.k8s.io/v1", info.Namespace, object.GetName()}, true
	}
	kind := map[string]string{"configmaps": "ConfigMap", "endpoints": "Endpoints"}[info.Resource]
	return Lock{kind, "v1", info.Namespace, object.GetName()}, kind != "" && object.GetAnnotations()[resourcelock.LeaderElectionRecordAnnotationKey] != ""
}

// decode reads a reply in JSON or protobuf. A reply is either an object or a status; the other result is empty.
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

// learnSecret has the values of a Secret, or of a patch of one, masked from now on.
func (t *Tap) learnSecret(body []byte) {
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
