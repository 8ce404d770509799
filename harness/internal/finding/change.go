package finding

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

var (
	// bookkeepingName matches the labels and annotations in which controllers and tools note what they have dealt with.
	bookkeepingName = regexp.MustCompile(`(?i)hash|checksum|digest|revision|generation|observed|last-?(applied|handled|reconcile|update|sync)|` +
		`\[(pv|volume|volume\.beta|deployment|autoscaling\.alpha)\.kubernetes\.io/|\[helm\.sh/chart\]`)
	// bookkeepingValue matches a digest, a time, and the copy of a whole object.
	bookkeepingValue = regexp.MustCompile(`^([0-9a-f]{16,}|\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)|\{".{200,})$`)
)

// A manifest is what is compared of an object, in the shape in which a user knows it.
type manifest struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations,omitempty"`
		Labels      map[string]string `json:"labels,omitempty"`
	} `json:"metadata"`
	Spec json.RawMessage `json:"spec,omitempty"`
}

func manifestOf(v timeline.Version) json.RawMessage {
	m := manifest{Spec: v.Spec}
	m.Metadata.Annotations, m.Metadata.Labels = v.Annotations, v.Labels
	// Strings and recorded JSON always encode.
	raw, _ := json.Marshal(m)
	if len(v.Body) > len("{}") {
		return slices.Concat(raw[:len(raw)-1], []byte(","), v.Body[1:])
	}
	return raw
}

// partOf returns the field of an object at a path. For a path through a list that has no keys, it returns the list.
func partOf(v timeline.Version, path string) json.RawMessage {
	if at := numberedEntry.FindStringIndex(path); at != nil {
		path = path[:at[0]]
	}
	return explain.Field(manifestOf(v), path)
}

var numberedEntry = regexp.MustCompile(`\[\d+\]`)

// changesWithin returns the differences of substance between two states that lie within some paths, or all if none is given.
func changesWithin(before, after timeline.Version, paths ...string) []explain.Change {
	if before.Object == after.Object {
		return nil
	}
	return filter(explain.Diff(manifestOf(before), manifestOf(after)), func(change explain.Change) bool {
		isWithin := paths == nil || slices.ContainsFunc(paths, func(path string) bool { return timeline.Within(change.Path, path) })
		return isWithin && change.Kind != explain.Empty && change.Kind != explain.Reordered
	})
}

// findChanges reports all else that happened to the objects that a cluster owns or refers to. They are compared by name.
func findChanges(s *survey) {
	related := referredTo(s)
	done := map[string]bool{}
	findPodChanges(s)
	for _, o := range s.t.Objects.All {
		ref := o.Ref()
		isPart := o.Pod == nil && o.CRD == nil && (o.Workload == nil || s.t.Objects.IsWorkload(o))
		touched := o.AsOf(s.end).At >= s.t.Start && o.Created() <= s.end
		if !isPart || !touched || done[ref] || s.covered[ref] {
			continue
		}
		g := s.groupOf(o, s.podsByUnit[o])
		if g.Cluster == "" {
			g = related[ref]
		}
		before, after := s.successor(o, s.t.Start), s.successor(o, s.end)
		if g.Cluster == "" && !isMadeOrPrunedByChart(before, after) {
			continue
		}
		done[ref] = true
		// Of a cluster that comes or goes as a whole, that is all there is to say.
		resource := s.resourceOf(g)
		if resource == nil || resource.Ref() == ref || (s.successor(resource, s.t.Start) != nil && s.successor(resource, s.end) != nil) {
			reportChange(s, g, before, after)
		}
	}
}

// isMadeOrPrunedByChart reports whether a chart has brought or taken an object. Its hooks and Helm's own records do not count.
func isMadeOrPrunedByChart(before, after *timeline.Object) bool {
	o := cmp.Or(before, after)
	if (before == nil) == (after == nil) || o.Annotations[trace.HelmHookAnnotation] != "" || o.Labels["owner"] == "helm" {
		return false
	}
	role := trace.RoleOf(o.DeletedBy)
	if before == nil {
		role = trace.RoleOf(o.Versions[0].By)
	}
	return role == trace.RoleChart || role == trace.RoleInstaller
}

// findPodChanges reports the pods that were edited while they ran, and that did not restart.
func findPodChanges(s *survey) {
	restarted := map[*timeline.Pod]bool{}
	for _, r := range s.t.Restarts {
		restarted[r.Pod] = true
	}
	for _, g := range s.groups {
		for _, pod := range s.pods[g] {
			if pod.ExistsAt(s.t.Start) && pod.ExistsAt(s.end) && !restarted[pod] {
				reportEdit(s, g, pod.Object, pod.Object)
			}
		}
	}
}

