package timeline

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestDatabases(t *testing.T) {
	g := NewWithT(t)
	s := newScript()
	member := trace.Member{Database: "ns/a-fe", Host: "host", Pod: "a-fe-1", Voter: true, Settings: map[string]string{"x": "1", "y": "1"}}
	s.add(trace.Event{Member: new(member)})
	member.Leader = true
	member.Settings = map[string]string{"y": "2"}
	s.add(trace.Event{Member: &member})
	timeline := s.build()

	db := timeline.DatabaseOf(Group{Namespace: "ns", Cluster: "a"})
	g.Expect(db).NotTo(BeNil())
	g.Expect(db.Leader(timeline.Now() - 1)).To(BeNil())
	leader := db.Leader(timeline.Now())
	g.Expect(leader.Name()).To(Equal("a-fe-1"))
	g.Expect(leader.AsOf(timeline.Now()).Settings).To(Equal(map[string]string{"x": "1", "y": "2"}))
	g.Expect(timeline.DatabaseOf(Group{Namespace: "ns", Cluster: "b"})).To(BeNil())
}
