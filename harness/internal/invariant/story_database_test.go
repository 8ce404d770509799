package invariant_test

import (
	"github.com/rolldrill/rolldrill/harness/trace"
)

// databaseEvents writes the part of a story that is about the database of cluster "a". Each method returns the story.
type databaseEvents struct{ story *story }

func (s *story) db() databaseEvents { return databaseEvents{s} }

// playedBy says what stands for the database, as the trace's header does.
func (d databaseEvents) playedBy(database string) *story {
	d.story.Database = database
	return d.story
}

// member records a change to a pod's member. A new one starts registered and alive.
func (d databaseEvents) member(by, pod string, change func(*trace.Member)) *story {
	m := trace.Member{Database: "ns/a", Host: pod + ".ns", Pod: pod, Registered: true, Alive: true}
	for _, e := range d.story.Events {
		if e.Member != nil && e.Member.Pod == pod {
			m = *e.Member
		}
	}
	m.By = by
	m.Settings = nil
	change(&m)
	return d.story.add(trace.Event{Member: &m})
}

func (d databaseEvents) drop(by, pod string) *story {
	return d.member(by, pod, func(m *trace.Member) { *m = trace.Member{Database: m.Database, Host: m.Host, Pod: pod, By: by} })
}

func (d databaseEvents) sql(statement trace.SQL) *story {
	statement.Database = "ns/a"
	return d.story.add(trace.Event{SQL: &statement})
}

// reports has some FEs show a value of the setting "balance".
func (d databaseEvents) reports(value string, pods ...string) *story {
	for _, pod := range pods {
		d.member("", pod, func(m *trace.Member) { m.Settings = map[string]string{"balance": value} })
	}
	return d.story
}

// setBy records a statement that sets "balance", and its effect on every voter.
func (d databaseEvents) setBy(by, value string) *story {
	d.sql(trace.SQL{By: by, Text: "SET", Key: "balance", Value: value})
	return d.reports(value, voters...)
}

func (d databaseEvents) set(value string) *story { return d.setBy(operator, value) }
