package redact

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/freetext"
)

// A vault holds the secrets that have been learnt, and makes their masks. It has no lock of its own.
type vault struct {
	key []byte
	// format makes a mask of a digest.
	format string
	// secrets has the mask for each encoding of each secret.
	secrets finder
}

// Mask returns what stands for a value.
func (v *vault) Mask(value string) string { return fmt.Sprintf(v.format, v.Digest(value)) }

// Digest returns the keyed digest in a value's mask.
func (v *vault) Digest(value string) string {
	mac := hmac.New(sha256.New, v.key)
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:4])
}

// label returns a mask that is valid as the value of a label, so that selectors still match.
func (v *vault) label(value string) string { return "masked-" + v.Digest(value) }

func (v *vault) learnAssignments(text string) {
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		if value := strings.Join(match[1:], ""); len(value) >= minSubstring {
			v.learn(value)
		}
	}
}

// learn has a value masked everywhere.
func (v *vault) learn(value string) {
	if _, known := v.secrets.whole(value, everywhere); !known && !isTrivial(value) {
		v.add(value, mask{v.Mask(value), everywhere})
	}
}

// add gives a mask to a value, and one to each of its base64, URL, JSON and Go encodings. Each has its own, so that a change of encoding shows.
func (v *vault) add(value string, m mask) {
	v.secrets.add(value, m)
	asJSON, _ := json.Marshal(value)
	asGo := strconv.Quote(value)
	for _, form := range []string{
		base64.StdEncoding.EncodeToString([]byte(value)), url.QueryEscape(value), string(asJSON[1 : len(asJSON)-1]), asGo[1 : len(asGo)-1],
	} {
		if form != value {
			v.secrets.add(form, mask{v.Mask(form), m.reach})
		}
	}
}

// learnNamedValues learns the values in compact JSON that are named like credentials.
func (v *vault) learnNamedValues(raw []byte) {
	lower := bytes.ToLower(raw)
	if !slices.ContainsFunc(stems, func(stem string) bool { return bytes.Contains(lower, []byte(stem)) }) {
		return
	}
	for _, match := range namedValue.FindAllSubmatch(raw, -1) {
		var value string
		err := json.Unmarshal(match[1], &value)
		if err == nil && !isVariableReference(value) {
			v.learn(value)
		}
	}
}

// maskAssigned masks each credential where it is given, even one too short to be learnt. A short number is taken for a setting.
func (v *vault) maskAssigned(text string) string {
	return assignment.ReplaceAllStringFunc(text, func(match string) string {
		value := strings.Join(assignment.FindStringSubmatch(match)[1:], "")
		start := strings.LastIndex(match, value)
		isShortNumber := len(value) < minSubstring && strings.Trim(value, "0123456789") == ""
		if start < 0 || isShortNumber {
			return match
		}
		return match[:start] + v.Mask(value) + match[start+len(value):]
	})
}

// replacer returns one to which nothing is safe that holds a secret of at least some reach.
func (v *vault) replacer(least reach) freetext.Replacer {
	return freetext.Replacer{
		Mask: v.Mask,
		IsSecret: func(text string) bool {
			_, isSecret := v.secrets.whole(text, everywhere)
			return isSecret && len(text) >= minSubstring
		},
		HasSecret: func(word string) bool { return len(v.secrets.pieces(word, least)) > 1 },
	}
}
