package pin

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

// These count the names in a path such as spec.volumes, and in one such as spec.containers[db].env.
const (
	podFieldDepth       = 2
	containerFieldDepth = 4
)

// An offer is an old value, with the name of a field that might take it.
type offer struct {
	name string
	// below leads from that field to the value.
	below field
	// within names what holds it, from its setting down. A preStop's command is not the container's.
	within []string
	value  json.RawMessage
	// exact says that a field's name must not only be like this name. Otherwise containers would go into initContainers.
	exact bool
}

// settingDepth returns the number of names that lead to the setting that a target is part of, such as one container's probe,
// one variable or one label. Nothing larger than a setting is copied.
func (t Target) settingDepth() int {
	names := explain.Names(t.Path)
	depth := podFieldDepth
	if t.container() != "" && len(names) >= containerFieldDepth {
		depth = containerFieldDepth
	}
	if len(names) > depth && strings.Contains(t.Path, names[depth-1]+"["+names[depth]+"]") {
		depth++
	}
	return depth
}

func (t Target) sameSetting(other Target) bool {
	ours, theirs := explain.Names(t.Path), explain.Names(other.Path)
	depth := min(t.settingDepth(), len(ours), len(theirs))
	return t.Group == other.Group && slices.Equal(ours[:depth], theirs[:depth])
}

// container returns the name of the container or the init container that a target is in, or "".
func (t Target) container() string {
	if !strings.HasPrefix(t.Path, "spec.containers[") && !strings.HasPrefix(t.Path, "spec.initContainers[") {
		return ""
	}
	return explain.Names(t.Path)[2]
}

// offers returns the ways to state the old value of a target, the smallest first.
// What the upgrade adds has none, unless it is part of a setting that was there.
func (t Target) offers() []offer {
	located := locate(t.before, t.Path)
	var offers []offer
	for end := len(located); end >= t.settingDepth(); end-- {
		value := located[:end].get(t.before)
		for anchor := end - 1; anchor >= 0; anchor-- {
			name := located[anchor].name
			isFrame := slices.Contains([]string{"metadata", "spec", "containers", "initContainers"}, name)
			within := located[min(t.settingDepth()-1, anchor):anchor].names()
			if !located[anchor].isEntry() {
				offers = append(offers, offer{name: name, below: located[anchor+1 : end], within: within, value: value, exact: isFrame})
			}
		}
		offers = append(offers, offer{name: "template", below: located[:end], value: value, exact: true})
	}
	if tag := t.oldTag(); tag != "" {
		offers = append(offers, offer{name: "version", value: encode(tag)}, offer{name: "tag", value: encode(tag)})
	}
	return offers
}

// oldTag returns the old tag of an image of which only the tag changes, or "".
func (t Target) oldTag() string {
	colon := strings.LastIndex(t.Old, ":")
	if !strings.HasSuffix(t.Path, ".image") || colon < 0 || !strings.HasPrefix(t.New, t.Old[:colon+1]) {
		return ""
	}
	return t.Old[colon+1:]
}
