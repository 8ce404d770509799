package recorder_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestOnlyWhatBringsARolloutOnIsProgress(t *testing.T) {
	g, journal := NewWithT(t), recordertest.NewJournal(t)
	db, pod := recordertest.Resource("db"), recordertest.Pod("db-0", "db")
	recordertest.Add(journal, db, pod)
	g.Expect(journal.Tally()).To(Equal(activity.Tally{Events: 2, Changes: 2, Progress: 2, Rev: 2}))

	recordertest.Add(journal, db)
	journal.Note("a remark")
	g.Expect(journal.Tally()).To(Equal(activity.Tally{Events: 4, Changes: 3, Progress: 2, Rev: 3}), "a change of status is no progress")

	pod.Annotations = map[string]string{"checked": "just now"}
	recordertest.Add(journal, pod)
	g.Expect(journal.Tally()).To(Equal(activity.Tally{Events: 5, Changes: 4, Progress: 2, Rev: 4}), "nor is a stamp on a pod")

	db.Gone = true
	recordertest.Add(journal, db)
	g.Expect(journal.Orphan()).To(Equal("Pod/default/db-0"))
	pod.Gone = true
	recordertest.Add(journal, pod)
	g.Expect(journal.Tally()).To(Equal(activity.Tally{Events: 7, Changes: 6, Progress: 4, PodsRemoved: 1, Rev: 6}))
	g.Expect(journal.Orphan()).To(BeEmpty())
}

func TestEditsAreCountedForEachStep(t *testing.T) {
	g, journal := NewWithT(t), recordertest.NewJournal(t)
	db := recordertest.Resource("db")
	edit := func(times int) {
		for range times {
			db.Generation++
			recordertest.Add(journal, db)
		}
	}
	edit(100)
	journal.Add(trace.Event{Step: &trace.Step{}})
	edit(100)
	g.Expect(journal.Tally().EditedEndlessly).To(BeEmpty())
	edit(2)
	g.Expect(journal.Tally().EditedEndlessly).To(Equal("DB/default/db"))
}

func TestADoubtIsRecordedWithItsKind(t *testing.T) {
	journal := recordertest.NewJournal(t)
	journal.Doubt(doubt.Program(errors.New("it exited")))
	NewWithT(t).Expect(journal.Trace().Events).To(ConsistOf(And(HaveField("Doubt", "it exited"), HaveField("DoubtKind", trace.DoubtProgram))))
}
