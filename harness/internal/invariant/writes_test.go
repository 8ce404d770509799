package invariant_test

import (
	"testing"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func deleteCollection(w trace.Write) trace.Event {
	w.By, w.Verb, w.Resource, w.Namespace = operator, "deletecollection", "jobs", "ns"
	return trace.Event{Write: &w}
}

func TestADeleteCollectionThatSucceedsEndsItsRefusals(t *testing.T) {
	refused := func() *story { return swap().add(deleteCollection(trace.Write{Code: 403})) }
	judge(t, trace.Invariant{Name: "no-rejected-writes"}, []example{
		{"refused", refused(), unsure, "never succeeded"},
		{"then accepted", refused().add(deleteCollection(trace.Write{Code: 200, Name: "a"})), pass, ""},
	})
}

func TestADeleteCollectionTouchesWhatItRemoves(t *testing.T) {
	pause := func(w trace.Write) *story {
		s := running("a").step("pause")
		s.Profile.Pause = &profile.Switch{Field: "spec.paused"}
		if w.Name != "" {
			w.UID, w.Owner = "job", s.live["a"].UID
		}
		return s.spec(trace.ByScenario, `{"bes":3,"paused":true}`).add(deleteCollection(w))
	}
	judge(t, trace.Invariant{Name: "paused-untouched"}, []example{
		{"an object of the cluster", pause(trace.Write{Code: 200, Name: "x"}), fail, "deletecollection jobs x"},
		{"one that was terminating", pause(trace.Write{Code: 200, Name: "x", Unchanged: true}), pass, ""},
		{"none", pause(trace.Write{Code: 200, Unchanged: true}), pass, ""},
	})
}
