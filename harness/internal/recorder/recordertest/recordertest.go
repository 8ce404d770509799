// Package recordertest helps the unit tests of the parts that write to a journal.
package recordertest

import (
	"io"
	"testing"

	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// NewJournal returns one that is written to no file. In its profile a resource is of the kind DB, and a
// pod with the label role=voter is a member of a quorum. The label "tenant" names a cluster.
func NewJournal(t testing.TB) *recorder.Journal {
	t.Helper()
	journal, err := recorder.NewJournal(io.Discard, trace.Header{Profile: profile.Profile{
		Resources:    []string{"DB"},
		ClusterLabel: "tenant",
		Components:   []profile.Component{{Name: "voter", Selector: map[string]string{"role": "voter"}, Quorum: "majority"}},
		Pause:        &profile.Switch{Annotation: "paused"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return journal
}

// Resource returns a resource in the namespace "default". Its UID is its name.
func Resource(name string) trace.Object {
	return trace.Object{Kind: "DB", Namespace: "default", Name: name, UID: name, Generation: 1, Custom: true}
}

// Pod returns a voter that is ready. Its UID is its name.
func Pod(name, owner string) trace.Object {
	return trace.Object{
		Kind: "Pod", Namespace: "default", Name: name, UID: name, Owner: owner,
		Labels: map[string]string{"role": "voter"}, Pod: &trace.Pod{Ready: true},
	}
}

// Add records states of objects, each at the next revision.
func Add(journal *recorder.Journal, objects ...trace.Object) {
	for _, o := range objects {
		journal.Add(trace.Event{Rev: journal.Tally().Rev + 1, Object: &o})
	}
}
