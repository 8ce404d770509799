// Package products has the models of what runs in the pods. It is the only part of a run that knows a product by name.
package products

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/pods"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
)

// Config is what a model needs of the run.
type Config struct {
	Client  client.Reader
	Journal *recorder.Journal
	// Address, if not "", is that of a real database, which then answers every statement.
	Address string
	// PortForward, if not nil, leads to a port of a real pod. The pods then answer for themselves.
	PortForward func(ctx context.Context, pod types.NamespacedName, port string) (address string, err error)
}

// Start returns the model of the database that a profile names, which may be none.
func Start(ctx context.Context, database string, config Config) (pods.Product, error) {
	switch database {
	case "":
		return pods.None{}, nil
	case "starrocks":
		return startStarRocks(ctx, config)
	default:
		return nil, fmt.Errorf("there is no model of the database %q", database)
	}
}
