package harness_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A listedKind is a kind that a listServer has.
type listedKind struct {
	group, kind, resource string
	// items are objects in JSON.
	items []string
	// refusal answers each list, and groupRefusal the discovery of the group.
	refusal, groupRefusal *apierrors.StatusError
	// expires says that a token for a further page is refused.
	expires bool
}

func (k listedKind) groupVersion() string { return path.Join(k.group, "v1") }

func (k listedKind) prefix() string {
	if k.group == "" {
		return "/api/v1"
	}
	return "/apis/" + k.groupVersion()
}

// A listServer is an API server that can only list, and the issuer of its tokens.
type listServer struct {
	*httptest.Server
	kinds []listedKind

	mu       sync.Mutex
	requests []*http.Request
}

// idToken returns a token that expires at a Unix time.
func idToken(expiry int64) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, expiry)) + ".c2ln"
}

var expiredToken, validToken = idToken(1), idToken(1 << 36)

func startListServer(t *testing.T, kinds ...listedKind) *listServer {
	s := &listServer{kinds: kinds}
	mux := http.NewServeMux()
	mux.HandleFunc("/", s.serveAPI)
	mux.HandleFunc("GET /issuer/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]string{"token_endpoint": s.URL + "/issuer/token"})
	})
	mux.HandleFunc("POST /issuer/token", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]string{"access_token": "unused", "id_token": validToken, "refresh_token": "second"})
	})
	s.Server = httptest.NewTLSServer(mux)
	t.Cleanup(s.Close)
	return s
}

func reply[T metav1.Status | metav1.APIVersions | metav1.APIGroupList | metav1.APIResourceList | listPage | map[string]string](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.ErrStatus
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	reply(w, int(status.Code), status)
}

func (s *listServer) serveAPI(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Clone(r.Context()))
	s.mu.Unlock()
	var groups metav1.APIGroupList
	var resources metav1.APIResourceList
	seen := map[string]bool{"": true}
	for _, k := range s.kinds {
		switch {
		case r.URL.Path == k.prefix()+"/"+k.resource:
			k.serveList(w, r)
			return
		case r.URL.Path == k.prefix() && k.groupRefusal != nil:
			refuse(w, k.groupRefusal)
			return
		case r.URL.Path == k.prefix():
			resources.GroupVersion = k.groupVersion()
			resources.APIResources = append(resources.APIResources,
				metav1.APIResource{Name: k.resource, Kind: k.kind, Namespaced: true, Verbs: []string{"list", "create"}})
		case !seen[k.group]:
			seen[k.group] = true
			version := metav1.GroupVersionForDiscovery{GroupVersion: k.groupVersion(), Version: "v1"}
			groups.Groups = append(groups.Groups, metav1.APIGroup{Name: k.group, Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version})
		}
	}
	switch r.URL.Path {
	case "/api":
		reply(w, http.StatusOK, metav1.APIVersions{Versions: []string{"v1"}})
	case "/apis":
		reply(w, http.StatusOK, groups)
	default:
		reply(w, http.StatusOK, resources)
	}
}

type listPage struct {
	metav1.TypeMeta
	Metadata metav1.ListMeta   `json:"metadata"`
	Items    []json.RawMessage `json:"items"`
}

// serveList gives pages of two objects, as a server may whatever the limit.
func (k listedKind) serveList(w http.ResponseWriter, r *http.Request) {
	from, _ := strconv.Atoi(r.FormValue("continue"))
	if k.refusal != nil {
		refuse(w, k.refusal)
		return
	}
	if from > 0 && k.expires {
		refuse(w, apierrors.NewResourceExpired("the continue token is too old"))
		return
	}
	page := listPage{TypeMeta: metav1.TypeMeta{APIVersion: k.groupVersion(), Kind: k.kind + "List"}}
	items := k.items[from:]
	if r.FormValue("limit") != "" && len(items) > 2 {
		items = items[:2]
		page.Metadata.Continue = strconv.Itoa(from + 2)
	}
	for _, item := range items {
		page.Items = append(page.Items, json.RawMessage(item))
	}
	reply(w, http.StatusOK, page)
}

// seen returns the requests that were not for the issuer.
func (s *listServer) seen() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// kubeconfig writes a file whose context "live" leads to the server, as a user of oidc with that token.
func (s *listServer) kubeconfig(t *testing.T, token string) string {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	file := filepath.Join(t.TempDir(), "kubeconfig")
	NewWithT(t).Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "live",
		Contexts:       map[string]*clientcmdapi.Context{"live": {Cluster: "live", AuthInfo: "user"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"live": {Server: s.URL, CertificateAuthorityData: authority}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"user": {AuthProvider: &clientcmdapi.AuthProviderConfig{Name: "oidc", Config: map[string]string{
			// The provider is cached by this ID and the addresses, and a later test may get the same port.
			"client-id": file, "idp-issuer-url": s.URL + "/issuer", "id-token": token, "refresh-token": "first",
			"idp-certificate-authority-data": base64.StdEncoding.EncodeToString(authority),
		}}}},
	}, file)).To(Succeed())
	return file
}

var (
	deadWebhook = apierrors.NewInternalError(errors.New("conversion webhook failed: connection refused"))
	notAllowed  = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role allows it"))
)
