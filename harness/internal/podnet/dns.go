package podnet

import (
	"context"
	"net"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// serveDNS answers queries for Services and their pods, as a cluster's DNS would, until conn is closed.
// It forwards nothing: every other name does not exist.
func serveDNS(ctx context.Context, conn net.PacketConn, c client.Reader) {
	_ = dns.ActivateAndServe(nil, conn, dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		reply.Authoritative, reply.RecursionAvailable = true, true
		question := query.Question[0]
		addresses, err := lookUp(ctx, c, strings.ToLower(question.Name))
		switch {
		case client.IgnoreNotFound(err) != nil:
			reply.Rcode = dns.RcodeServerFailure
		case addresses == nil:
			reply.Rcode = dns.RcodeNameError
		case question.Qtype == dns.TypeA:
			for _, address := range addresses {
				header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}
				reply.Answer = append(reply.Answer, &dns.A{Hdr: header, A: net.ParseIP(address)})
			}
		}
		_ = w.WriteMsg(reply)
	}))
}

// lookUp returns the addresses of a name of the form [host.]service.namespace.svc.cluster.local.
func lookUp(ctx context.Context, c client.Reader, name string) ([]string, error) {
	name, inCluster := strings.CutSuffix(name, ".svc.cluster.local.")
	labels := strings.Split(name, ".")
	if len(labels) == 2 {
		labels = append([]string{""}, labels...)
	}
	if !inCluster || len(labels) != 3 {
		return nil, nil
	}
	host, key := labels[0], client.ObjectKey{Name: labels[1], Namespace: labels[2]}
	var service corev1.Service
	if err := c.Get(ctx, key, &service); err != nil {
		return nil, err
	}
	if host == "" && net.ParseIP(service.Spec.ClusterIP) != nil {
		return []string{service.Spec.ClusterIP}, nil
	}
	var slices discoveryv1.EndpointSliceList
	err := c.List(ctx, &slices, client.InNamespace(key.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: key.Name})
	var addresses []string
	for _, slice := range slices.Items {
		for _, e := range slice.Endpoints {
			ready := e.Conditions.Ready == nil || *e.Conditions.Ready
			named := host == "" || (e.Hostname != nil && *e.Hostname == host)
			if ready && named {
				addresses = append(addresses, e.Addresses...)
			}
		}
	}
	return addresses, err
}
