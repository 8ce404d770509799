// Package redact keeps secret values out of what a run writes down, and changes no verdict by doing so.
//
// It masks the values of Secrets, what is named like a credential, and all free text in the user's own files
// that package freetext does not know to be safe.
//
// A verdict reads a string in one of three ways. It may compare it with another: equal strings are recorded
// alike for the whole run, and different ones differently. It may read it as a name, or compare it with a word of the
// profile: such a string is not masked where it stands as that. Or it may match it against a pattern: the outcome is recorded.
package redact

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rolldrill/rolldrill/harness/internal/freetext"
)

const (
	// A value shorter than minSubstring is masked only where it is the whole string. Masking "1" everywhere would ruin a log.
	minSubstring = 4
	// Each line of a Secret's value that has at least minLine characters is a secret of its own.
	minLine = 12

	credential = `(?:passw(?:or)?d|passphrase|pwd|token|(?:access|secret|private|api|shared|account)[_.-]?key|(?:client|key)[_.-]?secret)`
	// suffix may follow the word in a variable's name, as in PASSWORD_ROOT. It leaves out those such as _FILE, which say where the value is.
	suffix     = `(?:_(?:root|admin|user|db|value|id|hash|\d+))?`
	jsonString = `"(?:[^"\\]|\\.)*"`
)

var (
	// Whatever namedValue matches holds one of these, which are far quicker to look for.
	stems = []string{"pass", "pwd", "token", "key\"", "key_", "secret", "credential"}
	// namedValue matches a JSON field or an env entry that is named like a credential. Its group is the value.
	namedValue = regexp.MustCompile(`(?i)(?:` + credential + `":|(?:` + credential + suffix + `|secret|_pass|credentials?)","value":)(` + jsonString + `)`)
	// assignment matches the forms in which text gives a credential. In each form, one group is the value.
	assignment = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`(?:PASSWORD\s*\(|IDENTIFIED\s+(?:WITH\s+\w+\s+)?(?:BY|AS)(?:\s+PASSWORD)?)\s*(?:'([^']+)'|"([^"]+)")`,
		`(?:` + credential + suffix + `|[_.-]secret|[_.-]pass)["']?[ \t]*[=:][ \t]*` +
			`(?:PASSWORD\s*\(\s*['"]([^'"]+)|"([^"$\n][^"\n]*)"|'([^'$\n][^'\n]*)'|([^\s"',;&${\[|>][^\s"',;&]*))`,
		`://[^/:@\s]*:([^/@\s$][^/@\s]*)@`,
		`\w:([^/@\s$:][^/@\s]*)@tcp\(`,
		`\b(?:mysql|mariadb)\w*(?: [^\n]*?)? (?-i:-p)["']?([^\s"'$]+)`,
		`Authorization: *(?:Bearer|Basic) +([^\s"'$]+)`,
		`(?:` + credential + `|account\.key\.[\w.]+)</name>\s*<value>([^<]+)<`,
	}, "|"))
	secretName = regexp.MustCompile(`(?i)(?:` + credential + suffix + `|secret|[_.-]pass|key[_.-]?id|credentials?)$`)
)

// Redactor replaces each value that it has learnt with a mask. Equal values get equal masks, so a
// change still shows; the key behind the masks dies with the process, so they cannot be guessed at.
type Redactor struct {
	mu sync.Mutex
	vault
	// filter knows what is safe in the user's objects, and labels has those values of their labels that are not.
	filter *freetext.Filter
	labels sets.Set[string]
	// written remembers how each string of an object that is no identifier was recorded. A secret that is
	// learnt later must not make an unchanged field look changed.
	written map[stringAt]string
	// documents caches masked JSON, since most changes to an object leave its spec as it was.
	documents map[document]json.RawMessage
	terms     terms
}

// A stringAt is a string of an object, with the least reach that a secret must have to be masked where it stands.
type stringAt struct {
	text  string
	least reach
}

// A document is the JSON at a path of an object.
type document struct{ path, content string }

