// Package webhook does for a release's webhooks what a cluster and cert-manager would: it supplies
// certificates, and leads the API server to the program.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// usualPort is controller-runtime's.
const usualPort = 9443

// An endpoint is where the API server is told to find a webhook.
type endpoint struct {
	// service is empty for a URL.
	service client.ObjectKey
	host    string
	port    int32
	bundle  *[]byte
}

// A registration is a webhook configuration or a CRD, as the API server has it.
type registration struct {
	object    client.Object
	endpoints []endpoint
}

func newEndpoint(rawURL *string, service client.ObjectKey, port *int32, bundle *[]byte) endpoint {
	e := endpoint{service, service.Name + "." + service.Namespace + ".svc", *cmp.Or(port, new(int32(443))), bundle}
	if u, err := url.Parse(*cmp.Or(rawURL, new(""))); err == nil && u.Host != "" {
		number, _ := strconv.ParseInt(cmp.Or(u.Port(), "443"), 10, 32)
		e.host, e.port = u.Hostname(), int32(number)
	}
	return e
}

func admissionEndpoint(c *admissionv1.WebhookClientConfig) endpoint {
	s := cmp.Or(c.Service, &admissionv1.ServiceReference{})
	return newEndpoint(c.URL, client.ObjectKey{Namespace: s.Namespace, Name: s.Name}, s.Port, &c.CABundle)
}

func registrations(ctx context.Context, c client.Reader, r *release.Release) (found []registration, err error) {
	for _, m := range r.Manifests {
		key, reg := client.ObjectKey{Name: m.Name}, registration{}
		switch {
		case m.GVK.Kind == "MutatingWebhookConfiguration":
			config := &admissionv1.MutatingWebhookConfiguration{}
			reg.object, err = config, c.Get(ctx, key, config)
			for i := range config.Webhooks {
				reg.endpoints = append(reg.endpoints, admissionEndpoint(&config.Webhooks[i].ClientConfig))
			}
		case m.GVK.Kind == "ValidatingWebhookConfiguration":
			config := &admissionv1.ValidatingWebhookConfiguration{}
			reg.object, err = config, c.Get(ctx, key, config)
			for i := range config.Webhooks {
				reg.endpoints = append(reg.endpoints, admissionEndpoint(&config.Webhooks[i].ClientConfig))
			}
		case m.GVK.Kind == "CustomResourceDefinition" && m.Text("spec.conversion.strategy") == string(apiextensionsv1.WebhookConverter):
			crd := &apiextensionsv1.CustomResourceDefinition{}
			if reg.object, err = crd, c.Get(ctx, key, crd); err == nil && crd.Spec.Conversion.Webhook != nil {
				config := crd.Spec.Conversion.Webhook.ClientConfig
				s := cmp.Or(config.Service, &apiextensionsv1.ServiceReference{})
				reg.endpoints = []endpoint{newEndpoint(config.URL, client.ObjectKey{Namespace: s.Namespace, Name: s.Name}, s.Port, &config.CABundle)}
			}
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, reg)
	}
	return found, nil
}

// Supply has an installed release's webhooks trust a new certificate, and makes their Services if
// the release has not. It returns the files that a serving program may look for. A program that
// makes its own certificate and registers that is free to.
func Supply(ctx context.Context, c client.Client, r *release.Release) (map[string][]byte, error) {
	regs, err := registrations(ctx, c, r)
	if err != nil {
		return nil, err
	}
	var hosts []string
	for _, reg := range regs {
		for _, e := range reg.endpoints {
			hosts = append(hosts, e.host)
			if err := ensureService(ctx, c, r, e); err != nil {
				return nil, err
			}
		}
	}
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, hosts)
	if err != nil {
		return nil, err
	}
	trusted := slices.Concat(chain, shippedCertificates(r))
	for _, reg := range regs {
		for _, e := range reg.endpoints {
			if !bytes.Contains(*e.bundle, []byte(cert.CertificateBlockType)) {
				*e.bundle = nil
			}
			*e.bundle = slices.Concat(trusted, *e.bundle)
		}
		if err := c.Update(ctx, reg.object); err != nil {
			return nil, err
		}
	}
	return map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key, "ca.crt": chain, "caBundle": chain}, nil
}

// shippedCertificates are those in the release's own Secrets, with which its program will serve instead.
func shippedCertificates(r *release.Release) (chain []byte) {
	for _, secret := range r.Secrets {
		if pem := slices.Concat(secret.Data[corev1.TLSCertKey], []byte(secret.StringData[corev1.TLSCertKey])); len(pem) > 0 {
			chain = slices.Concat(chain, pem, []byte("\n"))
		}
	}
	return chain
}

func ensureService(ctx context.Context, c client.Client, r *release.Release, e endpoint) error {
	if e.service.Name == "" {
		return nil
	}
	target := intstr.FromInt32(usualPort)
	for _, port := range r.Pod.Spec.Containers[0].Ports {
		if strings.Contains(port.Name, "webhook") {
			target = intstr.FromInt32(port.ContainerPort)
		}
	}
	return errors.Join(
		client.IgnoreAlreadyExists(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.service.Namespace}})),
		client.IgnoreAlreadyExists(c.Create(ctx, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: e.service.Namespace, Name: e.service.Name},
			Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: e.port, TargetPort: target}}},
		})))
}

// Dialer connects to an address in a program's own network.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Routes maps each address that the API server dials for a running release to one in its network.
// If a webhook cannot be called yet, waiting says why.
func Routes(ctx context.Context, c client.Reader, r *release.Release, dial Dialer) (routes map[string]string, waiting, err error) {
	regs, err := registrations(ctx, c, r)
	routes = map[string]string{}
	var tried []string
	for _, reg := range regs {
		for _, e := range reg.endpoints {
			same := fmt.Sprint(e.host, e.port, string(*e.bundle))
			if slices.Contains(tried, same) {
				continue
			}
			tried = append(tried, same)
			from, to, err := e.route(ctx, c, r)
			if err == nil {
				err = e.greet(ctx, dial, to)
			}
			if err != nil {
				return nil, fmt.Errorf("%s:%d, of %s: %w", e.host, e.port, reg.object.GetName(), err), nil
			}
			routes[from] = to
		}
	}
	return routes, nil, err
}

func (e endpoint) route(ctx context.Context, c client.Reader, r *release.Release) (from, to string, err error) {
	host, target := e.host, e.port
	if e.service.Name != "" {
		var service corev1.Service
		if err := c.Get(ctx, e.service, &service); err != nil {
			return "", "", err
		}
		i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == e.port })
		if i < 0 {
			return "", "", errors.New("the Service has no such port")
		}
		host, target = service.Spec.ClusterIP, cmp.Or(service.Spec.Ports[i].TargetPort.IntVal, usualPort)
		for _, port := range r.Pod.Spec.Containers[0].Ports {
			if port.Name != "" && port.Name == service.Spec.Ports[i].TargetPort.StrVal {
				target = port.ContainerPort
			}
		}
	}
	return net.JoinHostPort(host, fmt.Sprint(e.port)), fmt.Sprint("127.0.0.1:", target), nil
}

// greet shakes hands as the API server would.
func (e endpoint) greet(ctx context.Context, dial Dialer, address string) error {
	conn, err := dial(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(*e.bundle)
	return tls.Client(conn, &tls.Config{ServerName: e.host, RootCAs: roots}).HandshakeContext(ctx)
}
