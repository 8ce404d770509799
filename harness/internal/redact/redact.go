// Package redact keeps secret values out of what a run writes down.
package redact

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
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
	// stringOrKey matches a JSON string, and the colon that follows it if it is a key.
	stringOrKey = regexp.MustCompile(jsonString + `:?`)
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
// change still shows; the key behind the masks dies with the run, so they cannot be guessed at.
type Redactor struct {
	mu  sync.Mutex
	key []byte
	// format makes a mask of a digest.
	format string
	// masksInside says whether a value is also replaced where it is part of longer text.
	masksInside func(value string) bool
	// masks has the mask for each encoding of each secret.
	masks map[string]string
	// replacer is built from masks when it is needed, and dropped when they change.
	replacer *strings.Replacer
	// written remembers how each string of an object was recorded. A secret that is learnt later
	// must not make an unchanged field look changed.
	written map[string]string
	// documents caches the results of JSON, since most changes to an object leave its spec as it was.
	documents map[string]json.RawMessage
}

// New returns a Redactor that knows no secrets yet.
func New() *Redactor {
	return &Redactor{
		key:         []byte(rand.Text()),
		format:      "[masked %x]",
		masks:       map[string]string{},
		written:     map[string]string{},
		documents:   map[string]json.RawMessage{},
		masksInside: func(value string) bool { return len(value) >= minSubstring },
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
	return r.replace(text)
}

// SQL is Text for a statement. It also masks, and learns, the passwords that the statement gives.
func (r *Redactor) SQL(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.learnAssignments(text)
	return r.replace(r.maskAssigned(text))
}

// maskAssigned masks each credential where it is given, even one too short to be learnt. A short number is taken for a setting.
func (r *Redactor) maskAssigned(text string) string {
	return assignment.ReplaceAllStringFunc(text, func(match string) string {
		value := strings.Join(assignment.FindStringSubmatch(match)[1:], "")
		start := strings.LastIndex(match, value)
		isShortNumber := len(value) < minSubstring && strings.Trim(value, "0123456789") == ""
		if start < 0 || isShortNumber {
			return match
		}
		return match[:start] + r.Mask(value) + match[start+len(value):]
	})
}

func isCredential(key, value string) bool {
	return secretName.MatchString(key) && !isTrivial(value) && !isVariableReference(value)
}

// isTrivial reports whether a value is too common to be a secret.
func isTrivial(value string) bool { return value == "" || value == "true" || value == "false" }

// isVariableReference reports whether a value refers to another variable of a container, as $(PASSWORD) does.
func isVariableReference(value string) bool { return strings.HasPrefix(value, "$(") }

// Setting masks a value if its key is named like a credential, and otherwise the secrets in it.
func (r *Redactor) Setting(key, value string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isCredential(key, value) {
		value = strings.TrimSpace(value)
		if len(value) >= minSubstring {
			r.learn(value)
		}
		return r.Mask(value)
	}
	quoted, _ := json.Marshal(value)
	_ = json.Unmarshal(r.maskOnce(quoted), &value)
	return value
}

// JSON masks the string values of compact JSON, after learning those that are named like credentials.
func (r *Redactor) JSON(raw []byte) json.RawMessage {
	r.mu.Lock()
	defer r.mu.Unlock()
	if masked, seen := r.documents[string(raw)]; seen {
		return masked
	}
	r.learnNamedValues(raw)
	masked := slices.Clip(stringOrKey.ReplaceAllFunc(raw, func(quoted []byte) []byte {
		isKey := quoted[len(quoted)-1] == ':'
		if isKey {
			return quoted
		}
		return r.maskOnce(quoted)
	}))
	r.documents[string(raw)] = masked
	return masked
}

// learnNamedValues learns the values in compact JSON that are named like credentials.
func (r *Redactor) learnNamedValues(raw []byte) {
	lower := bytes.ToLower(raw)
	if !slices.ContainsFunc(stems, func(stem string) bool { return bytes.Contains(lower, []byte(stem)) }) {
		return
	}
	for _, match := range namedValue.FindAllSubmatch(raw, -1) {
		var value string
		err := json.Unmarshal(match[1], &value)
		if err == nil && !isVariableReference(value) {
			r.learn(value)
		}
	}
}

// maskOnce masks a JSON string in the same way as the first time that it was seen.
func (r *Redactor) maskOnce(quoted []byte) []byte {
	masked, seen := r.written[string(quoted)]
	if !seen {
		masked = r.maskQuoted(quoted)
		r.written[string(quoted)] = masked
	}
	return []byte(masked)
}

// Mask returns what stands for a value.
func (r *Redactor) Mask(value string) string {
	mac := hmac.New(sha256.New, r.key)
	mac.Write([]byte(value))
	return fmt.Sprintf(r.format, mac.Sum(nil)[:4])
}

func (r *Redactor) maskQuoted(quoted []byte) string {
	var value string
	_ = json.Unmarshal(quoted, &value)
	r.learnAssignments(value)
	masked, _ := json.Marshal(cmp.Or(r.masks[value], r.replace(value)))
	return string(masked)
}

func (r *Redactor) learnAssignments(text string) {
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		if value := strings.Join(match[1:], ""); len(value) >= minSubstring {
			r.learn(value)
		}
	}
}

// learn gives a value a mask, which also stands for the value's base64, URL, JSON and Go encodings.
func (r *Redactor) learn(value string) {
	_, known := r.masks[value]
	if known || isTrivial(value) {
		return
	}
	asJSON, _ := json.Marshal(value)
	asGo := strconv.Quote(value)
	mask := r.Mask(value)
	for _, form := range []string{
		value, base64.StdEncoding.EncodeToString([]byte(value)), url.QueryEscape(value),
		string(asJSON[1 : len(asJSON)-1]), asGo[1 : len(asGo)-1],
	} {
		r.masks[form] = mask
	}
	r.replacer = nil
}

func (r *Redactor) replace(text string) string {
	if r.replacer == nil {
		var pairs []string
		// The longest go first, so that a secret that begins with another is masked whole.
		for _, value := range slices.SortedFunc(maps.Keys(r.masks), func(a, b string) int { return len(b) - len(a) }) {
			if r.masksInside(value) {
				pairs = append(pairs, value, r.masks[value])
			}
		}
		r.replacer = strings.NewReplacer(pairs...)
	}
	return r.replacer.Replace(text)
}
