package timeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// maxOriginValue is the length of the longest value that an origin quotes.
const maxOriginValue = 80

// quotedName matches the strings in JSON that may be the names of objects.
var quotedName = regexp.MustCompile(`"([a-z0-9][a-z0-9.-]*)"`)

// A decision is a change that the user, a chart or a CRD made in the judged steps to what an operator reads.
type decision struct {
	explain.Change
	at     int
	author result.Author
	// source names the ConfigMap or Secret that was changed. It is "" for a custom resource.
	source string
}

// origin reads like "the new CRD defaults spec.replicas to 1".
func (d decision) origin() string {
	who, sets, removes := "the scenario", "sets", "removes"
	switch d.author {
	case result.AuthorChart:
		who = "the chart"
	case result.AuthorCRD:
		who, sets, removes = "the new CRD", "defaults", "prunes"
	}
	field := d.Path
	if d.source != "" {
		field += " in " + d.source
	}
	switch {
	case d.Kind == explain.Removed:
		return fmt.Sprintf("%s %s %s", who, removes, field)
	case d.New == "" || len(d.New) > maxOriginValue:
		return fmt.Sprintf("%s changes %s", who, field)
	}
	return fmt.Sprintf("%s %s %s to %s", who, sets, field, d.New)
}

// decisions holds those of a timeline, by what they may bear on.
type decisions struct {
	t *Timeline
	// ofCluster has those about a cluster's own resources, and ofNamespace those about custom resources of no cluster.
	ofCluster   map[Group][]decision
	ofNamespace map[string][]decision
	// ofFile has those about ConfigMaps and Secrets, by namespace/name.
	ofFile map[string][]decision
	// oldOperator is the last operator that wrote during setup.
	oldOperator string
	all         map[Group][]decision
}

func findDecisions(t *Timeline) *decisions {
	d := &decisions{
		t: t, ofCluster: map[Group][]decision{}, ofNamespace: map[string][]decision{},
		ofFile: map[string][]decision{}, all: map[Group][]decision{},
	}
	byCRD := map[string][]decision{}
	for at, e := range t.Events {
		switch {
		case at < t.Start && e.Write != nil && isOperator(e.Write.By):
			d.oldOperator = e.Write.By
		case at >= t.Start && e.Reread != nil:
			for _, change := range RereadChanges(e.Reread) {
				byCRD[e.Reread.Of] = append(byCRD[e.Reread.Of], decision{Change: change, at: at, author: result.AuthorCRD})
			}
		}
	}
	for _, o := range t.Objects.All {
		switch {
		case o.Custom:
			d.addResource(o, byCRD[o.UID])
		case o.Kind == "ConfigMap" || o.Kind == "Secret":
			d.addFile(o)
		}
	}
	return d
}

// RereadChanges returns what a CRD did to a resource.
func RereadChanges(r *trace.Reread) []explain.Change {
	rooted := func(spec json.RawMessage) json.RawMessage { return Version{Object: &trace.Object{Spec: spec}}.Rooted() }
	return explain.Diff(rooted(r.Before), rooted(r.After))
}

// CRDCause returns a change that a CRD made to a resource.
func CRDCause(resource *Object, change explain.Change) Cause {
	d := decision{Change: change, author: result.AuthorCRD}
	return Cause{Change: change, Object: resource.Kind + " " + resource.Name, By: "the API server", Author: d.author, Origin: d.origin()}
}

func (d *decisions) addResource(o *Object, byCRD []decision) {
	found := byCRD
	for i, v := range o.Versions[1:] {
		before := o.Versions[i]
		if v.At < d.t.Start || !StatesIntent(v.By) || bytes.Equal(before.Spec, v.Spec) {
			continue
		}
		for _, change := range explain.Diff(before.Rooted(), v.Rooted()) {
			// The next write stores what the CRD has done, whoever makes it.
			isCRDs := slices.ContainsFunc(byCRD, func(other decision) bool { return other.Change == change })
			isPause := d.t.Profile.Pause != nil && d.t.Profile.Pause.Field == change.Path
			if !isCRDs && !isPause {
				found = append(found, decision{Change: change, at: v.At, author: authorOf(v.By)})
			}
		}
	}
	if found == nil {
		return
	}
	cluster := d.t.Objects.firstCluster(d.t.Objects.Lineage(o.UID, ""))
	if cluster == nil {
		d.ofNamespace[o.Namespace] = append(d.ofNamespace[o.Namespace], found...)
		return
	}
	d.ofCluster[cluster.AsCluster()] = append(d.ofCluster[cluster.AsCluster()], found...)
}

func (d *decisions) addFile(o *Object) {
	name := o.Namespace + "/" + o.Name
	for i, v := range o.Versions[1:] {
		if v.At < d.t.Start || !StatesIntent(v.By) {
			continue
		}
		for _, change := range FileChanges(o.Versions[i], v) {
			d.ofFile[name] = append(d.ofFile[name], decision{Change: change, at: v.At, author: authorOf(v.By), source: o.Kind + " " + o.Name})
		}
	}
}

// FileChanges compares two states of a ConfigMap or Secret, key by key where a file could be parsed.
func FileChanges(before, after Version) []explain.Change {
	var changes []explain.Change
	earlier := filesIn(before, "", nil)
	for _, file := range filesIn(after, "", nil) {
		changes = append(changes, fileChanges(earlier, file)...)
	}
	for _, name := range slices.Sorted(maps.Keys(before.Files)) {
		if _, stays := after.Files[name]; !stays {
			changes = append(changes, explain.Change{Path: name, Kind: explain.Removed})
		}
	}
	return changes
}

// NamesIn returns the strings in a spec that may be the names of objects, sorted.
func NamesIn(spec json.RawMessage) []string {
	var names []string
	for _, match := range quotedName.FindAllSubmatchIndex(spec, -1) {
		isKey := bytes.HasPrefix(spec[match[1]:], []byte(":"))
		if !isKey {
			names = append(names, string(spec[match[2]:match[3]]))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// about returns, in order, the decisions that may bear on a cluster.
func (d *decisions) about(cluster Group) []decision {
	return cached(d.all, cluster, func() []decision {
		found := slices.Concat(d.ofCluster[cluster], d.ofNamespace[cluster.Namespace])
		for _, kind := range d.t.Profile.Resources {
			resource := d.t.Objects.Last(kind, cluster.Namespace, cluster.Cluster, d.t.Now())
			if resource == nil || len(d.ofFile) == 0 {
				continue
			}
			for _, name := range NamesIn(resource.Spec) {
				found = append(found, d.ofFile[cluster.Namespace+"/"+name]...)
			}
		}
		slices.SortStableFunc(found, func(a, b decision) int { return a.at - b.at })
		return found
	})
}