// New returns a Redactor that knows no secrets yet.
func New() *Redactor {
	return &Redactor{
		vault:     vault{key: []byte(rand.Text()), format: "[masked %s]", secrets: newFinder()},
		filter:    freetext.NewFilter(nil, nil),
		labels:    sets.New[string](),
		written:   map[stringAt]string{},
		documents: map[document]json.RawMessage{},
	}
}

// LearnSecret learns a Secret's values.
func (r *Redactor) LearnSecret(secret *corev1.Secret) {
	r.mu.Lock()
	defer r.mu.Unlock()
	values := slices.Collect(maps.Values(secret.StringData))
	for _, value := range secret.Data {
		values = append(values, string(value))
	}
	for _, value := range values {
		r.learn(value)
		r.learn(strings.TrimSpace(value))
		r.learnAssignments(value)
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= minLine {
				r.learn(line)
			}
		}
	}
}

// Text masks the known secrets in a log or message.
func (r *Redactor) Text(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.secrets.replace(text, asWord)
}

// Write writes what Text would return. It makes no copy of the text, which may be a large log.
func (r *Redactor) Write(w io.Writer, text string) error {
	r.mu.Lock()
	pieces := r.secrets.pieces(text, asWord)
	r.mu.Unlock()
	buffered := bufio.NewWriter(w)
	for _, piece := range pieces {
		// Flush returns the first error.
		_, _ = buffered.WriteString(piece)
	}
	return buffered.Flush()
}

// SQL is Text for a statement. It also masks, and learns, the passwords that the statement gives.
func (r *Redactor) SQL(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.learnAssignments(text)
	return r.secrets.replace(r.maskAssigned(text), asWord)
}

// IsCredential reports whether a value is a secret by the name of its key.
func IsCredential(key, value string) bool {
	return secretName.MatchString(key) && !isTrivial(value) && !isVariableReference(value)
}

// isTrivial reports whether a value is too common to be a secret.
func isTrivial(value string) bool { return value == "" || value == "true" || value == "false" }

// isVariableReference reports whether a value refers to another variable of a container, as $(PASSWORD) does.
func isVariableReference(value string) bool { return strings.HasPrefix(value, "$(") }

// Setting masks a value if its key is named like a credential, and otherwise the secrets in it.
// It leaves the name of a list's entry, and a value that the profile states for the key.
func (r *Redactor) Setting(key, value string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.terms.keepSetting(key, value) {
		return value
	}
	if IsCredential(key, value) {
		value = strings.TrimSpace(value)
		if len(value) >= minSubstring {
			r.learn(value)
		}
		return r.Mask(value)
	}
	return r.maskOnce(value, asWord)
}

// JSON masks the string values of compact JSON, after learning those that are named like credentials. It leaves identifiers.
func (r *Redactor) JSON(raw []byte) json.RawMessage { return r.Field("", raw) }

// Field is JSON for the part of an object at a path, such as "spec". It also leaves what the profile states of that part.
func (r *Redactor) Field(path string, raw []byte) json.RawMessage {
	if raw == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := document{path, string(raw)}
	if masked, seen := r.documents[key]; seen {
		return masked
	}
	r.learnNamedValues(raw)
	masked := slices.Clip(mapStrings(raw, placeOf(path), r.maskAt))
	r.documents[key] = masked
	return masked
}

// maskAt masks a string of an object.
func (r *Redactor) maskAt(at place, value string) string {
	switch {
	case r.labels.Has(value) && at.classOf(value) == freetext.Label:
		return r.label(value)
	case r.terms.keep(at, value):
		return value
	case r.terms.isFree(at, value):
		return r.maskOnce(value, asWord)
	}
	return r.maskOnce(value, everywhere)
}

// maskOnce masks a string in the same way as the first time that it was seen.
func (r *Redactor) maskOnce(value string, least reach) string {
	// Verdicts read the words that turn something on or off.
	if freetext.IsSwitch(value) {
		return value
	}
	masked, seen := r.written[stringAt{value, least}]
	if seen {
		return masked
	}
	r.learnAssignments(value)
	masked, isSecret := r.secrets.whole(value, least)
	if !isSecret {
		masked = r.secrets.replace(value, least)
	}
	r.written[stringAt{value, least}] = masked
	return masked
}
