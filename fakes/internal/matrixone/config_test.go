package matrixone

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestGoldenConfigs(t *testing.T) {
	kinds := map[string]string{"log": logSet, "dn": dnSet, "cn": cnSet, "proxy": proxySet}
	cases, _ := filepath.Glob("testdata/golden/*/case.json")
	NewWithT(t).Expect(cases).To(HaveLen(10))
	for _, file := range cases {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			g := NewWithT(t)
			read := func(name string) string {
				text, err := os.ReadFile(filepath.Join(filepath.Dir(file), name))
				g.Expect(err).NotTo(HaveOccurred())
				return string(text)
			}
			var c struct {
				Input struct {
					Component, Namespace, Name string
					SharedStorage              sharedStorage
					SharedStorageCache         storageCache
				}
				Before, After      struct{ ConfigSuffix string }
				ChangedByComponent map[string]bool
			}
			g.Expect(json.Unmarshal([]byte(read("case.json")), &c)).To(Succeed())
			render := func(component string, deep bool) string {
				text, err := merger{deep: deep}.render(inputs{
					kind: kinds[component], user: read("user.toml"), role: "TP", namespace: c.Input.Namespace, log: c.Input.Name,
					storage: c.Input.SharedStorage, cache: c.Input.SharedStorageCache,
				})
				g.Expect(err).NotTo(HaveOccurred())
				return text
			}
			before, after := render(c.Input.Component, false), render(c.Input.Component, true)
			g.Expect(before).To(Equal(read("before.toml")))
			g.Expect(after).To(Equal(read("after.toml")))
			g.Expect([]string{digest(before), digest(after)}).To(Equal([]string{c.Before.ConfigSuffix, c.After.ConfigSuffix}))
			for component, changed := range c.ChangedByComponent {
				g.Expect(render(component, false) != render(component, true)).To(Equal(changed), component)
			}
		})
	}
}
