package drill

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
)

// Lead makes the pod called namespace/name the leader of its cluster.
func Lead(pod string) Action {
	return func(ctx context.Context, d *Drill) error {
		namespace, name, _ := strings.Cut(pod, "/")
		key := types.NamespacedName{Namespace: d.clients.Namespace(namespace), Name: name}
		lead := d.network.Lead
		if d.config.Profile.Database != "" && d.config.Profile.Leader == nil {
			lead = d.database.Lead
		}
		if err := lead(ctx, key); err != nil {
			return doubt.Step(err)
		}
		return nil
	}
}
