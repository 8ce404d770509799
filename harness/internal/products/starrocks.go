package products

import (
	"context"
	"errors"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/fakes/fepods"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/pods"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// starRocks has the FE simulator follow the pods, and records what the simulator reports.
type starRocks struct {
	fleet    *fepods.Fleet
	executed func(by string)
	// disconnect is nil unless a real FE answers.
	disconnect func() error
}

func startStarRocks(ctx context.Context, config Config) (Database, error) {
	journal := config.Journal
	s := &starRocks{executed: config.Executed, fleet: fepods.New(config.Client, fepods.Reports{
		Member:    func(m fepods.Member) { journal.Add(memberEvent(m)) },
		Statement: func(s fepods.Statement) { journal.Add(statementEvent(s)) },
		Doubt:     func(reason string) { journal.Doubt(errors.New(reason)) },
	})}
	s.fleet.Now = config.Now
	s.fleet.CatchUp = config.CatchUp
	// The simulator is not told what a real FE has done, so it must not hold pods back on that one's behalf.
	s.fleet.Probed = config.Probed && config.PortForward == nil && config.Address == ""
	if config.PortForward != nil {
		s.fleet.Forward(config.PortForward)
	}
	if config.Address != "" {
		disconnect, err := s.fleet.Redirect(ctx, config.Address)
		if err != nil {
			return nil, err
		}
		s.disconnect = disconnect
	}
	return s, nil
}

func memberEvent(m fepods.Member) trace.Event {
	return trace.Event{Rev: m.Rev, Member: &trace.Member{
		Database: m.Database, Host: m.Host, Pod: m.Pod, By: m.By,
		Registered: m.Registered, Voter: m.Voter, Leader: m.Leader, Alive: m.Alive,
		ClusterID: m.ClusterID, Ephemeral: m.Ephemeral, Replicas: m.Tablets, Behind: m.Behind,
		Settings: m.Settings, Configured: m.Configured,
	}}
}

func statementEvent(s fepods.Statement) trace.Event {
	return trace.Event{Rev: s.Rev, SQL: &trace.SQL{
		Database: s.Database, Pod: s.Pod, By: s.By, Text: s.Text,
		Code: s.Code, Message: s.Message, Unsupported: s.Unsupported, Partial: s.Partial,
		Key: s.Key, Value: s.Value,
	}}
}

func (s *starRocks) Follow(object *unstructured.Unstructured, rev int64, gone bool) {
	s.fleet.Observe(object, rev, gone)
}

// Observe opens the ports of the FEs. The simulator reports their leader itself, with the other facts about members.
func (s *starRocks) Observe(cluster pods.Cluster) (pods.State, error) {
	var state pods.State
	for _, pod := range cluster.Pods {
		for _, port := range s.fleet.Ports(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}) {
			state.Ports = append(state.Ports, pods.Port{Pod: pod.Name, Number: port, Serve: s.serve})
		}
	}
	return state, nil
}

func (s *starRocks) serve(ctx context.Context, conn pods.Connection) {
	s.fleet.Serve(ctx, conn.By, conn.Conn, func() { s.executed(conn.By) })
}

// Answer knows no exec. All else that an FE answers comes by its own ports.
func (*starRocks) Answer(pods.Cluster, pods.Call) (pods.Reply, error) {
	return pods.Reply{}, pods.ErrUnanswered
}

func (s *starRocks) Exec(ctx context.Context, pod types.NamespacedName, statement string) error {
	return s.fleet.Exec(ctx, trace.ByScenario, pod, statement)
}

func (s *starRocks) Lead(ctx context.Context, pod types.NamespacedName) error {
	return s.fleet.Lead(ctx, pod)
}

func (s *starRocks) Probe(pod *corev1.Pod) kubelet.Health {
	if !s.fleet.Probed {
		return kubelet.Health{}
	}
	return s.fleet.Probe(pod)
}

// Held returns the elections and drains that are under way. They are held like pod transitions, so that an operator
// which does not wait for one is always caught.
func (s *starRocks) Held(ctx context.Context) (activity.Held, error) {
	pending, wait, err := s.fleet.Pending(ctx)
	held := activity.Held{Timed: wait}
	for _, t := range pending {
		held.Transitions = append(held.Transitions, activity.Transition{Verb: t.Verb, Name: t.Name, Apply: t.Apply})
	}
	return held, err
}

func (s *starRocks) Inject(spec trace.FaultSpec) (fault.Injected, error) {
	f := &fepods.Fault{Hang: time.Duration(spec.Seconds) * time.Second}
	if spec.Kind() != trace.FaultUnreachable {
		pattern, err := regexp.Compile("(?is)" + spec.Value())
		if err != nil {
			return fault.Injected{}, err
		}
		f.Statement = pattern
	}
	s.fleet.SetFault(f, true)
	return fault.Injected{Lift: func() { s.fleet.SetFault(f, false) }, Fired: f.Fired.Load}, nil
}

func (s *starRocks) Expose(ctx context.Context) map[string]string { return s.fleet.Expose(ctx) }

func (s *starRocks) Close() error {
	if s.disconnect == nil {
		return nil
	}
	return s.disconnect()
}
