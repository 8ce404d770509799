package invariant

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTagsInOrder(t *testing.T) {
	for older, newer := range map[string]string{
		"3.3.9": "3.3.10", "3.9.0": "3.10.0", "v3.3.0": "3.4.0", "3.3.02": "V3.3.3", "3.3.8": "3.3.8.1",
		"3.3-latest": "3.4-latest", "3.3": "3.4.0", "3.4.9": "3.5-latest", "3": "4-latest", "16-alpine": "17.2",
		"3.4.0-rc01": "3.4.0", "3.5.0-RC2": "3.5.0-rc10", "3.6.0-beta.3": "3.6.0rc1", "3.3.22": "3.4.0-rc01",
		"3.3.5-a1b2c3d": "3.3.6_hotfix", "3.3.6+build.7": "starrocks-3.3.7", "branch-3.3-a1b2c3": "release-3.4",
		"ubuntu-22.04-3.3.1": "3.3.2-ubuntu20.04", "2024.01.15": "2024.2.1",
	} {
		g := NewWithT(t)
		up, upKnown := isNewer(newer, older)
		down, downKnown := isNewer(older, newer)
		g.Expect([]bool{up, upKnown, down, downKnown}).To(Equal([]bool{true, true, false, true}), "%s before %s", older, newer)
	}
}

func TestTagsOfOneRelease(t *testing.T) {
	for a, b := range map[string]string{
		"latest": "", "starrocks-3.3-latest": "3.3-latest", "3.3-latest": "3.3", "v3.3.9": "3.3.9", "3.3.9-a1b2c3": "3.3.9-d4e5f6", "3.3.9-centos7": "3.3.9.0", "3.3.9-rcfix": "3.3.9",
	} {
		up, upKnown := isNewer(a, b)
		down, downKnown := isNewer(b, a)
		NewWithT(t).Expect([]bool{up, upKnown, down, downKnown}).To(Equal([]bool{false, true, false, true}), "%s and %s", a, b)
	}
}

func TestTagsInNoOrder(t *testing.T) {
	for a, b := range map[string]string{
		"latest": "3.3.0", "3.3-latest": "3.3.5", "1234567": "2345678", "a1b2c3d": "3.3.0", "sha256:12": "sha256:34",
		"3.3-20240101": "3.3-20240301", "2024.01.15": "3.3.0", "ubuntu-22.04": "3.3.0", "3": "3.4.1",
	} {
		_, upKnown := isNewer(a, b)
		_, downKnown := isNewer(b, a)
		NewWithT(t).Expect([]bool{upKnown, downKnown}).To(HaveEach(false), "%s and %s", a, b)
	}
}

func TestTheFirstReleaseOfALineIsNoNewerThanThatLine(t *testing.T) {
	newer, known := isNewer("3.3.0", "3.3-latest")
	NewWithT(t).Expect([]bool{newer, known}).To(Equal([]bool{false, true}))
}
