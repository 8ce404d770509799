package timeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"sort"
	"strconv"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Object is the history of one UID. The embedded state is the last one.
type Object struct {
	*trace.Object
	Versions []Version
	// Deleted is when its deletion began, or Never. DeletedBy is who asked for that, if known.
	Deleted   int
	DeletedBy string

	// revisions holds the versions of a workload that brought a new generation or update revision.
	// Most versions only report progress, and a search for a template can skip them.
	revisions []workloadRevision
	// summary is for pods. It is nil until it is needed, and again whenever Versions changes.
	summary *podSummary
}

// Version is one state of an object, and who wrote it, if known.
type Version struct {
	*trace.Object
	At int
	By string
}

// Rooted returns the spec as the one field of an object, so that paths into it start with "spec".
func (v Version) Rooted() json.RawMessage {
	if v.Spec == nil {
		return nil
	}
	return slices.Concat([]byte(`{"spec":`), v.Spec, []byte(`}`))
}

// Template returns a workload's pod template, or a bare pod in the form of one.
func (v Version) Template() json.RawMessage { return podView(nil, &Object{Object: v.Object}) }

// Created is the moment at which the object was first seen.
func (o *Object) Created() int { return o.Versions[0].At }

// ExistsAt reports whether the object had been created at a moment, and its deletion had not begun.
func (o *Object) ExistsAt(moment int) bool { return o.Created() <= moment && moment < o.Deleted }

// AsOf returns the object's state at a moment, or its first state if it came later.
func (o *Object) AsOf(moment int) Version {
	later := sort.Search(len(o.Versions), func(i int) bool { return o.Versions[i].At > moment })
	return o.Versions[max(0, later-1)]
}

// LastWriter returns the last version up to a moment in which some part of the object changed, or else its first version.
func (o *Object) LastWriter(moment int, part func(Version) json.RawMessage) Version {
	for i := len(o.Versions) - 1; i > 0; i-- {
		v := o.Versions[i]
		if v.At <= moment && !bytes.Equal(part(v), part(o.Versions[i-1])) {
			return v
		}
	}
	return o.Versions[0]
}

// LastResize is LastWriter for the number of a workload's replicas.
func (o *Object) LastResize(moment int) Version {
	return o.LastWriter(moment, func(v Version) json.RawMessage { return []byte(strconv.Itoa(v.Workload.Replicas)) })
}

// AsCluster returns the group that stands for the whole of this object, taken as a cluster.
func (o *Object) AsCluster() Group { return Group{Namespace: o.Namespace, Cluster: o.Name} }

// lastOwner returns the UID of the object's owner or, if it has been orphaned, of its first.
func (o *Object) lastOwner() string { return cmp.Or(o.Owner, o.Versions[0].Owner) }

// push appends a version.
func (o *Object) push(v Version) {
	if v.Workload != nil && o.isNewRevision(v) {
		o.revisions = append(o.revisions, workloadRevision{v.Object, v.At})
	}
	if (v.Deleting || v.Gone) && o.Deleted == Never {
		o.Deleted = v.At
	}
	o.Versions = append(o.Versions, v)
	o.Object = v.Object
	o.summary = nil
}

func (o *Object) isNewRevision(v Version) bool {
	if len(o.revisions) == 0 {
		return true
	}
	last := o.revisions[len(o.revisions)-1]
	return v.Generation != last.Generation || v.Workload.UpdateRevision != last.Workload.UpdateRevision
}

// pop takes back the last push. It is not for an object's only version.
func (o *Object) pop() {
	at := o.Versions[len(o.Versions)-1].At
	if len(o.revisions) > 0 && o.revisions[len(o.revisions)-1].at == at {
		o.revisions = withoutLast(o.revisions)
	}
	if o.Deleted == at {
		o.Deleted = Never
	}
	o.Versions = withoutLast(o.Versions)
	o.Object = o.Versions[len(o.Versions)-1].Object
	o.summary = nil
}

// workloadRevision is a version without its writer, who may become known only later.
type workloadRevision struct {
	*trace.Object
	at int
}
