// Package history answers questions about a run that is under way, from what it has recorded so far.
package history

import (
	"cmp"
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// History is for one goroutine.
type History struct {
	journal *recorder.Journal
	profile *profile.Profile

	// tracker has been given the journal's first events, as many as tracked says.
	tracker *timeline.Tracker
	tracked int
	// alsoReached is nil unless more than the clusters' desired state is awaited.
	alsoReached func() bool
}

// New returns the history of the run that writes a journal.
func New(journal *recorder.Journal) *History {
	header := journal.Trace().Header
	return &History{journal: journal, profile: &header.Profile, tracker: timeline.New(header)}
}

// Tally returns the journal's counts.
func (h *History) Tally() activity.Tally { return h.journal.Tally() }

// Lineage returns a UID and those of the object's existing owners, and then of the resources that its labels name.
func (h *History) Lineage(uid string) []string {
	lineage := h.journal.Lineage(uid)
	for _, named := range h.timeline().LabelledFor(uid) {
		if !slices.Contains(lineage, named) {
			lineage = append(lineage, named)
		}
	}
	return lineage
}

// Resources returns the objects of the profile's kinds that exist and are not being deleted, twins aside.
func (h *History) Resources() []*trace.Object {
	return h.journal.Live(func(o *trace.Object) bool { return h.isResource(o) && !h.isOfTwin(o) })
}

func (h *History) isResource(o *trace.Object) bool {
	return o.Custom && !o.Deleting && slices.Contains(h.profile.Resources, o.Kind)
}

func (h *History) isOfTwin(o *trace.Object) bool { return h.journal.Twins.MarkOf(o.UID) != "" }

// Paused returns the resources whose pause switch is on, twins aside.
func (h *History) Paused() []*trace.Object {
	return h.journal.Live(func(o *trace.Object) bool { return timeline.IsPaused(h.profile, o) && !h.isOfTwin(o) })
}

// AnyOfResources reports whether one of the objects is among Resources, or is owned by one that is.
func (h *History) AnyOfResources(uids []string) bool {
	resources := map[string]bool{}
	for _, resource := range h.Resources() {
		resources[resource.UID] = true
	}
	return slices.ContainsFunc(uids, func(uid string) bool {
		return slices.ContainsFunc(h.Lineage(uid), func(owner string) bool { return resources[owner] })
	})
}

// Size counts the pods and the resources, those of twins included.
func (h *History) Size() (pods, resources int) {
	return h.journal.Count(func(o *trace.Object) bool { return o.Pod != nil }), h.journal.Count(h.isResource)
}

// Rollout counts the pods that are up to date and ready, and those that the workloads want. It is good enough for an estimate, and no more.
func (h *History) Rollout() (done, wanted int) {
	revisions := map[string]string{}
	// A Deployment's pods are counted with its ReplicaSets.
	for _, o := range h.journal.Live(func(o *trace.Object) bool { return o.Workload != nil && o.Kind != "Deployment" }) {
		revisions[o.UID] = o.Workload.UpdateRevision
		wanted += o.Workload.Replicas
	}
	done = h.journal.Count(func(o *trace.Object) bool {
		revision, owned := revisions[o.Owner]
		isCurrent := revision == "" || strings.HasSuffix(revision, o.Labels[appsv1.ControllerRevisionHashLabelKey])
		return o.Pod != nil && owned && isCurrent && o.Pod.Ready && !o.Deleting
	})
	return done, wanted
}

// ReadGenerations is a signal. It is busy while a workload's controller has not observed the workload's generation.
func (h *History) ReadGenerations(context.Context) (activity.Reading, error) {
	stale := h.journal.Live(func(o *trace.Object) bool {
		return o.Workload != nil && !o.Deleting && o.Workload.ObservedGeneration < o.Generation
	})
	if len(stale) > 0 {
		return activity.Reading{Busy: stale[0].Ref() + " has not been observed by its controller"}, nil
	}
	return activity.Reading{}, nil
}

// timeline gives the tracker the events that are new since the last question, and returns it.
func (h *History) timeline() *timeline.Tracker {
	events := h.journal.Trace().Events
	h.tracker.Add(events[h.tracked:]...)
	h.tracked = len(events)
	return h.tracker
}

// HasClusters reports whether a cluster of the product exists.
func (h *History) HasClusters() bool { return h.timeline().HasClusters() }

// Timeline returns the run so far. It is valid only until the next question.
func (h *History) Timeline() *timeline.Timeline { return h.timeline().Timeline() }

// Converged reports whether the desired state has been reached.
func (h *History) Converged() bool {
	return h.timeline().DesiredStateReached() && (h.alsoReached == nil || h.alsoReached())
}

// AlsoAwait makes a condition part of the desired state, in place of the one before. nil stands for none.
func (h *History) AlsoAwait(reached func() bool) { h.alsoReached = reached }

// Shortfalls describes each way in which the pods are not as their workloads and resources want them.
func (h *History) Shortfalls() []string { return h.timeline().Shortfalls() }

// RestartsInStep counts the pods that have gone down in the current step.
func (h *History) RestartsInStep() int { return h.timeline().RestartsInStep() }

// Voters returns, for each cluster as namespace/name, one existing pod of a component that has a quorum.
// A cluster-scoped resource counts as being in "default", since a step gives either by its name alone.
func (h *History) Voters() map[string]types.NamespacedName {
	voters := map[string]types.NamespacedName{}
	for _, pod := range h.timeline().Pods() {
		if h.profile.Component(pod.Group.Component).Quorum != "" {
			cluster := cmp.Or(pod.Group.Namespace, corev1.NamespaceDefault) + "/" + pod.Group.Cluster
			voters[cluster] = types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
		}
	}
	return voters
}
