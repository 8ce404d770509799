package timeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/noise"
)

// RootCA is the ConfigMap that the control plane puts into every namespace and every pod.
const RootCA = "kube-root-ca.crt"

var (
	// A field holds a digest of config if its name says so, or if it is no variable and its value ends like a digest.
	digestName  = regexp.MustCompile(`(?i)\[[^\]]*(hash|sum|digest|sha\d|md5|conf)[^\]]*\](\.value)?$`)
	digestValue = regexp.MustCompile(`^([\w.]+-)*[0-9a-f]{7,}$`)
)

// configOf returns the files of ConfigMaps that a unit's pods would read now, by name. A name that recurs gets #2, #3 and so on.
// Secrets are left out, because a twin gets new ones.
func configOf(c *Cluster, unit *Object) map[string]File {
	byName, seen := map[string]File{}, map[string]int{}
	for _, file := range c.t.Config.configMapFiles(unit, c.t.Now()) {
		seen[file.Name]++
		name := file.Name
		if seen[name] > 1 {
			name = fmt.Sprint(name, "#", seen[name])
		}
		byName[name] = file
	}
	return byName
}

// A fileView is a file as it is compared. Text stands for one that has no entries.
type fileView struct {
	Entries map[string]string `json:"entries,omitempty"`
	Text    string            `json:"text,omitempty"`
}

func (v fileView) sortedEntries() (entries [][2]string) {
	for _, key := range slices.Sorted(maps.Keys(v.Entries)) {
		entries = append(entries, [2]string{key, v.Entries[key]})
	}
	return entries
}

func (c comparison) configView(cluster *Cluster, unit *Object) json.RawMessage {
	views := map[string]fileView{}
	for name, file := range configOf(cluster, unit) {
		view := fileView{Entries: map[string]string{}}
		for _, entry := range file.Entries {
			view.Entries[entry[0]] = entry[1]
		}
		if file.Entries == nil {
			view.Text = cmp.Or(c.words[file.Digest], file.Digest)
		}
		views[name] = view
	}
	// Strings always encode.
	encoded, _ := json.Marshal(views)
	return encoded
}

// configDifferences returns the files and entries in which the mounted ConfigMaps of a unit differ from the twin's.
func (c comparison) configDifferences(unit *Object) []Cause {
	ownJSON, _, cleanJSON := c.views(unit, c.configView)
	var own, twin map[string]fileView
	// Both were encoded from this type.
	_, _ = json.Unmarshal(ownJSON, &own), json.Unmarshal(cleanJSON, &twin)

	var causes []Cause
	files := configOf(c.own, unit)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		theirs, inTwin := twin[name]
		var changes []explain.Change
		switch {
		case !inTwin:
			changes = []explain.Change{{Path: name, Kind: explain.Removed}}
		case own[name].Text != theirs.Text:
			changes = []explain.Change{{Path: name, Kind: explain.Changed}}
		default:
			changes = explain.DiffConfig(own[name].sortedEntries(), theirs.sortedEntries())
		}
		for _, change := range changes {
			causes = append(causes, Cause{Change: change, Object: fmt.Sprintf("ConfigMap %s, %s, in a fresh twin", files[name].Source.Name, name), By: c.by})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(twin)) {
		if _, inCluster := own[name]; !inCluster {
			causes = append(causes, c.causes(unit, []explain.Change{{Path: name, Kind: explain.Added}})...)
		}
	}
	return causes
}

// noisyDigest returns a field that differs between a unit and its twin only as noise, and that looks like a digest of config.
func (c comparison) noisyDigest(unit *Object) (digest Cause, found bool) {
	_, twin, clean := c.views(unit, podView)
	return findDigest(slices.DeleteFunc(c.causes(unit, podDiff(clean, twin)), func(cause Cause) bool {
		return cause.Kind != explain.Changed || noise.UID.MatchString(cause.New) || !looksLikeDigest(cause.Change)
	}))
}

// looksLikeDigest reports whether a changed field of a template seems to hold a digest of config.
func looksLikeDigest(change explain.Change) bool {
	isVariable := Within(change.Path, "spec.containers") || Within(change.Path, "spec.initContainers")
	return digestName.MatchString(change.Path) || (!isVariable && digestValue.MatchString(change.New))
}

// unloadedConfig returns Freshness.Unloaded.
func (c comparison) unloadedConfig() []Cause {
	var causes []Cause
	t := c.own.t
	for _, unit := range c.own.Units {
		pods := c.own.podsOf(unit)
		if len(pods) == 0 || c.rendered.started == Never || c.rendered.has(unit) || !c.hasCounterpart(unit) {
			continue
		}
		digest, found := c.noisyDigest(unit)
		if !found {
			continue
		}
		before := t.Config.configMapFiles(pods[0].Object, max(c.rendered.started, pods[0].Created()))
		now := slices.DeleteFunc(t.Config.configMapFiles(pods[0].Object, t.Now()), func(file File) bool { return !isOperator(file.Source.By) })
		causes = append(causes, configCauses(digest, before, now)...)
	}
	return causes
}
