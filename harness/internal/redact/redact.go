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
	// A value shorter than this is masked only where it is the whole string: "1" is in everything.
	minSubstring = 4
	// A line of a longer value is a secret of its own from this length on.
	minLine = 12

	credential = `(?:passw(?:or)?d|passphrase|pwd|token|(?:access|secret|private|api|shared|account)[_.-]?key|(?:client|key)[_.-]?secret)`
	// suffix may follow the word in a variable's name, as in PASSWORD_ROOT, but not one that tells where the value is.
	suffix     = `(?:_(?:root|admin|user|db|value|id|hash|\d+))?`
	jsonString = `"(?:[^"\\]|\\.)*"`
)

var (
	// A JSON string, and the colon that follows it if it is a key.
	token = regexp.MustCompile(jsonString + `:?`)
	// Whatever namedValue matches holds one of these, which are far quicker to look for.
	stems = []string{"pass", "pwd", "token", "key\"", "key_", "secret", "credential"}
	// A field named like a credential, or an env entry that is.
	namedValue = regexp.MustCompile(`(?i)(?:` + credential + `":|(?:` + credential + suffix + `|secret|_pass|credentials?)","value":)(` + jsonString + `)`)
	// The forms of a credential within text. In each, one group is the value.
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
	// infix says whether a value is replaced inside longer text.
	infix    func(value string) bool
	masks    map[string]string
	replacer *strings.Replacer
	// written remembers how each string of an object was recorded. A secret that is learnt later
	// must not make an unchanged field look changed.
	written   map[string]string
	documents map[string]json.RawMessage
}

// New returns a Redactor that knows no secrets yet.
func New() *Redactor {
	return &Redactor{
		key: []byte(rand.Text()), format: "[masked %x]", masks: map[string]string{}, written: map[string]string{},
		documents: map[string]json.RawMessage{},
		infix:     func(value string) bool { return len(value) >= minSubstring },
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
			if line = strings.TrimSpace(line); len(line) >= minLine {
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
		if i := strings.LastIndex(match, value); i >= 0 && (len(value) >= minSubstring || strings.Trim(value, "0123456789") != "") {
			return match[:i] + r.Mask(value) + match[i+len(value):]
		}
		return match
	})
}

func isCredential(key, value string) bool {
	return secretName.MatchString(key) && value != "" && value != "true" && value != "false" && !strings.HasPrefix(value, "$(")
}

// Setting masks a value if its key is named like a credential, and otherwise the secrets in it.
func (r *Redactor) Setting(key, value string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isCredential(key, value) {
		if value = strings.TrimSpace(value); len(value) >= minSubstring {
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
	// Most changes to an object leave its spec as it was.
	if masked, seen := r.documents[string(raw)]; seen {
		return masked
	}
	if lower := bytes.ToLower(raw); slices.ContainsFunc(stems, func(stem string) bool { return bytes.Contains(lower, []byte(stem)) }) {
		for _, match := range namedValue.FindAllSubmatch(raw, -1) {
			var value string
			if json.Unmarshal(match[1], &value) == nil && !strings.HasPrefix(value, "$(") {
				r.learn(value)
			}
		}
	}
	masked := slices.Clip(token.ReplaceAllFunc(raw, func(quoted []byte) []byte {
		if quoted[len(quoted)-1] == ':' {
			return quoted
		}
		return r.maskOnce(quoted)
	}))
	r.documents[string(raw)] = masked
	return masked
}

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

func (r *Redactor) learn(value string) {
	if _, known := r.masks[value]; known || value == "" || value == "true" || value == "false" {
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
		// Longest first, so that a secret that begins with another is masked whole.
		for _, value := range slices.SortedFunc(maps.Keys(r.masks), func(a, b string) int { return len(b) - len(a) }) {
			if r.infix(value) {
				pairs = append(pairs, value, r.masks[value])
			}
		}
		r.replacer = strings.NewReplacer(pairs...)
	}
	return r.replacer.Replace(text)
}
