package freetext

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rolldrill/rolldrill/harness/internal/harmless"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// kubernetesSettings are the variables and annotations whose values Kubernetes, Helm and rolldrill read.
var kubernetesSettings = []string{
	"TZ", "LANG", "rolldrill/*", "helm.sh/*", "meta.helm.sh/*", "volume.kubernetes.io/*", "volume.beta.kubernetes.io/*",
	"container.apparmor.security.beta.kubernetes.io/*", "seccomp.security.alpha.kubernetes.io/*", "kubectl.kubernetes.io/default-container",
}

var (
	spaced = regexp.MustCompile(`\S+`)
	// enclosed has groups for the punctuation before a word, for the word, and for the punctuation after it.
	enclosed = regexp.MustCompile(`(?s)^(["']*)(.*?)(["',;\\]*)$`)
	bareFlag = regexp.MustCompile(`^(?:--[a-z][a-z\d._-]*|-[a-zA-Z]{1,2}|-XX:[+-]\w+)$`)
	// prefix matches the start of a word that says what the rest is. One of its groups is the name of a flag.
	prefix = regexp.MustCompile(`^(?:(?:--|-D|-XX:)([A-Za-z][\w.-]*)=|-([a-z][a-z\d.-]*)=|-X(?:m[nsx]|ss)|(?:jdbc:)?[a-z][a-z\d+]*://|[/&*!])`)
	// variable matches a reference to one, in a container's spec or in a shell.
	variable = regexp.MustCompile(`\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)`)
	// host matches a name in DNS, with a port or without.
	host = regexp.MustCompile(`^([a-z\d.-]+)(?::\d{1,5})?/?$`)
	// login matches a user with a password, but no URL, no port and no call of a function.
	login     = regexp.MustCompile(`^[\w.-]+:[^/\d][^(]*$`)
	plainPath = regexp.MustCompile(`^(?:/[a-z\d_.-]+)+/?$`)
)

// A Filter knows what is safe in one set of objects. It is not safe for concurrent use.
type Filter struct {
	// listed are patterns for the names of safe settings, and trusted the names of those that the user has asked for.
	listed, trusted []string
	// known are the words that the objects show anyway.
	known sets.Set[string]
	// replaced has the words that have been replaced in the user's own text, and their parts.
	replaced sets.Set[string]
}

// NewFilter returns one to which the values of some settings are safe. In their names, * stands for any text.
// A listed setting still loses what is known to be a secret. A trusted one that is named in full stays as it is, unless it is a file.
func NewFilter(listed, trusted []string) *Filter {
	return &Filter{listed: slices.Concat(kubernetesSettings, listed, trusted), trusted: trusted, known: sets.New[string](), replaced: sets.New[string]()}
}

// Allow makes some words safe, such as the values of a CRD's enums.
func (f *Filter) Allow(words ...string) { f.known.Insert(words...) }

// AllowText makes each word of a text safe.
func (f *Filter) AllowText(t Text) { f.allowValues(t, func(value) bool { return true }) }

// AllowIdentifiers makes safe what an object shows in any case: its identifiers, its labels, the names of its files,
// and the values of its listed settings. Call it for every object before any is filtered.
func (f *Filter) AllowIdentifiers(root *yaml.Node) {
	Walk(root, func(t Text) {
		switch {
		case t.Class == Identifier, t.Class == Label && !t.IsSecretLabel():
			f.allowName(t.Node.Value)
		case t.Class == Free && !t.IsSecretData:
			f.allowValues(t, func(v value) bool { return f.lists(t.Name) || f.lists(v.name) })
		}
	})
	for _, section := range []string{"data", "stringData", "binaryData"} {
		if files := input.Child(root, section); files != nil && files.Kind == yaml.MappingNode {
			for pair := range slices.Chunk(files.Content, 2) {
				f.allowName(pair[0].Value)
			}
		}
	}
}

// allowName makes a name safe, and its parts. An operator may have made it of several values.
func (f *Filter) allowName(name string) {
	if !f.known.Has(name) {
		f.known.Insert(name).Insert(alphanumeric.FindAllString(name, -1)...)
	}
}

// Knows reports whether the objects show a word anyway.
func (f *Filter) Knows(word string) bool { return f.known.Has(word) }

func (f *Filter) allowValues(t Text, wanted func(value) bool) {
	rewrite(t.value(), func(v value) string {
		if wanted(v) {
			for _, word := range strings.Fields(v.text) {
				f.known.Insert(enclosed.FindStringSubmatch(word)[2])
			}
		}
		return v.text
	})
}

func (f *Filter) lists(name string) bool {
	return slices.ContainsFunc(f.listed, func(pattern string) bool { return harmless.MatchesPattern(pattern, name) })
}

func (t Text) value() value { return value{name: t.Name, text: t.Node.Value, form: t.form} }

// IsSecretLabel reports whether a label is named like a credential, or has one's mix of upper and lower case.
func (t Text) IsSecretLabel() bool {
	text := t.Node.Value
	if t.Class != Label || isTrivial(text) || Placeholder.MatchString(text) {
		return false
	}
	return (isMixedCase(text) && len(Generated(text)) > 0) || sensitiveName.MatchString(t.Name)
}

// IsDigest reports whether a text is named like a digest of other text.
func (t Text) IsDigest() bool { return t.Class == Free && digestName.MatchString(t.Name) }

