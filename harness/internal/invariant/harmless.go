package invariant

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// maskForm matches what stands for a secret in a trace. It differs from run to run.
var maskForm = regexp.MustCompile(`\[masked [^\]]*\]`)

// excuses reports whether an entry of the profile's harmless list covers an attempt.
func excuses(h profile.Harmless, a trace.Attempt) bool {
	switch {
	case h.Port != 0:
		return a.Kind == trace.AttemptDial && a.Port == h.Port
	case h.Name != "":
		return (a.Kind == trace.AttemptLookup || isOutsideDial(a)) && matchesPattern(hostName(h.Name), hostName(a.Target))
	case h.Exec != "":
		return a.Kind == trace.AttemptExec && matchesPattern(h.Exec, a.Request)
	case h.Request != "":
		return (a.Kind == trace.AttemptForbidden || a.Kind == trace.AttemptUnserved) && coversRequest(h.Request, a.Request)
	}
	return false
}

func isOutsideDial(a trace.Attempt) bool {
	return a.Kind == trace.AttemptDial && !strings.HasPrefix(a.Target, "Pod/") && !strings.HasPrefix(a.Target, "Service/")
}

// hostName returns the one spelling of the names that DNS takes for the same.
func hostName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// matchesPattern reports whether all of a text fits a pattern, in which * stands for any text and nothing else is special.
func matchesPattern(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(text, parts[0])
	if !ok || len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, rest, ok = strings.Cut(rest, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

// coversRequest compares an entry with a request such as "update statefulsets.apps/scale".
// The entry may leave out the verb and the group, but not the subresource.
func coversRequest(entry, request string) bool {
	verb, full, _ := strings.Cut(request, " ")
	resource, subresource, hasSubresource := strings.Cut(full, "/")
	short, _, _ := strings.Cut(resource, ".")
	if hasSubresource {
		short += "/" + subresource
	}
	return slices.Contains([]string{full, short, verb + " " + full, verb + " " + short}, entry)
}

// harmlessEntries returns, as YAML, the entries that cover a group of like attempts.
func harmlessEntries(group []trace.Attempt) []string {
	first := group[0]
	switch {
	case first.Kind == trace.AttemptLookup || isOutsideDial(first):
		return patternEntries("name", distinct(group, func(a trace.Attempt) string { return hostName(a.Target) }))
	case first.Kind == trace.AttemptDial:
		return []string{fmt.Sprint("port: ", first.Port)}
	case first.Kind == trace.AttemptExec:
		return patternEntries("exec", distinct(group, func(a trace.Attempt) string { return maskForm.ReplaceAllString(a.Request, "*") }))
	}
	return []string{fmt.Sprintf("request: %q", first.Request)}
}

// patternEntries returns an entry for each of a few texts, or one for all of many.
func patternEntries(field string, texts []string) []string {
	if len(texts) > maxNamed {
		texts = []string{commonPattern(texts)}
	}
	var entries []string
	for _, text := range texts {
		entries = append(entries, fmt.Sprintf("%s: %q", field, text))
	}
	return entries
}

// commonPattern keeps the whole words with which all texts begin and end, and has a * for the rest.
func commonPattern(texts []string) string {
	prefix := texts[0]
	for slices.ContainsFunc(texts, func(text string) bool { return !strings.HasPrefix(text, prefix) }) {
		prefix = prefix[:len(prefix)-1]
	}
	prefix = strings.TrimRightFunc(prefix, isInWord)
	suffix := texts[0][len(prefix):]
	for slices.ContainsFunc(texts, func(text string) bool { return !strings.HasSuffix(text[len(prefix):], suffix) }) {
		suffix = suffix[1:]
	}
	return prefix + "*" + strings.TrimLeftFunc(suffix, isInWord)
}

// isInWord also holds for what is left of a character that has been cut in two.
func isInWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxASCII }
