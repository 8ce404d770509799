package fepods

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
)

// An endpoint is one process of an FE. A connection to it ends when the process does.
type endpoint struct {
	database *database
	process  *fesim.Process
	pod      types.NamespacedName
}

func (p *pod) endpoint() endpoint {
	return endpoint{database: p.database, process: p.process, pod: client.ObjectKeyFromObject(p)}
}

func (p *pod) queryPort() string { return p.process.Port("query_port") }

func (p *pod) httpPort() string { return p.process.Port("http_port") }

func (p *pod) listensOn(port string) bool { return port == p.queryPort() || port == p.httpPort() }

// A portMapping returns the port of a pod at which a connection would arrive, or "" if it cannot reach that pod.
type portMapping func(*pod) string

// pick returns the serving FE that matches and has the last name in order, or nil. That FE is seldom the leader.
func (db *database) pick(match func(*pod) bool) (found *pod) {
	for _, p := range db.pods {
		if p.database != db || !db.Serves(p.process) || !match(p) {
			continue
		}
		if found == nil || p.Name > found.Name {
			found = p
		}
	}
	return found
}

// route finds the cluster behind the address of a pod or a Service. It returns nil if there is none.
func (f *Fleet) route(address *net.TCPAddr) (*database, portMapping) {
	f.mu.Lock()
	defer f.mu.Unlock()
	ip := address.IP.String()
	podPort := func(p *pod) string {
		if p.Status.PodIP != ip {
			return ""
		}
		return strconv.Itoa(address.Port)
	}
	for _, service := range f.services {
		i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return int(p.Port) == address.Port })
		if service.Spec.ClusterIP != ip || i < 0 {
			continue
		}
		podPort = func(p *pod) string {
			if !selects(service, p) {
				return ""
			}
			return targetPort(service.Spec.Ports[i], p)
		}
	}
	for _, p := range f.pods {
		if p.isFE() && f.databases[p.database.name] == p.database && podPort(p) != "" {
			return p.database, podPort
		}
	}
	return nil, nil
}

func selects(service *corev1.Service, p *pod) bool {
	return service.Namespace == p.Namespace && len(service.Spec.Selector) > 0 &&
		labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(p.Labels))
}

func targetPort(port corev1.ServicePort, p *pod) string {
	number := port.TargetPort.IntVal
	for _, c := range p.Spec.Containers {
		for _, named := range c.Ports {
			if named.Name != "" && named.Name == port.TargetPort.StrVal {
				number = named.ContainerPort
			}
		}
	}
	return strconv.Itoa(int(cmp.Or(number, port.Port)))
}
