package shorthand_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/shorthand"
)

func expand(text string) (string, input.Problems) {
	var problems input.Problems
	d := input.ParseOne("f", []byte(text), &problems)
	shorthand.Expand(d, &problems)
	return string(d.JSON()), problems
}

func TestShortFormsMeanTheirLongForms(t *testing.T) {
	for short, long := range map[string]string{
		`steps: [heal, {heal: }, {heal: true}, {heal: {}}]`:    `{"steps":[{"heal":"all"},{"heal":"all"},{"heal":"all"},{"heal":"all"}]}`,
		`steps: [{heal: {unready: a}}, {heal: a}]`:             `{"steps":[{"heal":"a"},{"heal":"a"}]}`,
		`setup: [{pause: {object: a}}, {resume: {object: a}}]`: `{"setup":[{"pause":"a"},{"resume":"a"}]}`,
		`steps: [{exec: [a, b]}, {exec: {release: r}}]`:        `{"steps":[{"exec":{"command":["a","b"]}},{"exec":{"release":"r"}}]}`,
		`steps: [{sql: a}]`: `{"steps":[{"sql":{"statement":"a"}}]}`,
		`invariants: [a, {b: }, {c: {max: 1}}, {name: d}]`: `{"invariants":[{"name":"a"},{"name":"b"},{"name":"c","max":1},{"name":"d"}]}`,
	} {
		NewWithT(t).Expect(expand(short)).To(MatchJSON(long), short)
	}
}

func TestMisplacedOptionsNameTheirLine(t *testing.T) {
	_, problems := expand("invariants:\n- no-overlap:\n  max: 1\n- quorum: yes\n")
	NewWithT(t).Expect(problems).To(HaveExactElements(
		HavePrefix(`f:3: "max" stands beside "no-overlap"`), `f:4: quorum: want a mapping of options, got "yes"`))
}

func TestFormatGivesEachStepALine(t *testing.T) {
	text, err := shorthand.Format([]byte(`{"name":"1.0","steps":[{"fault":{"unready":"a"}}],"invariants":[{"name":"a"},{"name":"b","max":1}]}`))
	NewWithT(t).Expect(string(text), err).To(Equal(`apiVersion: rolldrill/v1
kind: Scenario
name: "1.0"
steps:
  - fault: {unready: a}
invariants:
  - a
  - b: {max: 1}
`))
}
