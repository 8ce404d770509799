package helm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A router passes Helm's requests on, and has its writes recorded.
//
// The exception is the objects through which a cluster would run a program or call one. Programs run outside the
// cluster here, so the harness installs those objects in its own way. The server only checks Helm's writes of them.
type router struct {
	release *release.Release
	// writer is Helm's name in the journal.
	writer  string
	journal *recorder.Journal
	// Both lead to the API server.
	server, recorded http.RoundTripper
}

// RoundTrip implements http.RoundTripper.
func (r *router) RoundTrip(req *http.Request) (*http.Response, error) {
	info, err := kube.ParseRequest(req)
	if err != nil || !info.IsResourceRequest || req.Method == http.MethodGet {
		return r.server.RoundTrip(req)
	}
	req = req.Clone(req.Context())
	var sent metav1.PartialObjectMetadata
	if req.Body != nil {
		body, err := kube.Reread(&req.Body)
		if err != nil {
			return nil, err
		}
		// A patch need not show the object's metadata, and Helm sends its own records as protobuf.
		_ = json.Unmarshal(body, &sent)
		if info.Resource == "secrets" && bytes.Contains(body, []byte(recorder.HelmRecordPrefix)) {
			return r.server.RoundTrip(req)
		}
	}
	name := cmp.Or(info.Name, sent.Name)
	_, isHook := sent.Annotations[trace.HelmHookAnnotation]
	switch {
	case info.Resource == "secrets" && strings.HasPrefix(name, recorder.HelmRecordPrefix):
		return r.server.RoundTrip(req)
	case req.Method == http.MethodDelete, isHook, !r.isAdapted(info, name):
		return r.recorded.RoundTrip(req)
	case info.Resource == "statefulsets" && req.Method != http.MethodPost:
		// A program's StatefulSet is installed without its claim templates, and the server would refuse to add them.
		req.Method, req.Body, req.ContentLength, req.URL.RawQuery = http.MethodGet, nil, 0, ""
		return r.server.RoundTrip(req)
	}
	return r.dryRun(req, info, name)
}

// isAdapted reports whether the harness installs an object in its own way, or not at all.
func (r *router) isAdapted(info *request.RequestInfo, name string) bool {
	switch (schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}).String() {
	case "deployments.apps", "apiservices." + input.AggregationGroup,
		"mutatingwebhookconfigurations.admissionregistration.k8s.io", "validatingwebhookconfigurations.admissionregistration.k8s.io":
		return true
	case "statefulsets.apps":
		return r.release.RunsIn("StatefulSet", name)
	case "customresourcedefinitions.apiextensions.k8s.io":
		return slices.ContainsFunc(r.release.Manifests, func(m input.Manifest) bool { return m.Name == name && !r.release.LeftToHelm(m) })
	}
	return false
}

// dryRun has the server check a write. A refusal is recorded, since it fails the upgrade on any cluster.
func (r *router) dryRun(req *http.Request, info *request.RequestInfo, name string) (*http.Response, error) {
	query := req.URL.Query()
	query.Set("dryRun", metav1.DryRunAll)
	req.URL.RawQuery = query.Encode()
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := r.server.RoundTrip(req)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	body, err := kube.Reread(&resp.Body)
	if err != nil {
		return nil, err
	}
	var status metav1.Status
	// The code is recorded even if there is no message.
	_ = json.Unmarshal(body, &status)
	r.journal.Add(trace.Event{Write: &trace.Write{
		By: r.writer, Verb: info.Verb, Resource: info.Resource, Namespace: info.Namespace, Name: name, Code: resp.StatusCode, Message: status.Message,
	}})
	return resp, nil
}
