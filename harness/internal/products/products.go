// Package products has the models of what runs in the pods. It is the only part of a run that knows a product by name.
package products

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/fakes/fepods"
	"github.com/rolldrill/rolldrill/harness/internal/answers"
	"github.com/rolldrill/rolldrill/harness/pods"
	"github.com/rolldrill/rolldrill/harness/profile"
)

// Combine returns one model made of the user's own, which may be nil, the profile's answers and the database.
// Where they differ, they count in that order.
func Combine(own pods.Product, p *profile.Profile, database Database) (Models, error) {
	var all Models
	if own != nil {
		all = append(all, own)
	}
	if answers.Needed(p) {
		model, mistakes := answers.Compile(p)
		if mistakes != nil {
			return nil, fmt.Errorf("the profile's %s: %s", mistakes[0].Path, mistakes[0].Message)
		}
		all = append(all, model)
	}
	return append(all, database), nil
}

// Models are one product together.
type Models []pods.Product

// Observe gathers what each model says.
func (m Models) Observe(cluster pods.Cluster) (pods.State, error) {
	var all pods.State
	for _, product := range m {
		state, err := product.Observe(cluster)
		if err != nil {
			return pods.State{}, err
		}
		all.Ports = slices.Concat(all.Ports, state.Ports)
		all.Writes = slices.Concat(all.Writes, state.Writes)
		if all.Leader == "" && state.Leader != "" {
			all.Leader, cluster.Leader = state.Leader, state.Leader
		}
	}
	return all, nil
}

// Answer returns the reply of the first model that has one.
func (m Models) Answer(cluster pods.Cluster, call pods.Call) (pods.Reply, error) {
	for _, product := range m {
		reply, err := product.Answer(cluster, call)
		if !errors.Is(err, pods.ErrUnanswered) {
			return reply, err
		}
	}
	return pods.Reply{}, pods.ErrUnanswered
}

// Snapshot returns a function that has new models of the same profile go on from where these are now.
// It knows nothing of a user's own model.
func (m Models) Snapshot() (restore func(Models)) {
	var restores []func(Models)
	for i, product := range m {
		switch model := product.(type) {
		case *answers.Model:
			saved := model.Snapshot()
			restores = append(restores, func(others Models) { saved(others[i].(*answers.Model)) })
		case *starRocks:
			saved := fepods.Snapshot(model.fleet)
			restores = append(restores, func(others Models) { saved(others[i].(*starRocks).fleet) })
		}
	}
	return func(others Models) {
		for _, restore := range restores {
			restore(others)
		}
	}
}

// Edits counts the calls that have changed a variable of the profile's answers.
func (m Models) Edits() int64 {
	for _, product := range m {
		if model, ok := product.(*answers.Model); ok {
			return model.Edits()
		}
	}
	return 0
}
