package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A tagRun is the time for which one pod has one tag of the product. It ends when the pod is deleted, or else at Never.
type tagRun struct {
	pod      *timeline.Pod
	tag      string
	from, to int
	// since is the start of the first run of its member with that tag, if none with another came between.
	since int
}

// A skew is a time in which a pod of a later stage may run a newer version than one of an earlier stage.
type skew struct {
	later, earlier tagRun
	from, to       int
	// certain is false if the tags give no order.
	certain bool
}

// skewKind is what the skews of several pods have in common.
type skewKind struct{ laterComponent, laterTag, earlierComponent, earlierTag string }

func (s skew) kind() skewKind {
	return skewKind{s.later.pod.Group.Component, s.later.tag, s.earlier.pod.Group.Component, s.earlier.tag}
}

func versionSkew(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtUnassignedRestarts(t, f)
	doubtTooFewStages(t, f)
	// A warehouse is a resource of its own, whose pods must suit the FEs of its database.
	product := func(pod *timeline.Pod) timeline.Group {
		db := t.DatabaseOf(pod.Group.Whole())
		if db == nil || db.Cluster.Cluster == "" {
			return pod.Group.Whole()
		}
		return db.Cluster
	}
	staged := filter(t.Pods, func(pod *timeline.Pod) bool { return stageOf(t.Profile.Order, pod.Group) != noStage })
	for _, pods := range groupBy(staged, product) {
		for _, alike := range groupBy(findSkews(t, pods), skew.kind) {
			judgeSkew(t, product(pods[0]), alike, f)
		}
	}
}

// judgeSkew takes skews of one kind, in order. One that setup left behind counts only if the judged steps do not mend it.
func judgeSkew(t *timeline.Timeline, cluster timeline.Group, alike []skew, f *findings) {
	isNew := func(s skew) bool { return max(s.later.since, s.earlier.since) >= t.Start }
	first := alike[max(slices.IndexFunc(alike, isNew), 0)]
	var details []string
	if !isNew(first) {
		lasts := slices.ContainsFunc(alike, func(s skew) bool { return s.to == timeline.Never })
		if !lasts || !t.Ended {
			return
		}
		details = []string{"it was so before the judged steps, and still is in the end"}
	}
	later, earlier := first.later.pod, first.earlier.pod
	laterTag, earlierTag := tagName(first.later.tag), tagName(first.earlier.tag)
	if !first.certain {
		f.doubt(fmt.Sprintf("%s: the tags do not say whether %s at %s is newer than %s at %s", cluster, later.Group.Component, laterTag, earlier.Group.Component, earlierTag))
		return
	}
	seq := t.Seq(first.from)
	f.violate(result.Violation{
		Message: fmt.Sprintf("%s: %s runs %s while %s runs %s", cluster, later.Group.Component, laterTag, earlier.Group.Component, earlierTag),
		Details: append([]string{fmt.Sprintf("%s was newer than %s (event %d)", later.Name, earlier.Name, seq)}, details...),
		Events:  []int{seq},
	})
}

// findSkews returns those among the pods of one cluster that reach into the judged steps, in order of their start.
func findSkews(t *timeline.Timeline, pods []*timeline.Pod) []skew {
	var runs []tagRun
	last := map[*timeline.Member]tagRun{}
	for _, pod := range pods {
		for _, run := range tagRuns(t, pod) {
			if before, known := last[pod.Member]; known && before.tag == run.tag {
				run.since = before.since
			}
			last[pod.Member] = run
			runs = append(runs, run)
		}
	}
	var skews []skew
	for _, later := range runs {
		for _, earlier := range runs {
			s := skew{later: later, earlier: earlier, from: max(later.from, earlier.from), to: min(later.to, earlier.to)}
			inOrder := stageOf(t.Profile.Order, earlier.pod.Group) < stageOf(t.Profile.Order, later.pod.Group)
			if !inOrder || s.to <= max(s.from, t.Start) {
				continue
			}
			newer, known := isNewer(later.tag, earlier.tag)
			s.certain = known
			if newer || !known {
				skews = append(skews, s)
			}
		}
	}
	slices.SortStableFunc(skews, func(a, b skew) int { return a.from - b.from })
	return skews
}

// tagRuns returns more than one for a pod whose image is changed in place.
func tagRuns(t *timeline.Timeline, pod *timeline.Pod) []tagRun {
	var runs []tagRun
	for _, v := range pod.Versions {
		tag := imageTag(t.ImageOf(pod, v.At))
		last := len(runs) - 1
		if v.At >= pod.Deleted || (last >= 0 && runs[last].tag == tag) {
			continue
		}
		if last >= 0 {
			runs[last].to = v.At
		}
		runs = append(runs, tagRun{pod: pod, tag: tag, from: v.At, to: pod.Deleted, since: v.At})
	}
	return runs
}
