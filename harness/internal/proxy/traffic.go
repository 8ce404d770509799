package proxy

import (
	"net/http"
	"sync"

	"k8s.io/apiserver/pkg/endpoints/request"
)

// Traffic is a count of what a client has asked of the API server.
type Traffic struct {
	// InFlight is the number of requests that await their answer, other than those that the brake holds. Background counts
	// those of leader election and of protected metrics, which never come to rest and are in no other number.
	InFlight, Background int
	// Total grows with every request and every piece of a watch.
	Total int
	// Distinct grows with every request that the client has not made since ForgetRequests. It stands
	// still while the client only polls.
	Distinct int
}

// A meter counts traffic. The zero value is ready for concurrent use.
type meter struct {
	brake

	mu      sync.Mutex
	traffic Traffic
	seen    map[string]bool
}

// Traffic returns the counts so far.
func (m *meter) Traffic() Traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	traffic := m.traffic
	traffic.InFlight -= m.holding()
	return traffic
}

// ForgetRequests has each request count as distinct once more.
func (m *meter) ForgetRequests() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.seen)
}

// begin counts a request as in flight until the function that it returns is first called. The brake may hold it first.
func (m *meter) begin(r *http.Request, info *request.RequestInfo) (landed func()) {
	m.add(&m.traffic.InFlight, 1)
	// Each Event has a name of its own, so a client that reports every poll would never repeat itself.
	if info.Resource != "events" {
		isRepeat := m.see(r.Method + " " + r.URL.Path + " " + info.LabelSelector)
		if isRepeat {
			m.spend()
		}
	}
	return sync.OnceFunc(func() { m.add(&m.traffic.InFlight, -1) })
}

// see counts a request if it is distinct.
func (m *meter) see(key string) (isRepeat bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.seen[key] {
		return true
	}
	if m.seen == nil {
		m.seen = map[string]bool{}
	}
	m.seen[key] = true
	m.traffic.Distinct++
	m.earn(len(m.seen))
	return false
}

// beginBackground is begin for a request that never comes to rest. A watch is not waited for.
func (m *meter) beginBackground(r *http.Request) (landed func()) {
	if r.URL.Query().Has("watch") {
		return func() {}
	}
	m.add(&m.traffic.Background, 1)
	return func() { m.add(&m.traffic.Background, -1) }
}

// countPart counts the header of a reply, or a part of its body.
func (m *meter) countPart() { m.add(&m.traffic.Total, 1) }

func (m *meter) add(count *int, n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*count += n
}
