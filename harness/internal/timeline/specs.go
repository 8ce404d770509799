package timeline

import (
	"encoding/json"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// specCache reads parts of specs, and remembers them so that no JSON is parsed again at each look.
// Recorded states never change, so no entry goes stale. Callers must not change what they get.
type specCache struct {
	fields         map[statePath]json.RawMessage
	templates      map[*trace.Object]json.RawMessage
	containerLists map[statePath][]container
	templateDiffs  map[statePair][]explain.Change
}

type statePath struct {
	state *trace.Object
	path  string
}

type statePair struct{ before, after *trace.Object }

type container struct{ Name, Image string }

// The paths of lists of containers within a spec.
const (
	podContainers      = "containers"
	podInitContainers  = "initContainers"
	templateContainers = "template.spec.containers"
)

func newSpecCache() *specCache {
	return &specCache{
		fields:         map[statePath]json.RawMessage{},
		templates:      map[*trace.Object]json.RawMessage{},
		containerLists: map[statePath][]container{},
		templateDiffs:  map[statePair][]explain.Change{},
	}
}

// cached returns the value under a key, and computes and stores it if there is none.
func cached[K comparable, V any](cache map[K]V, key K, compute func() V) V {
	value, known := cache[key]
	if !known {
		value = compute()
		cache[key] = value
	}
	return value
}

// field returns the field at a path that starts with "spec", or nil.
func (c *specCache) field(v Version, path string) json.RawMessage {
	return cached(c.fields, statePath{v.Object, path}, func() json.RawMessage { return explain.Field(v.Rooted(), path) })
}

// template returns a workload's pod template. It returns nil if there is none, or if the workload is nil.
func (c *specCache) template(workload *trace.Object) json.RawMessage {
	if workload == nil {
		return nil
	}
	return cached(c.templates, workload, func() json.RawMessage { return explain.Field(workload.Spec, "template") })
}

// templateDiff returns what differs between the pod templates of two states of workloads.
func (c *specCache) templateDiff(before, after *trace.Object) []explain.Change {
	return cached(c.templateDiffs, statePair{before, after}, func() []explain.Change {
		return podDiff(c.template(before), c.template(after))
	})
}

// knownTemplateDiff is templateDiff, but finds no difference if either template is unknown.
func (c *specCache) knownTemplateDiff(before, after *trace.Object) []explain.Change {
	if c.template(before) == nil || c.template(after) == nil {
		return nil
	}
	return c.templateDiff(before, after)
}

// incidentalFields differ between any two pods or revisions, and so explain no restart.
var incidentalFields = []string{"metadata.labels[pod-template-hash]", "spec.nodeName", "spec.hostname"}

// podDiff compares two pods or pod templates, incidental fields aside.
func podDiff(before, after json.RawMessage) []explain.Change {
	return slices.DeleteFunc(explain.Diff(before, after), func(c explain.Change) bool {
		return slices.Contains(incidentalFields, c.Path)
	})
}

// containers returns the list at a path within a spec.
func (c *specCache) containers(v Version, path string) []container {
	return cached(c.containerLists, statePath{v.Object, path}, func() []container {
		var list []container
		// A spec that has no such list has no containers.
		_ = json.Unmarshal(explain.Field(v.Spec, path), &list)
		return list
	})
}

// allContainers returns a pod's containers and init containers.
func (c *specCache) allContainers(pod Version) []container {
	return slices.Concat(c.containers(pod, podContainers), c.containers(pod, podInitContainers))
}

// productContainer returns the container with a name or, given "", the first. It returns the zero value if there is none.
func productContainer(containers []container, name string) container {
	for _, c := range containers {
		if name == "" || c.Name == name {
			return c
		}
	}
	return container{}
}