// A Replacer says how to replace what is not safe.
type Replacer struct {
	// Mask returns what stands for a word.
	Mask func(word string) string
	// IsSecret reports whether a whole value is known to be a secret, and HasSecret whether a word has one in it.
	IsSecret, HasSecret func(text string) bool
	// ByOperator says that an operator wrote the text. Its plain words are then safe too, but for those of the user's.
	// So all the user's text must be replaced once before any of an operator's.
	ByOperator bool
	// Replaced, if not nil, is told of each setting and argument that was changed.
	Replaced func(before, after string)
	// Kept, if not nil, is told of each word that stays, unless it tells nothing.
	Kept func(name, word string)
}

// Replace returns a text with a mask for each word that is not safe.
func (f *Filter) Replace(t Text, r Replacer) string {
	whole := t.Node.Value
	if r.IsSecret(whole) && !f.trusts(t.Name) {
		return r.Mask(whole)
	}
	kept, report := map[string][]string{}, r.Kept
	r.Kept = func(name, word string) { kept[name] = append(kept[name], word) }
	replaced := rewrite(t.value(), func(v value) string {
		v.inSetting = t.form == setting
		after := f.replaceValue(v, t.Name, r)
		if after != v.text && v.form != prose && r.Replaced != nil {
			r.Replaced(v.text, after)
		}
		return after
	})
	if report == nil {
		return replaced
	}
	for name, words := range kept {
		// What stood in the place of a name may itself have been replaced.
		if !strings.Contains(replaced, name) {
			name = t.Name
		}
		for _, word := range words {
			report(name, word)
		}
	}
	return replaced
}

func (f *Filter) trusts(name string) bool {
	return slices.Contains(f.trusted, name) && !fileName.MatchString(name)
}

// replaceValue replaces the words of one value, in a text that has the given name.
func (f *Filter) replaceValue(v value, textName string, r Replacer) string {
	if f.trusts(v.name) && v.form != prose {
		r.keep(v.name, v.text)
		return v.text
	}
	if r.IsSecret(v.text) {
		return r.Mask(v.text)
	}
	isListed := f.lists(textName) || f.lists(v.name)
	return spaced.ReplaceAllStringFunc(v.text, func(word string) string {
		parts := enclosed.FindStringSubmatch(word)
		w := v
		w.text = parts[2]
		return parts[1] + f.replaceWord(w, isListed, r) + parts[3]
	})
}

func (f *Filter) replaceWord(word value, isListed bool, r Replacer) string {
	stays := func(w value) bool {
		// To list a file or a pattern is not to vouch for a password that falls under it.
		isVouchedFor := slices.Contains(f.listed, w.name) || ((isListed || f.lists(w.name)) && !isSuspect(w.name))
		return (isVouchedFor || f.isSafe(w) || (r.ByOperator && f.isOperatorsOwn(w))) && !r.HasSecret(w.text)
	}
	start, flag := "", ""
	if match := prefix.FindStringSubmatch(word.text); match != nil && isName(match[0]) {
		start, flag = match[0], match[1]+match[2]
	}
	// What a flag is given goes by the flag's name.
	rest := word
	rest.name, rest.text = cmp.Or(flag, word.name), word.text[len(start):]
	if (flag == "" && stays(word)) || (start != "" && stays(rest)) {
		r.keep(word.name, word.text)
		return word.text
	}
	// A comment in a file has many common words, and is copied only into settings.
	if !r.ByOperator && (word.form != prose || !word.inSetting) {
		f.replaced.Insert(word.text).Insert(alphanumeric.FindAllString(rest.text, -1)...)
	}
	return start + r.Mask(rest.text)
}

func (r Replacer) keep(name, text string) {
	if !tellsNothing(text) && !bareFlag.MatchString(text) && !Placeholder.MatchString(text) {
		r.Kept(name, text)
	}
}

// isSafe reports whether a word is safe whoever wrote it.
func (f *Filter) isSafe(word value) bool {
	text := word.text
	isSensitive := sensitiveName.MatchString(word.name)
	switch {
	case text == "" || Placeholder.FindString(text) == text:
		return true
	case isNumber(text):
		return len(text) < minPIN || !isSuspect(word.name) || measureName.MatchString(word.name)
	case isTrivial(text):
		return !isSensitive || word.form == prose || IsSwitch(text) || !alphanumeric.MatchString(text)
	case bareFlag.MatchString(text):
		return !isSensitive && isName(text)
	case isSensitive && !referenceName.MatchString(word.name):
		return variable.MatchString(text) && f.isMadeOfNames(text)
	}
	return f.known.Has(text) || f.isMadeOfNames(text)
}

// isMadeOfNames reports whether a word has only references to known variables, or is a host's name made of known names.
func (f *Filter) isMadeOfNames(word string) bool {
	const known = "0"
	word = replaceMatches(variable, word, func(match []string) string {
		if f.known.Has(match[1] + match[2] + match[3]) {
			return known
		}
		return match[0]
	})
	name := host.FindStringSubmatch(word)
	return name != nil && !slices.ContainsFunc(strings.Split(name[1], "."), func(part string) bool {
		return !tellsNothing(part) && !f.known.Has(part)
	})
}

// isOperatorsOwn reports whether a word in an object that an operator made is plainly the operator's: nothing in it
// looks generated or comes from the user. A setting may have been edited by hand, so of its values only a path counts.
func (f *Filter) isOperatorsOwn(word value) bool {
	isUsers := func(part string) bool { return f.replaced.Has(part) && !f.known.Has(part) && !tellsNothing(part) }
	if isSuspect(word.name) || len(Generated(word.text)) > 0 || isUsers(word.text) || slices.ContainsFunc(alphanumeric.FindAllString(word.text, -1), isUsers) {
		return false
	}
	return plainPath.MatchString(word.text) || (word.form != setting && !word.inSetting && !login.MatchString(word.text))
}
