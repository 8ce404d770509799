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

var requests = &request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// A guard lets a write through if it is to what the run has made, or makes something new outside any namespace.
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
	info, err := requests.NewRequestInfo(bare)
	if err != nil {
		return nil, err
	}
	resource := schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
	switch {
	case info.APIGroup == "authentication.k8s.io", info.APIGroup == "authorization.k8s.io", g.Owns(resource, info.Namespace, info.Name):
		return g.next.RoundTrip(req)
	case !info.IsResourceRequest, info.Namespace != "" && resource != namespaces.GroupResource(), info.Verb == "deletecollection":
		return g.refuse(req, resource, info)
	case info.Name != "":
		_, err := g.names.Resource(resource.WithVersion(info.APIVersion)).Get(req.Context(), info.Name, metav1.GetOptions{})
		if err == nil {
			return g.refuse(req, resource, info)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return g.create(req, resource, info.APIVersion)
}

// create sees a request through even if its sender gives up, or what it made would be left behind.
func (g guard) create(req *http.Request, resource schema.GroupResource, version string) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(req.Context()), requestLimit)
	defer cancel()
	req = req.Clone(ctx)
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Accept-Encoding", "identity")
	// Until its name is known, the recorder could not tell that the object is the run's.
	g.mu.Lock()
	defer g.mu.Unlock()
	resp, err := g.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	var made metav1.PartialObjectMetadata
	if resp.StatusCode == http.StatusCreated && !req.URL.Query().Has("dryRun") && json.Unmarshal(body, &made) == nil {
		g.made[object{resource, made.Name}] = version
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
