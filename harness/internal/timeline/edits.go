package timeline

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/profile"
)

const memberWord = `(replica|shard|instance|node|member|server|broker|worker|pod)`

// These match the words of a field's name, as words gives them.
var (
	// A memberName counts pods wherever it stands. A sizeName does so only if the words before it name the pods.
	memberName = regexp.MustCompile(`\b(replica|shard|` + memberWord + `s|` + memberWord + `s? count|cluster size)$`)
	sizeName   = regexp.MustCompile(`^(.*?) ?\b(?:size|count)$`)
	// A stopName stops a cluster wherever it stands. A suspendName and a runName may be about a mere feature.
	stopName    = regexp.MustCompile(`^(stop|stopped|shut ?down|hibernat(e|ed|ion))$`)
	suspendName = regexp.MustCompile(`^(suspend|suspended|halt|halted|offline|disable|disabled)$`)
	runName     = regexp.MustCompile(`^(enable|enabled|running|active|started)$`)
	// A pauseName stops the pods with some operators, and only their reconciling with most.
	pauseName = regexp.MustCompile(`^paused?$`)
	// A settingName says what pods are like, and not how many there are. Not even a count under a freeFormName is a size.
	settingName = regexp.MustCompile(`\b(images?|version|tag|labels|annotations|env|resources|cpu|memory|affinity|tolerations|selector|probe|` +
		`ports?|seconds|timeout|level|args|command|volumes?|mounts)\b`)
	freeFormName = regexp.MustCompile(`\b(labels|annotations|env|resources)$`)

	// siblingMark matches what tells the workloads of a series apart, as in shard-0 or mon-a.
	siblingMark = regexp.MustCompile(`\d+|-[a-z]$`)
)

// words returns the words of a name in lower case, with spaces between them.
func words(name string) string {
	return strings.Join(explain.Words(name), " ")
}

// A podSet is the pods of one workload, or the bare pods of one component.
type podSet struct {
	pods []*Pod
	// name is that of the workload without its cluster's, and names are those by which a field may refer to the set.
	name  string
	names []string
	// size is its number of members at the edit.
	size int
	// sized says that the resource has the field that the profile names as its size.
	sized bool
}

// editReader finds what an edit of a resource asks for in the fields of which the profile says nothing.
// It goes by their names, and by whether their numbers fit the pods. What it cannot read is an unclear request.
type editReader struct {
	edit
	profile *profile.Profile
	sets    []podSet
	// newOperator says that the pods went when an operator was started, and so perhaps of its own accord.
	newOperator bool
}

// newEditReader returns a reader for the losses in the step that ends at a moment.
func newEditReader(j scalingJudge, e edit, pods []*Pod, moment int) editReader {
	type key struct{ component, workload string }
	grouped := map[key][]*Pod{}
	var keys []key
	for _, pod := range pods {
		k := key{component: pod.Group.Component}
		if pod.workload != nil {
			k.workload = strings.Trim(strings.Replace(pod.workload.Name+"-", pod.Group.Cluster+"-", "", 1), "-")
		}
		if grouped[k] == nil {
			keys = append(keys, k)
		}
		grouped[k] = append(grouped[k], pod)
	}
	r := editReader{edit: e, profile: j.t.Profile, newOperator: j.t.stepAt(moment).Action == "operator"}
	for _, k := range keys {
		group := grouped[k][0].Group
		names := slices.Concat(explain.Spellings(k.component), explain.Spellings(k.workload))
		slices.Sort(names)
		r.sets = append(r.sets, podSet{
			pods: grouped[k], name: k.workload, names: slices.Compact(names), size: j.size(grouped[k], e.after.At),
			sized: statesSize(j.t, e.before, group) || statesSize(j.t, e.latest, group),
		})
	}
	return r
}

