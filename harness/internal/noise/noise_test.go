package noise_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/noise"
)

const (
	uid0 = "00000000-aaaa-4aaa-8aaa-000000000000"
	uid1 = "11111111-bbbb-4bbb-8bbb-111111111111"
	uid2 = "22222222-bbbb-4ccc-8ccc-222222222222"
)

var filter = noise.NewFilter(time.Date(2030, 5, 6, 7, 8, 9, 0, time.UTC), []string{"node-0", "node-1"}, []string{"db", "my-shop"})

func TestNoiseInText(t *testing.T) {
	for _, c := range []struct {
		name, own, twin, second string
		isNoise                 bool
	}{
		{"a change", "a", "b", "b", false},
		{"UIDs that share a part", "--id=" + uid0, "--id=" + uid1, "--id=" + uid2, true},
		{"a change beside a UID", "--id=" + uid0 + " --tuning=a", "--id=" + uid1 + " --tuning=b", "--id=" + uid2 + " --tuning=b", false},
		{"a flag gone beside a UID", "--id=" + uid0 + " --old", "--id=" + uid1, "--id=" + uid2, false},
		{"a change in the same path", "/" + uid0 + "/a", "/" + uid1 + "/b", "/" + uid2 + "/b", false},
		{"a change between hashes", "aaa-v1-ddd", "bbb-v2-eee", "ccc-v2-fff", false},
		{"a directory gone after a hash", "/data/aaa/old", "/data/bbb", "/data/ccc", false},
		{"addresses that share a part", "10.0.1.5:80", "10.0.2.6:80", "10.0.2.7:80", true},
		{"a new port", "10.0.1.5:80", "10.0.2.6:81", "10.0.2.7:81", false},
		{"twins on one node", "on node-0", "on node-1", "on node-1", true},
		{"twins of one minute", "2029-01-01T00:00:00Z", "2030-05-06T07:08:00Z", "2030-05-06T07:08:00Z", true},
		{"Unix time", "1700000000000", "1904281689000", "1904281689000", true},
		{"a build date", "2029-01-01", "2029-06-01", "2029-06-01", false},
		{"a size", "1000000000", "2000000000", "2000000000", false},
		{"the time of day", "Mon 07:07:59", "Mon 07:08:09", "Mon 07:08:11", true},
		{"generated secrets", "u:[masked 00000000]@h", "u:[masked 11111111]@h", "u:[masked 22222222]@h", true},
		{"a changed secret", "db [masked 00000000]", "db [masked 11111111]", "db [masked 11111111]", false},
		{"a namespace that is a secret", "1/[masked 00000000]", "2/my-shop", "3/my-shop", true},
		{"a secret that was learnt later", "db user=first.last", "db user=[masked 00000000]", "db user=[masked 00000000]", true},
		{"a value that became a secret", "x", "[masked 00000000]", "[masked 00000000]", false},
		{"a name with other punctuation", "/my_shop/myshop/MY-SHOP", "/my-shop/my-shop/MY_SHOP", "/my-shop/my-shop/MY_SHOP", true},
		{"a change beside such a name", "my_shop/a", "my-shop/b", "my-shop/b", false},
		{"irregular noise around no change", "a!b --tuning=a x", "c;d!e --tuning=a y", "f --tuning=a z", true},
		{"irregular noise around a change", "a!b --tuning=a x", "c;d!e --tuning=b y", "f --tuning=b z", false},
		{"a name that was cut short", "pre-my-sh", "pre-twin1", "pre-twin2", true},
	} {
		NewWithT(t).Expect(filter.Matches(c.own, c.twin, c.second)).To(Equal(c.isNoise), c.name)
	}
}

