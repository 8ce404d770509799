package answers

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// Snapshot returns a function that has a new model of the same profile go on from where this one is now.
func (m *Model) Snapshot() (restore func(*Model)) {
	saved := map[string]memory{}
	for uid, remembered := range m.clusters {
		// A call replaces the map of variables and never writes to it, so models can share one.
		variables := map[string]ref.Val{}
		for name, value := range remembered.variables {
			variables[name] = shareable(value)
		}
		saved[uid] = memory{variables, remembered.election}
	}
	return func(other *Model) {
		for uid, remembered := range saved {
			other.clusters[uid] = &remembered
		}
	}
}

// shareable copies a value into one that is safe for concurrent use. A sum of lists is not, as it fills a cache when it is read.
func shareable(value ref.Val) ref.Val {
	switch v := value.(type) {
	case traits.Lister:
		var items []ref.Val
		for each := v.Iterator(); each.HasNext() == types.True; {
			items = append(items, shareable(each.Next()))
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	case traits.Mapper:
		entries := map[ref.Val]ref.Val{}
		for each := v.Iterator(); each.HasNext() == types.True; {
			key := each.Next()
			entries[key] = shareable(v.Get(key))
		}
		return types.NewRefValMap(types.DefaultTypeAdapter, entries)
	}
	return value
}

// Edits counts the calls that have changed a variable. The trace does not show which did. It is safe for concurrent use.
func (m *Model) Edits() int64 { return m.edits.Load() }