// referredTo returns the cluster that uses each object, for those that it need not own, by Kind/namespace/name.
func referredTo(s *survey) map[string]timeline.Group {
	related := map[string]timeline.Group{}
	named := map[string]timeline.Group{}
	for _, moment := range []int{s.t.Start, s.end} {
		for _, g := range s.groups {
			for _, pod := range filter(s.pods[g], func(pod *timeline.Pod) bool { return pod.ExistsAt(moment) }) {
				for _, ref := range s.referencesOf(pod.Object, moment) {
					related[need{kind: ref.Kind, namespace: pod.Namespace, name: ref.Name}.ref()] = g.Whole()
				}
				named[pod.Namespace+"/"+pod.Unit().Name] = g.Whole()
			}
		}
		for _, service := range s.existing("Service", moment) {
			if g := s.groupOf(service, s.selectedBy(service, moment)); g.Cluster != "" {
				related[service.Ref()], named[service.Namespace+"/"+service.Name] = g, g.Whole()
			}
		}
		for _, o := range s.existing("PodDisruptionBudget", moment) {
			if g := s.groupOf(o, s.budgetAt(o, moment).pods); g.Cluster != "" {
				related[o.Ref()] = g
			}
		}
		for g, cluster := range s.t.Objects.Clusters(moment) {
			named[g.Namespace+"/"+g.Cluster] = g
			for _, name := range timeline.NamesIn(cluster.AsOf(moment).Spec) {
				for _, kind := range []string{"ConfigMap", "Secret"} {
					ref := need{kind: kind, namespace: g.Namespace, name: name}.ref()
					if other, shared := related[ref]; !shared || g.String() < other.String() {
						related[ref] = g
					}
				}
			}
		}
	}
	// These point at a cluster, or at one of its Services or workloads.
	for _, o := range slices.Concat(s.byKind["HorizontalPodAutoscaler"], s.byKind["Ingress"], s.byKind["NetworkPolicy"]) {
		for _, name := range timeline.NamesIn(o.Versions[0].Spec) {
			if g, found := named[o.Namespace+"/"+name]; found {
				related[o.Ref()] = g
			}
		}
	}
	return related
}

// reportChange compares the objects that had one name before and after. Either may be nil.
func reportChange(s *survey, g timeline.Group, before, after *timeline.Object) {
	switch {
	case before == nil && after == nil:
	case before == nil:
		d := s.about("change", result.Info, after.Ref(), g)
		d.say("is created")
		s.blameCreation(d, after)
	case after == nil:
		d := s.about("change", result.Info, before.Ref(), g)
		d.say("is deleted")
		s.blameDeletion(d, s.t.Objects.Last(before.Kind, before.Namespace, before.Name, s.end))
	default:
		reportEdit(s, g, before, after)
	}
}

func reportEdit(s *survey, g timeline.Group, before, after *timeline.Object) {
	was, is := before.AsOf(s.t.Start), after.AsOf(s.end)
	fields := filter(changesWithin(was, is), func(change explain.Change) bool { return !isNoise(s, after, change) })
	files := timeline.FileChanges(was, is)
	if fields == nil && files == nil && before == after {
		return
	}
	d := s.about("change", result.Info, after.Ref(), g)
	paths := pathsOf(slices.Concat(fields, files))
	switch {
	case before == after:
		d.say("changes %s", paths)
	case paths == "":
		d.say("is deleted and made again")
	default:
		d.say("is deleted and made again, with changes to %s", paths)
	}
	if before != after {
		s.blameDeletion(d, before)
	}
	s.blameEdits(d, after, s.end, fields)
	if files != nil {
		s.blame(d, is, files)
	}
}

// isNoise reports whether a change is a controller's bookkeeping, or is one that another kind reports.
func isNoise(s *survey, o *timeline.Object, change explain.Change) bool {
	switch {
	case strings.HasPrefix(change.Path, "metadata."):
		return bookkeepingName.MatchString(change.Path) || bookkeepingValue.MatchString(change.New) || bookkeepingValue.MatchString(change.Old)
	case o.Workload != nil:
		hasPods := slices.ContainsFunc(s.podsByUnit[o], func(pod *timeline.Pod) bool { return pod.ExistsAt(s.end) })
		return change.Path == "spec.replicas" || (hasPods && timeline.Within(change.Path, "spec.template"))
	case o.Kind == "PersistentVolumeClaim":
		return change.Path == "spec.volumeName"
	}
	return s.byCRD[crdChange{o, change.Path}]
}