func TestRandomTextIsNoiseWhateverItsPunctuation(t *testing.T) {
	g := NewWithT(t)
	for size, encoding := range map[int]*base64.Encoding{16: base64.StdEncoding, 18: base64.StdEncoding, 24: base64.URLEncoding} {
		source := rand.NewChaCha8([32]byte{})
		random := func() string {
			bytes := make([]byte, size)
			_, _ = source.Read(bytes)
			return "--salt=" + encoding.EncodeToString(bytes)
		}
		for range 200 {
			own, twin, second := random(), random(), random()
			g.Expect(filter.Matches(own+" a", twin+" a", second+" a")).To(BeTrue(), "%s %s %s", own, twin, second)
			g.Expect(filter.Matches(own+" a", twin+" b", second+" b")).To(BeFalse(), "%s %s %s", own, twin, second)
		}
	}
}

func TestRemoveLeavesWhatIsReal(t *testing.T) {
	for _, c := range []struct{ name, own, twin, second, want string }{
		{"numbers", `{"a":1,"b":1}`, `{"a":2,"b":2}`, `{"a":3,"b":2}`, `{"a":1,"b":2}`},
		{"keys", `{"k-aa":"x"}`, `{"k-bb":"y"}`, `{"k-cc":"y"}`, `{"k-aa":"y"}`},
		{"a new key with noise in it", `{}`, `{"k-bb":"y"}`, `{"k-cc":"y"}`, `{"k-bb":"y"}`},
		{"a new key with noise in its value", `{}`, `{"k":"bb"}`, `{"k":"cc"}`, `{"k":"bb"}`},
		{"a key that is gone", `{"k":"aa"}`, `{}`, `{}`, `{}`},
		{"a key of one twin", `{}`, `{"k":"bb"}`, `{}`, `{}`},
		{"names of items", `[{"name":"v-aa","size":1}]`, `[{"name":"v-bb","size":2}]`, `[{"name":"v-cc","size":2}]`, `[{"name":"v-aa","size":2}]`},
		{"a new argument", `["--id","aa"]`, `["--new","--id","bb"]`, `["--new","--id","cc"]`, `["--new","--id","aa"]`},
		{"a new order", `["a","b"]`, `["b","a"]`, `["b","a"]`, `["b","a"]`},
		{"sorted by another name", `["a","db-conf","logs"]`, `["a","logs","db-conf"]`, `["a","logs","db-conf"]`, `["a","db-conf","logs"]`},
		{"a new order beside a name", `["a","db-conf","logs"]`, `["logs","a","db-conf"]`, `["logs","a","db-conf"]`, `["logs","a","db-conf"]`},
		{"a random order", `["a","b","c"]`, `["b","a","c"]`, `["c","b","a"]`, `["a","b","c"]`},
	} {
		clean := filter.Remove(json.RawMessage(c.own), json.RawMessage(c.twin), json.RawMessage(c.second))
		NewWithT(t).Expect(string(clean)).To(Equal(c.want), c.name)
	}
}

func TestRenameTakesOnePassAndWholeNumbers(t *testing.T) {
	rename := noise.Rename(map[string]string{"twin": "pod-1", "pod-1": "pod-2", "30001": "30500"})
	NewWithT(t).Expect(string(rename([]byte("xtwin pod-1 pod-10 :30001 130001")))).To(Equal("xpod-1 pod-2 pod-10 :30500 130001"))
}

func TestDigestsKeepTheDifferencesOfAFile(t *testing.T) {
	digests := func(text string) string {
		return noise.Digests(text, func(word string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(word))) })
	}
	for _, c := range []struct {
		name, own, twin, second string
		isNoise                 bool
	}{
		{"a namespace", "peer db.my-shop.svc;", "peer db.twin1xn.svc;", "peer db.twin2xn.svc;", true},
		{"another host in it", "peer db.my-shop.svc;", "peer all.twin1xn.svc;", "peer all.twin2xn.svc;", false},
		{"a comment that is now in force", "# ssl on; id a", "ssl on; id b", "ssl on; id c", false},
		{"addresses that share a part", "bind 10.0.1.5", "bind 10.0.2.6", "bind 10.0.2.7", true},
		{"times of one minute", "# 2029-01-01 00:00:00", "# 2030-05-06 07:08:09", "# 2030-05-06 07:08:11", true},
	} {
		NewWithT(t).Expect(filter.Matches(digests(c.own), digests(c.twin), digests(c.second))).To(Equal(c.isNoise), c.name)
	}
}
