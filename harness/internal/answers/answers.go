// Package answers is the model of a product that is made of a profile's data. See docs/answers.md.
package answers

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/rolldrill/rolldrill/harness/pods"
	"github.com/rolldrill/rolldrill/harness/profile"
)

// Model is a pods.Product.
type Model struct {
	profile *profile.Profile
	rules   []rule
	writes  []write
	// certificate and leader are nil if the profile leaves them out.
	certificate, leader *expression
	// variables has the values with which each cluster starts.
	variables map[string]ref.Val

	// clusters is keyed by the resource's UID.
	clusters map[string]*memory
	edits    atomic.Int64
}

// A memory is what the model keeps of one cluster.
type memory struct {
	variables map[string]ref.Val
	election  election
}

func (m *Model) memoryOf(c pods.Cluster) *memory {
	uid := string(c.Resource.GetUID())
	if m.clusters[uid] == nil {
		m.clusters[uid] = &memory{variables: maps.Clone(m.variables)}
	}
	return m.clusters[uid]
}

func (m *Model) binder() (binder, error) {
	env, err := emptyScope()
	if err != nil {
		return binder{}, err
	}
	return binder{profile: m.profile, adapter: env.CELTypeAdapter()}, nil
}

func isOf(component string, pod pods.Pod) bool { return component == "" || component == pod.Component }

// Observe evaluates nothing before some pod has been up, since a resource may have no status until then.
func (m *Model) Observe(c pods.Cluster) (pods.State, error) {
	bind, err := m.binder()
	if err != nil {
		return pods.State{}, err
	}
	var state pods.State
	state.Leader, err = m.leaderOf(c, bind)
	if err != nil {
		return pods.State{}, err
	}
	c.Leader = state.Leader
	inCluster := bind.cluster(c, m.memoryOf(c).variables)
	for _, pod := range c.Pods {
		if !pod.Up {
			state.Ports = append(state.Ports, m.portsOf(pod)...)
			continue
		}
		if err := m.addPod(&state, pod, bind.withPod(inCluster, pod)); err != nil {
			return pods.State{}, err
		}
	}
	return state, nil
}

func (m *Model) leaderOf(c pods.Cluster, bind binder) (string, error) {
	if m.profile.Leader == nil {
		return "", nil
	}
	candidates := slices.DeleteFunc(slices.Clone(c.Pods), func(pod pods.Pod) bool {
		return !pod.Joined || pod.Component != m.profile.Leader.Component
	})
	switch {
	case len(candidates) == 0:
		return "", nil
	case m.leader != nil:
		return m.leader.text(bind.cluster(c, m.memoryOf(c).variables))
	}
	return m.memoryOf(c).election.hold(candidates, c.Leader), nil
}

func (m *Model) portsOf(pod pods.Pod) []pods.Port {
	var ports []pods.Port
	for _, r := range m.rules {
		isListed := slices.ContainsFunc(ports, func(port pods.Port) bool { return port.Number == r.Port })
		if r.Port != 0 && isOf(r.Component, pod) && !isListed {
			ports = append(ports, pods.Port{Pod: pod.Name, Number: r.Port})
		}
	}
	return ports
}

// addPod adds the ports and the writes of a pod that is up.
func (m *Model) addPod(state *pods.State, pod pods.Pod, in values) error {
	for _, port := range m.portsOf(pod) {
		secret, err := m.certificate.text(in)
		if err != nil {
			return err
		}
		port.TLSSecret = secret
		state.Ports = append(state.Ports, port)
	}
	for _, w := range m.writes {
		if !isOf(w.Component, pod) {
			continue
		}
		due, err := w.when.holds(in)
		if err != nil {
			return err
		}
		if !due {
			continue
		}
		patch, err := w.patch.text(in)
		if err != nil {
			return err
		}
		state.Writes = append(state.Writes, pods.Write{Pod: pod.Name, Patch: []byte(patch), OwnPod: w.Pod != ""})
	}
	return nil
}

// Answer gives the first answer that matches.
func (m *Model) Answer(c pods.Cluster, call pods.Call) (pods.Reply, error) {
	bind, err := m.binder()
	if err != nil {
		return pods.Reply{}, err
	}
	remembered := m.memoryOf(c)
	inCluster := bind.cluster(c, remembered.variables)
	for _, r := range m.rules {
		match := r.match(call)
		if match == nil {
			continue
		}
		in := bind.withCall(inCluster, call, match)
		applies, err := r.when.holds(in)
		if err != nil {
			return pods.Reply{}, err
		}
		if !applies {
			continue
		}
		before := remembered.variables
		reply, err := r.reply(in, remembered)
		if !maps.EqualFunc(before, remembered.variables, func(a, b ref.Val) bool { return a.Equal(b) == types.True }) {
			m.edits.Add(1)
		}
		return reply, err
	}
	return pods.Reply{}, pods.ErrUnanswered
}

// match returns what the rule's pattern matched and captured, or nil if the rule is not for this call.
func (r rule) match(call pods.Call) []string {
	switch {
	case r.Port != call.Port || !isOf(r.Component, call.Pod):
		return nil
	case r.HTTP != "" && call.Method != "":
		return r.pattern.FindStringSubmatch(call.Method + " " + call.URL.Path)
	case r.Exec != "":
		return r.pattern.FindStringSubmatch(strings.Join(call.Command, " "))
	}
	return nil
}

// reply evaluates all of the rule's expressions on the variables as they were before the call.
func (r rule) reply(in values, remembered *memory) (pods.Reply, error) {
	body, err := r.body.text(in)
	if err != nil {
		return pods.Reply{}, err
	}
	reply := pods.Reply{Status: r.Status, Body: body}
	variables := maps.Clone(remembered.variables)
	for name, e := range r.set {
		value, err := e.value(in)
		if err != nil {
			return pods.Reply{}, err
		}
		if name == leaderVariable {
			reply.Leader = string(value.(types.String))
		} else {
			variables[name] = value
		}
	}
	remembered.variables = variables
	return reply, nil
}
