package redact

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rolldrill/rolldrill/harness/internal/config"
	"github.com/rolldrill/rolldrill/harness/internal/freetext"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/noise"
)

// Allow says that some words are no secret, such as the values of a CRD's enums.
func (r *Redactor) Allow(words []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.filter.Allow(words...)
}

// LearnManifests learns the Secrets among the user's objects, and all their free text that is not known to be safe.
// Of an object that an operator made, it learns only what looks generated: the rest is the operator's own, or a copy of the user's.
func (r *Redactor) LearnManifests(manifests []input.Manifest) {
	for _, m := range manifests {
		var secret corev1.Secret
		if m.GVK.Kind == "Secret" && json.Unmarshal(m.JSON(), &secret) == nil {
			r.LearnSecret(&secret)
		}
	}
	r.learnFreeText(manifests)
}

func (r *Redactor) learnFreeText(manifests []input.Manifest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range manifests {
		r.filter.AllowIdentifiers(m.Peek(""))
	}
	byOperator := madeByOperator(manifests)
	l := newLearner(r)
	for _, m := range manifests {
		if byOperator(m) {
			freetext.Walk(m.Peek(""), l.learnGenerated)
		} else {
			freetext.Walk(m.Peek(""), l.learnText)
		}
	}
}

// LearnValues is LearnManifests for a patch, or for the values that the user gives a chart.
// What stands in the chart's defaults, which may be nil, is no secret.
func (r *Redactor) LearnValues(values, defaults json.RawMessage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if root := parseJSON(defaults); root != nil {
		freetext.Walk(root, r.filter.AllowText)
	}
	if root := parseJSON(values); root != nil {
		r.filter.AllowIdentifiers(root)
		freetext.Walk(root, newLearner(r).learnText)
	}
}

// parseJSON returns nil for what is no JSON document.
func parseJSON(raw json.RawMessage) *yaml.Node {
	d := input.ParseOne("", raw, &input.Problems{})
	if d == nil {
		return nil
	}
	return d.Peek("")
}

// madeByOperator returns a function that reports whether one of some objects is owned by another of them.
func madeByOperator(manifests []input.Manifest) func(input.Manifest) bool {
	present := sets.New[string]()
	for _, m := range manifests {
		present.Insert(m.GVK.Kind + "/" + m.Name)
	}
	return func(m input.Manifest) bool {
		return present.Has(m.Text("metadata.ownerReferences[0].kind") + "/" + m.Text("metadata.ownerReferences[0].name"))
	}
}

// A learner teaches a Redactor free text. The caller holds the Redactor's lock.
type learner struct {
	*Redactor
	// seen has each text with its name. The tenants of a fleet have most of theirs in common.
	seen sets.Set[namedText]
}

type namedText struct {
	name, text string
	byOperator bool
}

func newLearner(r *Redactor) learner { return learner{r, sets.New[namedText]()} }

// isNew reports whether a text is free, and has not been seen. It counts as seen from then on.
func (l learner) isNew(t freetext.Text, byOperator bool) bool {
	key := namedText{t.Name, t.Node.Value, byOperator}
	if t.Class != freetext.Free || t.IsSecretData || l.seen.Has(key) {
		return false
	}
	l.seen.Insert(key)
	return true
}

// learnText learns a text of the user's. An operator may copy all of it, a line, a value, or a part of a word.
func (l learner) learnText(t freetext.Text) {
	if t.IsSecretLabel() {
		l.labels.Insert(t.Node.Value)
		l.learnParts(t.Node.Value)
	}
	if !l.isNew(t, false) {
		return
	}
	before := t.Node.Value
	l.learnAssignments(before)
	replacer := l.replacer(everywhere)
	replacer.Replaced = l.learnValue
	replacer.Mask = func(word string) string {
		l.learnParts(word)
		return l.Mask(word)
	}
	after := l.filter.Replace(t, replacer)
	if after == before {
		return
	}
	l.learnValue(before, after)
	lines, maskedLines := strings.Split(before, "\n"), strings.Split(after, "\n")
	for i := 0; i < len(lines) && len(lines) == len(maskedLines); i++ {
		// A line of one word may be any word of a script or a comment.
		if line := strings.TrimSpace(lines[i]); len(line) >= minLine {
			l.learnValue(line, strings.TrimSpace(maskedLines[i]))
		}
	}
	// A trace shows a file's settings as its parser reads them, without their quotes and escapes.
	entries, _ := config.Flatten(t.Name, before)
	for _, entry := range entries {
		if !strings.Contains(before, entry[1]) && !strings.HasPrefix(entry[1], "[") {
			l.learnText(freetext.Text{Node: input.Text(entry[1]), Name: entry[0]})
		}
	}
}

// learnGenerated learns what looks generated in a text of the operator's. Verdicts read its digests and UIDs.
func (l learner) learnGenerated(t freetext.Text) {
	if t.IsDigest() || !l.isNew(t, true) {
		return
	}
	l.learnAssignments(t.Node.Value)
	replacer := l.replacer(everywhere)
	replacer.ByOperator = true
	replacer.Mask = func(word string) string {
		l.learnParts(noise.UID.ReplaceAllString(word, " "))
		return word
	}
	l.filter.Replace(t, replacer)
}

func (l learner) learnValue(value, masked string) {
	if _, known := l.secrets.whole(value, asWord); !known && value != masked {
		l.add(value, mask{masked, asWord})
	}
}

func (l learner) learnParts(word string) {
	for _, part := range freetext.Generated(word) {
		if _, known := l.secrets.whole(part, inFreeText); !known && !l.filter.Knows(part) {
			l.add(part, mask{l.Mask(part), inFreeText})
		}
	}
}