func (r editReader) requests() []request {
	var requests []request
	written := explain.Diff(r.before.Rooted(), r.after.Rooted())
	for _, change := range explain.Diff(r.before.Rooted(), r.latest.Rooted()) {
		isOwn := slices.ContainsFunc(written, func(w explain.Change) bool { return Within(w.Path, change.Path) || Within(change.Path, w.Path) })
		isPause := r.profile.Pause != nil && r.profile.Pause.Field == change.Path
		if isOwn && !isPause {
			requests = append(requests, r.read(change)...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.after.Annotations)) {
		turnedOn := !isOn(r.before.Annotations[key]) && isOn(r.after.Annotations[key]) && isOn(r.latest.Annotations[key])
		if turnedOn && stopName.MatchString(words(key[strings.LastIndexAny(key, "./")+1:])) {
			requests = append(requests, r.switchedOff(r.sets))
		}
	}
	return requests
}

func isOn(value string) bool {
	return slices.Contains([]string{"true", "on", "yes"}, strings.ToLower(value))
}

// read returns the requests that one changed field makes.
func (r editReader) read(change explain.Change) []request {
	path := explain.Names(change.Path)
	if change.Kind == explain.Removed {
		path = r.outermostRemoved(path)
	}
	if len(path) < 2 || !slices.Contains([]string{explain.Changed, explain.Added, explain.Removed}, change.Kind) {
		return nil
	}
	parent, name := path[:len(path)-1], words(path[len(path)-1])
	if anyMatches(freeFormName, parent) {
		return nil
	}
	sets := r.setsNamedBy(path)
	turnedOff := runName.MatchString(name) && change.New == "false"
	turnedOn := suspendName.MatchString(name) && isOn(change.New)
	switch {
	case stopName.MatchString(name) && isOn(change.New), (turnedOn || turnedOff) && len(parent) == 1:
		return []request{r.switchedOff(sets)}
	case (turnedOn || turnedOff) && setsCalled(sets, parent[len(parent)-1]) != nil:
		return []request{r.switchedOff(setsCalled(sets, parent[len(parent)-1]))}
	case stopName.MatchString(name) && (change.New == "false" || change.New == ""):
		return nil
	case stopName.MatchString(name), stopName.MatchString(words(change.New)), pauseName.MatchString(name) && isOn(change.New):
		return []request{r.mayAsk(podsOf(sets))}
	}
	return r.readSize(change, path, slices.DeleteFunc(sets, func(s podSet) bool { return s.sized }))
}

// switchedOff returns the request of a switch whose name says that it stops some pods. If they stayed until an
// operator was started, it may have meant something else.
func (r editReader) switchedOff(sets []podSet) request {
	if r.newOperator {
		return r.mayAsk(podsOf(sets))
	}
	return r.asks(podsOf(sets), 0)
}

// readSize is read for a field that is no switch, and for the sets whose size the profile cannot tell.
func (r editReader) readSize(change explain.Change, path []string, sets []podSet) []request {
	parent, name := path[:len(path)-1], path[len(path)-1]
	removed := change.Kind == explain.Removed
	if removed && setsCalled(sets, name) != nil {
		return []request{r.asks(podsOf(setsCalled(sets, name)), 0)}
	}
	isCount := countsPods(path, sets)
	if !isCount && anyMatches(settingName, path) {
		return nil
	}
	was, wasErr := strconv.Atoi(change.Old)
	now, nowErr := strconv.Atoi(change.New)
	switch {
	case wasErr == nil && nowErr == nil && now >= was:
		return nil
	case wasErr == nil && nowErr == nil && isCount:
		return r.lowered(sets, was, now)
	case isCount && nowErr == nil && change.Kind == explain.Added:
		// A count in a new section is about new pods.
		if !isSet(fieldAt(r.before, parent)) {
			return nil
		}
		return r.forEach(sets, func(podSet) int { return now })
	case change.Kind == explain.Added && strings.HasPrefix(change.New, "{"):
		return nil
	}
	for _, list := range [][]string{path, parent} {
		was, now := lengthAt(r.before, list), lengthAt(r.latest, list)
		if now < was && (removed || len(list) == len(path)) && countsPods(list, sets) {
			return r.lowered(sets, was, now)
		}
	}
	return []request{r.mayAsk(podsOf(sets))}
}

// countsPods reports whether the name of a field says that it counts the pods or the workloads of some sets.
func countsPods(path []string, sets []podSet) bool {
	name := words(path[len(path)-1])
	if memberName.MatchString(name) {
		return true
	}
	match := sizeName.FindStringSubmatch(name)
	switch {
	case match == nil:
		return false
	case match[1] != "":
		return setsCalled(sets, match[1]) != nil
	}
	return len(path) == 2 || setsCalled(sets, path[len(path)-2]) != nil
}

// lowered returns the requests of a count that went from one value to a lower one. It may count the pods of a set,
// groups of them, or the workloads of a series.
func (r editReader) lowered(sets []podSet, was, now int) []request {
	if now < 0 {
		return nil
	}
	var requests []request
	series := map[string][]podSet{}
	for _, set := range sets {
		if set.size > 0 && set.size%was == 0 {
			requests = append(requests, r.asks(set.pods, set.size/was*now))
		}
		if set.size > 0 && siblingMark.MatchString(set.name) {
			stem := siblingMark.ReplaceAllString(set.name, "")
			series[stem] = append(series[stem], set)
		}
	}
	for _, stem := range slices.Sorted(maps.Keys(series)) {
		if len(series[stem])%was != 0 {
			continue
		}
		total := 0
		for _, set := range series[stem] {
			total += set.size
		}
		whole := r.asks(podsOf(series[stem]), total*now/was)
		whole.wholeWorkloads = true
		requests = append(requests, whole)
	}
	if requests != nil {
		return requests
	}
	// It may leave out some members, such as a primary, or the pods may not have reached it.
	return r.forEach(sets, func(set podSet) int { return max(now, set.size-(was-now)) })
}

func (r editReader) forEach(sets []podSet, floor func(podSet) int) []request {
	var requests []request
	for _, set := range sets {
		requests = append(requests, r.asks(set.pods, floor(set)))
	}
	return requests
}

// outermostRemoved shortens the path of a removed field to that of the section which went with it.
func (r editReader) outermostRemoved(path []string) []string {
	for length := 2; length < len(path); length++ {
		if isSet(fieldAt(r.before, path[:length])) && !isSet(fieldAt(r.latest, path[:length])) {
			return path[:length]
		}
	}
	return path
}

// setsNamedBy returns the sets that a path is about. Those are the component's in whose section the profile puts it,
// or else the sets that have the most names in it. If it names none, that is all of them.
func (r editReader) setsNamedBy(path []string) []podSet {
	var owners, spelt []string
	for _, c := range r.profile.Components {
		section := explain.Names(sectionOf(c.Replicas))
		inSection := section != nil && len(section) <= len(path) && slices.Equal(section, path[:len(section)])
		if inSection || slices.Equal(explain.Names(c.Replicas), path) {
			owners = append(owners, c.Name)
		}
	}
	for _, name := range path[1:] {
		spelt = append(spelt, explain.Spellings(name)...)
	}
	var best []podSet
	most := 0
	for _, set := range r.sets {
		if owners != nil && !slices.Contains(owners, set.pods[0].Group.Component) {
			continue
		}
		count := len(slices.DeleteFunc(slices.Clone(set.names), func(name string) bool { return !slices.Contains(spelt, name) }))
		if count > most {
			best, most = nil, count
		}
		if count == most {
			best = append(best, set)
		}
	}
	return best
}

// setsCalled returns the sets for which the whole of a field's name stands, or nil.
func setsCalled(sets []podSet, field string) []podSet {
	name := explain.Singular(strings.ReplaceAll(strings.TrimSuffix(words(field), " spec"), " ", ""))
	var called []podSet
	for _, set := range sets {
		if slices.Contains(set.names, name) {
			called = append(called, set)
		}
	}
	return called
}

func podsOf(sets []podSet) []*Pod {
	var pods []*Pod
	for _, set := range sets {
		pods = append(pods, set.pods...)
	}
	return pods
}

func anyMatches(pattern *regexp.Regexp, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return pattern.MatchString(words(name)) })
}

func fieldAt(v Version, path []string) json.RawMessage {
	return explain.Field(v.Rooted(), "["+strings.Join(path, "][")+"]")
}

// lengthAt returns the length of the list at a path, or 0 if there is none.
func lengthAt(v Version, path []string) int {
	var items []json.RawMessage
	_ = json.Unmarshal(fieldAt(v, path), &items)
	return len(items)
}
