package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/probe"
)

const (
	scraper       = "rolldrill-metrics"
	scrapeTimeout = 5 * time.Second
	// silences is how often a port may fail to answer in time before it is taken for something other than HTTP.
	silences = 3
)

// metrics finds the port on which the operator reports its work queues, by trying each that it listens on.
type metrics struct {
	client *http.Client
	token  string
	url    string
	misses map[string]int
}

func (o *Operator) newMetrics(ctx context.Context) (*metrics, error) {
	// Protected metrics want a caller whom the API server vouches for.
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: scraper + "-" + o.Namespace},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:monitoring"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: o.Namespace, Name: scraper}},
	}
	if err := o.site.Admin.Create(ctx, binding); client.IgnoreAlreadyExists(err) != nil {
		return nil, err
	}
	token, err := o.token(ctx, scraper)
	transport := &http.Transport{
		DialContext:        func(ctx context.Context, _, address string) (net.Conn, error) { return o.Dial(ctx, address) },
		DisableCompression: true,
		// The peer is our own child, and its certificate self-signed.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}
	o.closers = append(o.closers, transport.CloseIdleConnections)
	return &metrics{client: &http.Client{Transport: transport, Timeout: scrapeTimeout}, token: token, misses: map[string]int{}}, err
}

// Queues reads the operator's work queues. They are empty if it reports none, and there is an error
// if it should have answered and did not.
func (o *Operator) Queues(ctx context.Context) (probe.Queues, error) {
	m := o.metrics
	if m.url != "" {
		return m.scrape(ctx, m.url)
	}
	for _, address := range probe.Listening(o.Group()) {
		for _, url := range []string{"http://" + address + "/metrics", "https://" + address + "/metrics"} {
			if m.misses[url] >= silences {
				continue
			}
			queues, err := m.scrape(ctx, url)
			if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() {
				m.misses[url]++
				return queues, err
			} else if err != nil {
				m.misses[url] = silences
			} else if len(queues.Done) > 0 {
				m.url = url
				return queues, nil
			}
		}
	}
	return probe.Queues{}, nil
}

func (m *metrics) scrape(ctx context.Context, url string) (probe.Queues, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return probe.Queues{}, err
	}
	req.Header.Set("Authorization", "Bearer "+m.token)
	resp, err := m.client.Do(req)
	if err != nil {
		return probe.Queues{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return probe.Queues{}, fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	return probe.ReadQueues(resp.Body)
}
