package twin

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/noise"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// firstNodePort begins the range that Kubernetes has by default. It gives out the lowest ports last.
const firstNodePort = 30000

// claimFields are the endings of the fields in which a spec may claim something for itself, the likeliest first.
var claimFields = []string{"path", "bucket", "prefix", "host", "domain", "url", "id", "name"}

// createResource creates a copy, and returns it. An operator's webhook may refuse a second claim to something
// such as a bucket. The copy then gets a suffix on the first value with which the server would take it.
func (m *maker) createResource(ctx context.Context, w *twin, resource *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	refusal := m.Clients.Admin.Create(ctx, resource)
	if !apierrors.IsInvalid(refusal) && !apierrors.IsForbidden(refusal) && !apierrors.IsBadRequest(refusal) {
		return resource, refusal
	}
	suffix := w.mark + "c"
	for _, variant := range withOtherClaims(resource, suffix) {
		err := m.Clients.Admin.Create(ctx, variant.DeepCopy(), client.DryRunAll)
		if err == nil {
			w.record.Replaced[suffix] = ""
			return variant, m.Clients.Admin.Create(ctx, variant)
		}
	}
	return nil, refusal
}

// withOtherClaims returns a copy of a resource for each value of its spec that may be a claim, with a suffix on that value.
func withOtherClaims(resource *unstructured.Unstructured, suffix string) []*unstructured.Unstructured {
	// What was decoded from JSON encodes again.
	spec, _ := json.Marshal(resource.Object["spec"])
	var variants []*unstructured.Unstructured
	for _, field := range claimFields {
		for _, match := range regexp.MustCompile(`(?i)`+field+`":"[^"\\]+"`).FindAllIndex(spec, -1) {
			closingQuote := match[1] - 1
			variant := resource.DeepCopy()
			var altered map[string]any
			if err := utiljson.Unmarshal(slices.Concat(spec[:closingQuote], []byte(suffix), spec[closingQuote:]), &altered); err == nil {
				variant.Object["spec"] = altered
				variants = append(variants, variant)
			}
		}
	}
	return variants
}

// withFreeNodePorts returns a member's resource with other ports in place of those that its Services hold.
func (m *maker) withFreeNodePorts(w *twin, one member) (*unstructured.Unstructured, error) {
	replaced := map[string]string{}
	for _, part := range one.Parts {
		for _, port := range nodePorts(part.Object) {
			if !slices.Contains(wordsOf(one.resource), strconv.Itoa(port)) {
				continue
			}
			held, free := strconv.Itoa(port), strconv.Itoa(m.freeNodePort())
			replaced[held], w.record.Replaced[free] = free, held
		}
	}
	encoded, err := one.resource.MarshalJSON()
	if err != nil {
		return nil, err
	}
	resource := &unstructured.Unstructured{}
	return resource, resource.UnmarshalJSON(noise.Rename(replaced)(encoded))
}

// freeNodePort returns one that no Service of the run has, and that no twin was given. It avoids 30000 itself, which is a common timeout.
func (m *maker) freeNodePort() int {
	for {
		m.ports++
		port := firstNodePort + m.ports
		if m.Journal.Live(func(o *trace.Object) bool { return slices.Contains(nodePorts(o), port) }) == nil {
			return port
		}
	}
}

func nodePorts(o *trace.Object) (ports []int) {
	var spec struct{ Ports []struct{ NodePort int } }
	if o.Kind != "Service" || json.Unmarshal(o.Spec, &spec) != nil {
		return nil
	}
	for _, port := range spec.Ports {
		if port.NodePort != 0 {
			ports = append(ports, port.NodePort)
		}
	}
	return ports
}
