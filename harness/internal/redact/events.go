package redact

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/freetext"
	"github.com/rolldrill/rolldrill/harness/internal/harmless"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// maxCallText is how many characters of a call are recorded.
const maxCallText = 500

// digestForm matches the end of a file's name that may be a digest, and is no plain word.
var digestForm = regexp.MustCompile(`\d|^[a-f]+$`)

// ForTrace returns a Redactor that leaves what the profile and the invariants of a trace must read.
// The values of the settings named in keep are no secret.
func ForTrace(header trace.Header, keep ...string) *Redactor {
	r := New()
	r.terms = termsOf(header)
	r.filter = freetext.NewFilter(safeSettings(&header.Profile), keep)
	return r
}

// Object masks an object's files, spec, status and annotations, in place.
func (r *Redactor) Object(o *trace.Object) {
	for _, name := range slices.Sorted(maps.Keys(o.Files)) {
		file := o.Files[name]
		for i, entry := range file.Entries {
			// A ConfigMap of variables has the telling name outside the value.
			key := entry[0]
			if key == "value" {
				key = name
			}
			file.Entries[i] = [2]string{r.settingKey(entry[0]), r.Setting(key, entry[1])}
		}
		file.MaskedSuffixes = r.maskedSuffixes(name)
		o.Files[name] = file
	}
	r.maskLabels(o.Labels)
	o.Spec = r.Field("spec", o.Spec)
	o.Status = r.Field("status", o.Status)
	o.Body = r.Field("body", o.Body)
	if len(o.Annotations) > 0 {
		// A map of strings always marshals, and is one still when it has been masked.
		raw, _ := json.Marshal(o.Annotations)
		_ = json.Unmarshal(r.Field("metadata.annotations", raw), &o.Annotations)
	}
}

// settingKey masks the generated parts of a setting's key. A parser may have taken a token or a line of base 64 for one.
func (r *Redactor) settingKey(key string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, part := range freetext.Generated(key) {
		if m := r.secrets.masks[part]; m.reach >= inFreeText && !r.filter.Knows(part) {
			key = strings.ReplaceAll(key, part, r.label(part))
		}
	}
	return key
}

func (r *Redactor) maskLabels(labels map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, value := range labels {
		if r.labels.Has(value) {
			labels[key] = r.label(value)
		}
	}
}

// maskedSuffixes returns the digests at the end of a file's name that are masked in an annotation, by their masked form.
// It settles that form, since the annotation may be recorded before or after the file.
func (r *Redactor) maskedSuffixes(name string) map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var suffixes map[string]string
	for i, char := range name {
		suffix := name[i+1:]
		if char != '-' || !digestForm.MatchString(suffix) || len(suffix) <= minSubstring {
			continue
		}
		masked := r.maskOnce(suffix, asWord)
		if masked == suffix {
			continue
		}
		if suffixes == nil {
			suffixes = map[string]string{}
		}
		suffixes[masked] = suffix
	}
	return suffixes
}

// Statement masks a statement in place, and notes which of the profile's hooks it matched.
func (r *Redactor) Statement(s *trace.SQL) {
	text := s.Text
	s.Value = r.Setting(s.Key, s.Value)
	s.Text, s.Message = r.SQL(text), r.SQL(s.Message)
	s.Unmasked = r.hookMatches(text, s.Text)
}

// Call masks and shortens a call in place, and notes which of the profile's hooks it matched.
func (r *Redactor) Call(c *trace.Call) {
	text := c.Text
	c.Text = fmt.Sprintf("%.*s", maxCallText, r.SQL(text))
	c.Unmasked = r.hookMatches(text, c.Text)
}

// hookMatches says which hooks a text matches. It returns nil if that can be told from what is recorded of it.
func (r *Redactor) hookMatches(text, recorded string) *trace.Unmasked {
	if recorded == text || len(r.terms.statements) == 0 {
		return nil
	}
	unmasked := &trace.Unmasked{Matches: map[string]bool{}}
	for source, pattern := range r.terms.statements {
		unmasked.Matches[source] = pattern.MatchString(text)
	}
	return unmasked
}

// Command masks the command of an exec step in place, and notes which invariants are about it.
func (r *Redactor) Command(step *trace.Step) {
	command := step.Target
	step.Target = r.Setting("", command)
	if step.Target == command || len(r.terms.commands) == 0 {
		return
	}
	step.Unmasked = &trace.Unmasked{Matches: map[string]bool{}}
	for _, of := range r.terms.commands {
		step.Unmasked.Matches[of] = strings.Contains(command, of)
	}
}

// Attempt masks in place the command or the host of an attempt, and notes whether the profile calls it harmless.
// The rest of an attempt is only identifiers.
func (r *Redactor) Attempt(a *trace.Attempt) {
	a.Harmless = harmless.Covers(r.terms.harmless, *a)
	switch {
	case a.Kind == trace.AttemptExec, a.Kind == trace.AttemptCall:
		a.Request = r.SQL(a.Request)
	case a.Kind == trace.AttemptLookup, harmless.IsOutsideDial(*a):
		a.Target = r.Setting("", a.Target)
	}
}
