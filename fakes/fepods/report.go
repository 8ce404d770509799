package fepods

import (
	"maps"
	"reflect"
	"slices"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
)

// reportChanges reports what has changed in the simulated cluster, unless a real FE answers in its place.
func (f *Fleet) reportChanges(db *database, rev int64, by string) {
	if f.external != nil {
		f.assignExternal(db, rev)
	} else if f.forwarder == nil {
		db.reportMembers(f.reports.Member, db.Members(), rev, by)
	}
}

// reportMembers reports each host whose state differs from the one last reported.
func (db *database) reportMembers(report func(Member), members map[string]fesim.Member, rev int64, by string) {
	for host := range db.reported {
		if _, known := members[host]; !known {
			members[host] = fesim.Member{}
		}
	}
	for _, host := range slices.Sorted(maps.Keys(members)) {
		before, known := db.reported[host]
		now := members[host]
		if now.Settings == nil {
			now.Settings, now.Configured = before.Settings, before.Configured
		}
		if known && reflect.DeepEqual(before, now) {
			continue
		}
		db.reported[host] = now
		m := Member{Member: now, Database: db.name, Host: host, By: by, Rev: rev}
		m.Settings = maps.Clone(now.Settings)
		maps.DeleteFunc(m.Settings, func(key, value string) bool {
			old, had := before.Settings[key]
			return had && old == value
		})
		if p := db.pods[host]; p != nil {
			m.Pod = p.Name
		}
		report(m)
	}
}
