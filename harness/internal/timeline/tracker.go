package timeline

import (
	"cmp"
	"slices"
	"sort"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Tracker follows a run as its events arrive, and answers what the run needs to know in order to go on.
// It is not safe for concurrent use.
//
// Add keeps the log and the objects up to date. Pods, members and restarts depend on later events too,
// so they are derived anew for the first question after an Add. That takes time in proportion to the
// number of objects and of their outages, and reads no event again.
type Tracker struct {
	profile  *profile.Profile
	database string
	calls    bool
	log      *Log
	objects  *ObjectIndex
	specs    *specCache
	// derived is nil if events have been added since it was made.
	derived *Timeline
}

// New returns a Tracker that has seen no event.
func New(header trace.Header) *Tracker {
	return &Tracker{
		profile:  &header.Profile,
		database: header.Database,
		calls:    header.Calls,
		log:      &Log{Start: Never},
		objects:  newObjectIndex(&header.Profile),
		specs:    newSpecCache(),
	}
}

// Add takes events in their order of arrival. What they point to must not change afterwards.
//
// The outcome is that of a stable sort of all events by revision, however they are split over calls.
// If an event belongs before some that are already there, only those are taken back and applied again.
func (k *Tracker) Add(events ...trace.Event) {
	if len(events) == 0 {
		return
	}
	k.derived = nil

	oldest := slices.MinFunc(events, byRevision).Rev
	kept := sort.Search(len(k.log.Events), func(i int) bool { return k.log.Events[i].Rev > oldest })
	tail := slices.Concat(k.log.Events[kept:], events)
	slices.SortStableFunc(tail, byRevision)

	for len(k.log.Events) > kept {
		k.objects.undo(k.log.pop())
	}
	for _, e := range tail {
		k.log.push(e)
		k.objects.apply(e, k.log.Now())
	}
}

func byRevision(a, b trace.Event) int { return cmp.Compare(a.Rev, b.Rev) }

// Shortfalls says, in sentences, which pods are missing, surplus, terminating or not ready.
// It returns nil if there are none. Pods that a fault holds unready are left out.
func (k *Tracker) Shortfalls() []string { return k.current().Shortfalls() }

// DesiredStateReached reports whether there is no shortfall, every cluster has had a pod,
// every restart has recovered, and no pod owes a restart.
func (k *Tracker) DesiredStateReached() bool {
	t := k.current()
	return t.Unrecovered(t.Now()) == nil && t.Shortfalls() == nil && t.ClustersWithoutPods() == nil && !newDebtFinder(t, t.Now()).anyOwed()
}

// HasClusters reports whether any cluster exists and is not being deleted.
func (k *Tracker) HasClusters() bool { return len(k.objects.Clusters(k.log.Now())) > 0 }

// LabelledFor returns the UIDs of the resources that an object's labels name.
func (k *Tracker) LabelledFor(uid string) []string {
	o := k.objects.Get(uid)
	if o == nil {
		return nil
	}
	var uids []string
	for _, resource := range k.objects.labelledFor(o, o.Labels[k.profile.ClusterLabel]) {
		uids = append(uids, resource.UID)
	}
	return uids
}

// RestartsInStep counts the restarts whose pod went down in the current step. It is 0 during setup.
func (k *Tracker) RestartsInStep() int {
	stepStart := k.log.StepStart(k.log.Now())
	count := 0
	for _, r := range k.current().Restarts {
		if r.Down >= stepStart {
			count++
		}
	}
	return count
}

// LivePod is a pod that exists, though it may be terminating.
type LivePod struct {
	Namespace, Name string
	Group           Group
}

// Pods returns the pods that exist, oldest first. The pods of Jobs are left out.
func (k *Tracker) Pods() []LivePod {
	var pods []LivePod
	for _, pod := range k.current().Pods {
		if !pod.Gone {
			pods = append(pods, LivePod{Namespace: pod.Namespace, Name: pod.Name, Group: pod.Group})
		}
	}
	return pods
}

// Timeline returns the run so far, without the causes of restarts and the databases. It is valid only until the next Add.
func (k *Tracker) Timeline() *Timeline { return k.current() }

// current returns the timeline without what only judging needs: the causes of restarts, and the databases.
// The timeline shares the tracker's log and objects, so it is valid only until the next Add.
func (k *Tracker) current() *Timeline {
	if k.derived != nil {
		return k.derived
	}
	t := &Timeline{
		Log:      k.log,
		Profile:  k.profile,
		Objects:  k.objects,
		Config:   ConfigReader{objects: k.objects, specs: k.specs},
		Database: k.database,
		Calls:    k.calls,
		specs:    k.specs,
	}
	t.Pods = findPods(t)
	restarts := findRestarts(t)
	t.Members = findMembers(t)
	t.Restarts = alignWithOutages(restarts, t.Start)
	excuseExits(t)
	k.derived = t
	return t
}

// complete is current with the causes of restarts and the databases.
func (k *Tracker) complete() *Timeline {
	t := k.current()
	for _, r := range t.Restarts {
		r.Causes = t.Attribute(r.Pod.Group, r.changed, causeFinder{t}.ofRestart(r))
	}
	t.Databases = findDatabases(t)
	return t
}
