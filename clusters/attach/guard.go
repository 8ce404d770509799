package attach

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
)

var requestParser = &request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// A guard is a transport that protects what the cluster had before the run. It lets a write through only if
// that changes something that the run created, or creates a new cluster-scoped object.
type guard struct {
	*Cluster
	next http.RoundTripper
}

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet {
		return g.next.RoundTrip(req)
	}
	// A server may stand behind a prefix, which the parser would take for no resource at all.
	bare := req.Clone(req.Context())
	if server, _, err := rest.DefaultServerUrlFor(g.Config); err == nil {
		bare.URL.Path = strings.TrimPrefix(bare.URL.Path, strings.TrimSuffix(server.Path, "/"))
	}
	info, err := requestParser.NewRequestInfo(bare)
	if err != nil {
		return nil, err
	}
	resource := schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
	// The reviews in these groups are POST requests, but store nothing.
	isReview := info.APIGroup == "authentication.k8s.io" || info.APIGroup == "authorization.k8s.io"
	if isReview || g.Owns(resource, info.Namespace, info.Name) {
		return g.next.RoundTrip(req)
	}
	inForeignNamespace := info.Namespace != "" && resource != namespaceResource.GroupResource()
	if !info.IsResourceRequest || inForeignNamespace || info.Verb == "deletecollection" {
		return g.refuse(req, resource, info)
	}
	// A write to a name, such as a server-side apply, creates the object only if it does not exist yet.
	if info.Name != "" {
		_, err := g.metadata.Resource(resource.WithVersion(info.APIVersion)).Get(req.Context(), info.Name, metav1.GetOptions{})
		if err == nil {
			return g.refuse(req, resource, info)
		}
		if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return g.create(req, resource, info.APIVersion)
}

// create sends a request and notes the object that it created. It goes on even if the sender gives up,
// because an object that was not noted would never be deleted.
func (g guard) create(req *http.Request, resource schema.GroupResource, version string) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(req.Context()), requestTimeout)
	defer cancel()
	req = req.Clone(ctx)
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Accept-Encoding", "identity")
	// The lock makes Owns wait for the answer. Otherwise a watcher could see the new object and take it for a foreign one.
	g.mu.Lock()
	defer g.mu.Unlock()
	resp, err := g.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode == http.StatusCreated && !req.URL.Query().Has("dryRun") {
		var created metav1.PartialObjectMetadata
		if err := json.Unmarshal(body, &created); err == nil {
			g.created[object{resource, created.Name}] = version
		}
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, err
}

func (g guard) refuse(req *http.Request, resource schema.GroupResource, info *request.RequestInfo) (*http.Response, error) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
	reason := fmt.Sprintf("%s %s was kept from the cluster: rolldrill changes only what it made there", req.Method, req.URL.Path)
	if info.Resource != "events" {
		g.refused(reason)
	}
	status := apierrors.NewForbidden(resource, info.Name, errors.New(reason)).ErrStatus
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	body, err := json.Marshal(status)
	return &http.Response{
		StatusCode: http.StatusForbidden, Request: req, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}, err
}
