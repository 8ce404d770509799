package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/expect"
	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// expect checks the expect step at a path.
func (p *stepPlanner) expect(s Step, at string) action {
	spec := *s.Expect
	if strings.HasPrefix(at, "setup") {
		p.report.add(at, "expect belongs in steps: setup is not judged")
	}
	if s.Until != nil {
		p.report.add(at+".until", "until does not go with expect, which restarts nothing; put it beside the step before")
	}
	at += ".expect"
	var ref drill.Ref
	if spec.Object == "" {
		p.report.addMissing(at, "expect needs an object, as Kind/namespace/name")
	} else {
		ref, _ = p.catalog.parseRef(spec.Object, at+".object")
	}
	if spec.Field != "" && !expect.IsPath(spec.Field) {
		p.report.add(at+".field", fmt.Sprintf("field %q: want a path such as spec.replicas, spec.containers[db].args[0] or data[fe.conf]", spec.Field))
	} else if spec.Absent && !p.catalog.mayHave(ref.Kind, explain.Names(spec.Field)) {
		p.report.add(at+".field", fmt.Sprintf("field %q: no %s has such a field, so it would always be absent", spec.Field, ref.Kind))
	}
	p.checkExpectedValue(spec, at)
	return action{"expect", strings.TrimSpace(spec.Object + " " + spec.Field), drill.Observe(ref, spec)}
}

// checkExpectedValue never quotes the value, which may be a secret.
func (p *stepPlanner) checkExpectedValue(spec expect.Spec, at string) {
	hasValue := len(spec.Equals) > 0
	switch {
	case !hasValue && !spec.Absent:
		p.report.addMissing(at, "expect needs a field and the value that it equals, or absent: true")
	case !hasValue:
	case spec.Absent:
		p.report.add(at, "expect takes equals or absent, not both")
	case !json.Valid(spec.Equals):
		p.report.add(at+".equals", "equals is not JSON; a string needs its quotes")
	case strings.TrimSpace(string(spec.Equals)) == "null":
		p.report.add(at+".equals", `equals has no value; write "" for an empty string, or absent: true for no value`)
	case spec.Field == "":
		p.report.addMissing(at, "expect: equals needs a field, such as spec.replicas")
	}
}

// withExpect returns a scenario's invariants. If it has an expect step and does not list that invariant, it is added as the last.
func withExpect(report *reporter, s Scenario) []trace.Invariant {
	hasStep := slices.ContainsFunc(slices.Concat(s.Setup, s.Steps), func(step Step) bool { return step.Expect != nil })
	listed := slices.IndexFunc(s.Invariants, func(inv trace.Invariant) bool { return inv.Name == "expect" })
	if hasStep && listed < 0 {
		return append(slices.Clone(s.Invariants), trace.Invariant{Name: "expect"})
	}
	if !hasStep && listed >= 0 && !s.Invariants[listed].Custom {
		report.add(itemPath("invariants", listed), "expect judges the expect steps, and there is none; write it under steps")
	}
	return s.Invariants
}
