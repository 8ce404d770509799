package kube

import (
	"bytes"
	"io"
	"net/http"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

var requests = &request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// ParseRequest says what a request asks of the API server, as that would read it.
func ParseRequest(req *http.Request) (*request.RequestInfo, error) {
	return requests.NewRequestInfo(req)
}

// Reread returns a body's content and leaves the body readable.
func Reread(body *io.ReadCloser) ([]byte, error) {
	content, err := io.ReadAll(*body)
	_ = (*body).Close()
	*body = io.NopCloser(bytes.NewReader(content))
	return content, err
}
