package twin

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/noise"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// maxFileSize keeps data that is no config out of the trace.
const maxFileSize = 128 << 10

// record adds a twin that has come to rest to the trace.
func (m *maker) record(ctx context.Context, w *twin, second bool) error {
	record := w.record
	record.Objects = m.objectsOf(w)
	trouble := m.Journal.Twins.Trouble(w.mark)
	record.Refused = trouble.Refused
	if record.Problem == "" {
		record.Problem = w.problem(trouble, timeline.TwinIsUp(&record, w.clusters))
	}
	if second {
		var err error
		record.Words, err = m.words(ctx, w)
		if err != nil {
			return err
		}
	}
	m.Journal.Add(trace.Event{Twin: &record})
	return nil
}

// problem says why what became of a twin may be the harness's doing and not the operator's, or returns "".
func (w *twin) problem(trouble recorder.Trouble, isUp bool) string {
	refused := trouble.Refused
	madeByProgram := slices.ContainsFunc(w.members, func(each member) bool {
		role := trace.RoleOf(each.Versions[0].By)
		return role == trace.RoleOperator || role == trace.RoleCompanion
	})
	switch {
	case trouble.TookOver != "":
		return "it took over " + trouble.TookOver
	case trouble.Forbidden != "":
		return fmt.Sprintf("RBAC forbids %q for it", trouble.Forbidden)
	case isUp:
		return ""
	case madeByProgram:
		return "it did not come up, and may need the resource for which the operator made the cluster"
	case refused == nil:
		return ""
	case refused.Resource == "services" && refused.Code == http.StatusUnprocessableEntity:
		return fmt.Sprintf("its Service may ask for a port or an address that the cluster holds: %s", refused.Message)
	case !w.beside && refused.Code == http.StatusForbidden:
		return fmt.Sprintf("%s may lack rights in a new namespace: %s", refused.By, refused.Message)
	}
	return ""
}

// words returns Twin.Words for the clusters of a twin, and for all the twins that they have.
func (m *maker) words(ctx context.Context, w *twin) (map[string]string, error) {
	var sources []*trace.Object
	for _, other := range m.made {
		sharesCluster := slices.ContainsFunc(other.clusters, func(theirs *timeline.Cluster) bool {
			return slices.ContainsFunc(w.clusters, func(c *timeline.Cluster) bool { return c.UID == theirs.UID })
		})
		if sharesCluster {
			sources = append(sources, m.objectsOf(other)...)
		}
	}
	namespaces := map[string]bool{}
	for _, c := range w.clusters {
		for _, unit := range c.Units {
			namespaces[unit.Namespace] = true
		}
	}
	sources = append(sources, m.Journal.Live(func(o *trace.Object) bool { return namespaces[o.Namespace] })...)

	words := map[string]string{}
	for _, o := range sources {
		if o.Kind != "ConfigMap" || o.Name == timeline.RootCA {
			continue
		}
		var configMap corev1.ConfigMap
		err := m.Clients.Admin.Get(ctx, client.ObjectKey{Namespace: m.Clients.Namespace(o.Namespace), Name: o.Name}, &configMap)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		for name, text := range configMap.Data {
			if o.Files[name].Entries == nil && len(text) < maxFileSize {
				words[m.Journal.Secrets.Mask(text)] = noise.Digests(text, m.Journal.Secrets.Digest)
			}
		}
	}
	return words, nil
}
