package invariant

import (
	"cmp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
)

// hop is a restart's change of the product's image tag.
type hop struct {
	before, after string
	// from and to are the tags as versions. Each is nil for a tag that is no version of three numbers.
	from, to *semver.Version
}

func hopOf(t *timeline.Timeline, r *timeline.Restart) hop {
	oldImage, newImage := t.Images(r)
	before, after := imageTag(oldImage), imageTag(newImage)
	return hop{before: before, after: after, from: releaseVersion(before), to: releaseVersion(after)}
}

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

// releaseVersion parses a tag, or returns nil. It ignores a suffix, which would exempt the version from every constraint.
func releaseVersion(tag string) *semver.Version {
	number, _, _ := strings.Cut(strings.TrimPrefix(tag, "v"), "-")
	version, err := semver.StrictNewVersion(number)
	if err != nil {
		return nil
	}
	return version
}

func (h hop) changed() bool     { return h.before != h.after }
func (h hop) hasVersions() bool { return h.from != nil && h.to != nil }

// minors is the least number of minor releases that the hop crosses. It is negative for a downgrade.
func (h hop) minors() int {
	if h.to.LessThan(h.from) {
		return -minorsBetween(h.to, h.from)
	}
	return minorsBetween(h.from, h.to)
}

// minorsBetween counts each new major release as one, since it cannot know how many minors the old one had.
func minorsBetween(older, newer *semver.Version) int {
	majors := newer.Major() - older.Major()
	if majors > 0 {
		return int(majors + newer.Minor())
	}
	return int(newer.Minor() - older.Minor())
}

// coveredBy reports whether both versions meet a rule's constraints.
func (h hop) coveredBy(rule profile.Hop) (bool, error) {
	from, err := semver.NewConstraint(cmp.Or(rule.From, "*"))
	if err != nil {
		return false, err
	}
	to, err := semver.NewConstraint(cmp.Or(rule.To, "*"))
	if err != nil {
		return false, err
	}
	return from.Check(h.from) && to.Check(h.to), nil
}
