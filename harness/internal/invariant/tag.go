package invariant

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// imageTag returns the tag, or the digest of an image that has none.
func imageTag(image string) string {
	// A registry's port has a colon too.
	lastPart := image[strings.LastIndex(image, "/")+1:]
	name, digest, _ := strings.Cut(lastPart, "@")
	_, tag, hasTag := strings.Cut(name, ":")
	if hasTag {
		return tag
	}
	return digest
}

// A tagVersion is what a tag says of the release in an image.
type tagVersion struct {
	// numbers is nil if it says nothing. With fewer than three, as in 3.3-latest, the tag stands for any release of that line.
	numbers []uint64
	// suffix is what follows the numbers, in lower case.
	suffix string
}

var (
	// versionForms are tried in turn. The last is a lone number, which is too short to be a date or a commit.
	versionForms = []*regexp.Regexp{
		regexp.MustCompile(`^v?(\d{1,9}(?:\.\d{1,18})+)(\D.*)?$`),
		regexp.MustCompile(`[-_]v?(\d{1,9}(?:\.\d{1,18}){2,})(\D.*)?$`),
		regexp.MustCompile(`^(?:branch|release)[-_]v?(\d{1,9}\.\d{1,9})(\D.*)?$`),
		regexp.MustCompile(`[-_]v?(\d{1,9}\.\d{1,9})(-latest)$`),
		regexp.MustCompile(`^v?(\d{1,3})([-_].*)?$`),
	}
	// preRelease finds the stage and the number of a release that comes before the final one.
	preRelease = regexp.MustCompile(`^[-_.]?(alpha|beta|rc)[-_.]?(\d{0,9})(?:$|[-_.+])`)
	stages     = []string{"alpha", "beta", "rc", ""}
)

func parseTag(tag string) tagVersion {
	for _, form := range versionForms {
		match := form.FindStringSubmatch(strings.ToLower(tag))
		if match == nil {
			continue
		}
		v := tagVersion{suffix: match[2]}
		for text := range strings.SplitSeq(match[1], ".") {
			// The forms admit only numbers that fit.
			number, _ := strconv.ParseUint(text, 10, 64)
			v.numbers = append(v.numbers, number)
		}
		return v
	}
	return tagVersion{}
}

func (v tagVersion) floats() bool { return len(v.numbers) < 3 }

// isDate reports whether the numbers begin with a year.
func (v tagVersion) isDate() bool { return v.numbers[0] >= 2000 }

// release returns the first three numbers, or nil if there are fewer. It leaves out the suffix, which would exempt the version from every constraint.
func (v tagVersion) release() *semver.Version {
	if v.floats() {
		return nil
	}
	return semver.New(v.numbers[0], v.numbers[1], v.numbers[2], "", "")
}

// line returns the first release of the minor version, or nil if the tag does not tell that.
func (v tagVersion) line() *semver.Version {
	if len(v.numbers) < 2 {
		return nil
	}
	return semver.New(v.numbers[0], v.numbers[1], 0, "", "")
}

// maturity orders the builds of one release. Any suffix but that of a pre-release is taken for a flavour of the final one.
func (v tagVersion) maturity() []int {
	match := preRelease.FindStringSubmatch(v.suffix)
	if match == nil {
		match = []string{"", "", ""}
	}
	number, _ := strconv.Atoi(match[2])
	return []int{slices.Index(stages, match[1]), number}
}

// isNewer reports whether one tag stands for a later release than another. known is false if the tags do not tell.
// Equal tags are taken for the same release, even if they float.
func isNewer(tag, other string) (newer, known bool) {
	a, b := parseTag(tag), parseTag(other)
	switch {
	case tagName(tag) == tagName(other):
		return false, true
	case a.numbers == nil, b.numbers == nil, a.isDate() != b.isDate():
		return false, false
	}
	shared := min(len(a.numbers), len(b.numbers))
	if order := slices.Compare(a.numbers[:shared], b.numbers[:shared]); order != 0 {
		return order > 0, true
	}
	isAboveZero := func(number uint64) bool { return number > 0 }
	aGoesOn := slices.ContainsFunc(a.numbers[shared:], isAboveZero)
	bGoesOn := slices.ContainsFunc(b.numbers[shared:], isAboveZero)
	switch {
	case a.floats():
		sameLine := len(a.numbers) == len(b.numbers)
		return false, sameLine && strings.TrimSuffix(a.suffix, "-latest") == strings.TrimSuffix(b.suffix, "-latest")
	case b.floats():
		// No release of a line is older than its first.
		return false, !aGoesOn
	case aGoesOn || bGoesOn:
		return aGoesOn, true
	}
	return slices.Compare(a.maturity(), b.maturity()) > 0, true
}

// tagName returns a tag as people say it.
func tagName(tag string) string { return cmp.Or(tag, "latest") }
