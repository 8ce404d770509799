package remedy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/pin"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// offerFix looks for the smallest edit that mends the upgrade, and writes it. It returns the edit only if nothing restarts under it.
func offerFix(ctx context.Context, l *lab) (pin.Edit, []string, error) {
	if l.baseOutcome.Restarts == 0 && l.baseOutcome.Stops == 0 {
		return nil, []string{"No fix was looked for: there is no restart, and no finding that says stop and that an edit could remove."}, nil
	}
	l.left = l.Budget
	search := l.search(ctx, l.choices, 0)
	best, found := search.Find()
	if !found {
		return nil, slices.Concat([]string{"No fix was found."}, describeFailure(search), describeMasks(l.base.t)), l.err
	}
	best = search.Shrink(best)
	run := l.played[best.Edit.Key()].Run
	if err := writeFix(l, best.Edit, run); err != nil {
		return nil, nil, err
	}
	remarks := describeFix(l, best, run)
	if search.CutShort {
		remarks = append(remarks, "The search was cut short, so there may be a smaller or a better fix. --budget allows more runs.")
	}
	if best.Restarts > 0 {
		return nil, remarks, l.err
	}
	return best.Edit, remarks, l.err
}

func writeFix(l *lab, edit pin.Edit, run result.Run) error {
	file := filepath.Join(l.Out, fixFile)
	dir := filepath.Dir(file)
	s, err := edited(l, edit, dir)
	if err != nil {
		return err
	}
	s.Name, s.Description = "fix", "The upgrade after an edit that restarts nothing. "+run.Headline
	s.Invariants = passing(s.Invariants, run)
	if err := s.Save(file); err != nil {
		return err
	}
	patches, err := patchesOf(l.base.t, edit)
	if err != nil {
		return err
	}
	for _, p := range patches {
		if err := writeYAML(filepath.Join(dir, p.fileName()), p.merge); err != nil {
			return err
		}
	}
	script := l.shell().script(edit, patches, valuesName(l.Upgrade.Releases))
	return os.WriteFile(filepath.Join(l.Out, commandsFile), []byte(script), 0o755)
}

// passing returns those of a scenario's invariants that its run upholds. A remedy need not mend everything.
func passing(invariants []harness.Invariant, run result.Run) []harness.Invariant {
	return slices.DeleteFunc(slices.Clone(invariants), func(inv harness.Invariant) bool {
		return !slices.ContainsFunc(run.Invariants, func(judged result.Invariant) bool {
			return judged.Name == inv.Name && judged.Verdict == result.Pass
		})
	})
}

func describeFix(l *lab, fix pin.Trial, run result.Run) []string {
	outcome := "nothing restarts"
	if fix.Restarts > 0 {
		outcome = fmt.Sprintf("the restarts go from %d to %d", l.baseOutcome.Restarts, fix.Restarts)
	}
	if fix.Stops < l.baseOutcome.Stops {
		outcome += fmt.Sprintf(", and the findings that say stop go from %d to %d", l.baseOutcome.Stops, fix.Stops)
	}
	remarks := []string{fmt.Sprintf("Fix: with this edit before the upgrade, %s. The edit itself restarts nothing.", outcome)}
	remarks = append(remarks, describePins(fix)...)
	if advice, headline := run.Conclusion(); advice != result.AdviceGo {
		remarks = append(remarks, fmt.Sprintf("With the fix, the advice is %s: %s", advice, headline))
	}
	if stops := stopsOf(run, l.Run); stops != nil {
		remarks = append(remarks, "The fix does not remove what says stop: "+doubt.NameSome(stops)+".")
	}
	return append(remarks,
		"A pin holds for later releases too, until it is removed. The commands are in "+filepath.Join(l.Out, commandsFile),
		"The fix has been played. To play it again: rolldrill run "+shellescape.Quote(filepath.Join(l.Out, fixFile)))
}

// describePins has a remark for each field and value, with all the places that get it and what it holds back in the first.
func describePins(trial pin.Trial) []string {
	var remarks []string
	told := map[string]bool{}
	for i, p := range trial.Edit {
		if told[setting(p)] {
			continue
		}
		told[setting(p)] = true
		var places, held []string
		for _, other := range trial.Edit {
			if setting(other) == setting(p) {
				places = append(places, string(other.Place))
			}
		}
		for _, target := range trial.Serves[i] {
			held = append(held, target.Path+" would become "+shorten(cmp.Or(target.New, "absent")))
		}
		remarks = append(remarks, fmt.Sprintf("Set %s to %s in %s. This holds back: %s.", p.Field(), shorten(string(p.Value)), doubt.NameSome(places), doubt.NameSome(distinct(held))))
	}
	return remarks
}

func setting(p pin.Pin) string { return p.Field() + " to " + string(p.Value) }

// shorten cuts a value that is too long for a sentence. The files have it whole.
func shorten(value string) string {
	short := fmt.Sprintf("%.120s", value)
	if short != value {
		return short + "..."
	}
	return value
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// describeFailure says what a search has tried, and what it had nothing to try for.
func describeFailure(search *pin.Search) []string {
	var remarks []string
	tried := map[string]bool{}
	for _, trial := range search.Tried {
		var fields, left []string
		for i, p := range trial.Edit {
			fields = append(fields, p.Field())
			for _, target := range trial.Serves[i] {
				tried[target.Path] = true
			}
		}
		for _, target := range trial.Left {
			left = append(left, target.Path)
		}
		why := "the upgrade still changes " + doubt.NameSome(distinct(left))
		if left == nil {
			why = "the upgrade does the same harm"
		}
		remarks = append(remarks, fmt.Sprintf("Tried the old values in %s: %.500s.", doubt.NameSome(distinct(fields)), strings.TrimSuffix(cmp.Or(trial.Objection, why), ".")))
	}
	var homeless []string
	for _, c := range search.Choices {
		if !tried[c.Path] && len(c.Edits) == 0 {
			homeless = append(homeless, c.Path)
		}
	}
	switch {
	case len(search.Choices) == 0:
		remarks = append(remarks, "No changed field is to blame, so there is no old value to state.")
	case homeless != nil:
		remarks = append(remarks, "No field was found that could hold back "+doubt.NameSome(distinct(homeless))+".")
	}
	if search.CutShort {
		remarks = append(remarks, "The search was cut short. --budget allows more runs.")
	}
	return remarks
}

// describeMasks says that masked values may have kept a fix from being found, if the resources have any.
func describeMasks(t *timeline.Timeline) []string {
	hasMask := func(resource *timeline.Object) bool { return redact.HoldsSecret(resource.AsOf(t.Start).Spec) }
	if !slices.ContainsFunc(slices.Collect(maps.Values(t.Objects.Clusters(t.Start))), hasMask) {
		return nil
	}
	return []string{"No list that holds a masked value was tried, since its patch would have to repeat that value. If it is no secret, name it with --keep-value."}
}
