// Package kit holds what every stand-in operator needs.
package kit

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// NoDatabase is set in a stand-in's environment when nothing will answer its SQL.
const NoDatabase = "ROLLDRILL_NO_DATABASE"

// Flaw is a behaviour that a stand-in can be given by name.
type Flaw struct {
	Name string
	// Effect says what the stand-in then does, for the list that users see.
	Effect string
}

// Operator is what a stand-in is given.
type Operator struct {
	// Client has no cache. An operator whose cache lags behind its own writes may roll two things at once.
	client.Client
	Version string
	Flaws   []string
}

// Has reports whether the operator was given a flaw.
func (o *Operator) Has(flaw string) bool { return slices.Contains(o.Flaws, flaw) }

// Run runs the controllers that setUp adds, until the process is killed.
func Run(name, version string, flaws []string, setUp func(manager.Manager, Operator) error) error {
	log.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))
	rest, err := config.GetConfig()
	if err != nil {
		return err
	}
	m, err := manager.New(rest, manager.Options{
		LeaderElection: true, LeaderElectionID: name + "-standin", LeaderElectionNamespace: name,
		Metrics: server.Options{BindAddress: "127.0.0.1:0"},
	})
	if err != nil {
		return err
	}
	live, err := client.New(rest, client.Options{})
	if err != nil {
		return err
	}
	if err := setUp(m, Operator{live, version, flaws}); err != nil {
		return err
	}
	err = m.Start(context.Background())
	return errors.Join(errors.New("the manager stopped"), err)
}

// RunTool runs a command to its end.
func RunTool(version string, flaws []string, tool func(context.Context, Operator) error) error {
	log.SetLogger(logr.Discard())
	rest, err := config.GetConfig()
	if err != nil {
		return err
	}
	live, err := client.New(rest, client.Options{})
	if err != nil {
		return err
	}
	return tool(context.Background(), Operator{live, version, flaws})
}
