package result

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// reference matches a word that may name a cluster or one of its objects.
	reference = regexp.MustCompile(`[\w./-]*\w`)
	// accident matches what differs between two tenants by chance: an event's number, and the generated end of a pod's name.
	accident = regexp.MustCompile(`\bevents? \d+|-[bcdfghjklmnpqrstvwxz2-9]{5,10}\b`)
	ordinal  = regexp.MustCompile(`-\d+\b`)
)

// A clusterName has no namespace if its resource is cluster-scoped. The zero value is no cluster.
type clusterName struct{ namespace, name string }

func parseClusterName(text string) clusterName {
	namespace, name, found := strings.Cut(text, "/")
	if !found {
		return clusterName{name: text}
	}
	return clusterName{namespace, name}
}

func (c clusterName) String() string { return strings.TrimPrefix(c.namespace+"/"+c.name, "/") }

// blank returns a text without what ties it to the cluster, so that it equals the same text about another. For no cluster it returns "".
func (c clusterName) blank(text string) string {
	if c.name == "" {
		return ""
	}
	text = strings.ReplaceAll(text, c.namespace+"/", "/")
	return accident.ReplaceAllString(blankWord(blankWord(text, c.name), c.namespace), "")
}

// blankWord replaces a name wherever it is not part of a longer run of letters and digits.
func blankWord(text, name string) string {
	if name == "" {
		return text
	}
	return regexp.MustCompile(`\b`+regexp.QuoteMeta(strings.ToValidUTF8(name, ""))+`\b`).ReplaceAllString(text, "*")
}

// A fleet has the names of a run's clusters, by namespace.
type fleet map[string][]string

func fleetOf(r Run) fleet {
	f := fleet{}
	add := func(c clusterName) {
		if c.name != "" && !f.has(c) {
			f[c.namespace] = append(f[c.namespace], c.name)
		}
	}
	for _, t := range r.Tenants {
		add(clusterName{t.Namespace, t.Cluster})
	}
	for _, restart := range r.Restarts {
		add(clusterName{restart.Namespace, restart.Cluster})
	}
	if r.Timeline != nil {
		for _, c := range r.Timeline.Clusters {
			add(parseClusterName(c.Name))
		}
	}
	return f
}

func (f fleet) has(c clusterName) bool { return slices.Contains(f[c.namespace], c.name) }

// clusterIn returns the first cluster that a text names, by itself or through an object that is named after it.
// Failing that it returns the first object that is named in full, which may be a resource that never had a pod.
func (f fleet) clusterIn(text string) clusterName {
	var object clusterName
	for _, word := range reference.FindAllString(text, -1) {
		parts := strings.Split(word, "/")
		named := clusterName{name: parts[len(parts)-1]}
		if f.has(named) {
			return named
		}
		if len(parts) == 1 {
			continue
		}
		named.namespace = parts[len(parts)-2]
		owner := f.namesake(named)
		if owner.name != "" {
			return owner
		}
		isFullName := len(parts) == 3 && 'A' <= word[0] && word[0] <= 'Z'
		if isFullName && object.name == "" {
			object = named
		}
	}
	return object
}

// namesake returns the cluster with the longest name that is part of an object's, or the zero value.
func (f fleet) namesake(object clusterName) clusterName {
	var found clusterName
	for _, name := range f[object.namespace] {
		if len(name) > len(found.name) && strings.Contains("-"+object.name+"-", "-"+name+"-") {
			found = clusterName{object.namespace, name}
		}
	}
	return found
}

// likewise says of some texts, which are left out, what they are about.
func (f fleet) likewise(texts []string) string {
	var names []string
	for _, text := range texts {
		name := f.clusterIn(text).String()
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return fmt.Sprintf("and %d more like it, for %s", len(texts), nameSome(names))
}

// shortenLists cuts short a list of clusters at the end of a message.
func (f fleet) shortenLists(message string) string {
	start := strings.LastIndex(message, ": ")
	if start < 0 {
		return message
	}
	names := strings.Split(message[start+len(": "):], ", ")
	if slices.ContainsFunc(names, func(name string) bool { return !f.has(parseClusterName(name)) }) {
		return message
	}
	return message[:start] + ": " + nameSome(names)
}

// nameSome lists the first few names, and counts the rest.
func nameSome(names []string) string {
	if len(names) <= maxNamedClusters {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamedClusters], ", "), len(names)-maxNamedClusters)
}
