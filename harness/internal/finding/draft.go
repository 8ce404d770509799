package finding

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// A draft is a finding about one object, before equal ones are grouped.
type draft struct {
	result.Finding
	group timeline.Group
	// gist is equal for two findings that say the same of different tenants.
	gist string
	// harm follows "would" in a headline.
	harm string
	// pods, if not 0, is a number that adds up over a group. It stands in Message and in harm as podCount.
	pods int
	// finder is the position of the function that found it among those of Find, or foundElsewhere.
	finder int
}

const foundElsewhere = math.MaxInt

// podCount stands for a text such as "16 pods" until findings have been grouped. No object's text has this character.
const podCount = "\x00"

// say sets the message. The names of the cluster and its namespace among the arguments are left out of the gist.
func (d *draft) say(format string, arguments ...any) {
	d.Message = fmt.Sprintf(format, arguments...)
	d.gist = format
	for _, argument := range arguments {
		text, isText := argument.(string)
		if isText {
			d.distinguishBy(text)
		} else {
			d.gist += fmt.Sprint("\n", argument)
		}
	}
}

// distinguishBy keeps a finding apart from those that differ in some texts, other than by their tenant's names.
func (d *draft) distinguishBy(texts ...string) {
	for _, text := range texts {
		d.gist += "\n" + withoutName(withoutName(text, d.group.Cluster), d.group.Namespace)
	}
}

// withoutName replaces a name in a text wherever it is not part of a longer word.
func withoutName(text, name string) string {
	if name == "" {
		return text
	}
	inWord := func(i int) bool {
		return 0 <= i && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], name) && !inWord(i-1) && !inWord(i+len(name)) {
			out.WriteByte('*')
			i += len(name) - 1
		} else {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

// A group is findings that say the same. It reads as its first.
type group struct{ drafts []*draft }

var severities = []result.Severity{result.Stop, result.Caution, result.Info}

// groupEqual returns the groups, the worst first. Within a severity the kinds keep their order.
// Objects are sorted by name, so that the outcome does not depend on which of them a run saw first.
func groupEqual(drafts []*draft) []*group {
	type key struct{ kind, objectKind, gist, authors string }
	kinds := map[string]int{}
	for _, d := range drafts {
		kinds[d.Kind] = cmp.Or(kinds[d.Kind], len(kinds)+1)
	}
	drafts = slices.Clone(drafts)
	slices.SortStableFunc(drafts, func(a, b *draft) int {
		return cmp.Or(
			slices.Index(severities, a.Severity)-slices.Index(severities, b.Severity),
			kinds[a.Kind]-kinds[b.Kind], cmp.Compare(a.Object, b.Object), a.group.Compare(b.group))
	})
	var groups []*group
	byKey := map[key]*group{}
	for _, d := range drafts {
		objectKind, _, _ := strings.Cut(d.Object, "/")
		var authors []string
		for _, change := range d.Changes {
			authors = append(authors, string(change.Author))
		}
		k := key{d.Kind + " " + string(d.Severity), objectKind, d.gist, strings.Join(distinct(authors), " ")}
		if byKey[k] == nil {
			byKey[k] = &group{}
			groups = append(groups, byKey[k])
		}
		byKey[k].drafts = append(byKey[k].drafts, d)
	}
	return groups
}

func (g *group) finding() result.Finding {
	f := g.drafts[0].Finding
	f.Message = g.withPodCount(f.Message)
	var objects, clusters []string
	for _, d := range g.drafts {
		objects, clusters = append(objects, d.Object), append(clusters, d.Clusters...)
		if d.Component != f.Component {
			f.Component = ""
		}
	}
	f.Clusters = distinct(clusters)
	objects = distinct(objects)
	if len(objects) > 1 {
		f.Objects = objects
	}
	return f
}

func (g *group) withPodCount(text string) string {
	return strings.Replace(text, podCount, count(g.pods(), "pod"), 1)
}

func (g *group) pods() int {
	pods := 0
	for _, d := range g.drafts {
		pods += d.pods
	}
	return pods
}
