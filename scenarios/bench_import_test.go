//go:build real

package scenarios_test

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"text/template"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

// dumpSize is the size in bytes of the smaller fleet, as one YAML List.
const dumpSize = 10_700_000

// A dumpForm is a way in which a fleet is written to a file.
type dumpForm struct {
	name                string
	head, between, tail string
	// print turns an object's JSON into its text in the file.
	print func(object []byte) ([]byte, error)
}

var (
	yamlList = dumpForm{
		name: "list", head: "apiVersion: v1\nitems:\n", tail: "kind: List\nmetadata:\n  resourceVersion: \"\"\n",
		print: func(object []byte) ([]byte, error) { return yaml.JSONToYAML(fmt.Appendf(nil, "[%s]", object)) },
	}
	yamlStream = dumpForm{name: "stream", between: "---\n", print: yaml.JSONToYAML}
	jsonList   = dumpForm{
		name: "json", head: "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n", between: ",\n", tail: "\n    ],\n    \"kind\": \"List\"\n}\n",
		print: func(object []byte) ([]byte, error) {
			const margin = "        "
			text, err := json.MarshalIndent(json.RawMessage(object), margin, "    ")
			return append([]byte(margin), text...), err
		},
	}
)

// BenchmarkImport runs rolldrill import on a fleet whose YAML List has 10.7 MB, and on ten times as many tenants.
// If ROLLDRILL_BENCH_OUT names a folder, the dumps stay there.
func BenchmarkImport(b *testing.B) {
	program := buildCommand(b)
	dir := cmp.Or(os.Getenv("ROLLDRILL_BENCH_OUT"), b.TempDir())
	tenantSize := len(yamlList.tenantText(b))
	smallFleet := (dumpSize + tenantSize - 1) / tenantSize
	for _, form := range []dumpForm{yamlList, yamlStream, jsonList} {
		for _, scale := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dx", form.name, scale), func(b *testing.B) {
				file := filepath.Join(dir, fmt.Sprintf("%s-%dx.dump", form.name, scale))
				tenants := scale * smallFleet
				size := form.write(b, file, tenants)
				f := figures{}
				for b.Loop() {
					out := b.TempDir()
					// Linux starts a child's peak at that of its parent, so this process first lowers its own to what it holds now.
					debug.FreeOSMemory()
					NewWithT(b).Expect(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)).To(Succeed())
					command := exec.CommandContext(b.Context(), program, "import", "-f", file, "--out", out)
					f.add("s", measure(b, command, 0).seconds)
					f.add("peak-MB", float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
					f.add("dump-MB", float64(size)/1e6)
					checkImported(b, out, tenants)
				}
				f.report(b)
			})
		}
	}
}

// tenantText returns the objects of one tenant in this form, with the template's placeholders still in them.
func (f dumpForm) tenantText(b *testing.B) string {
	g := NewWithT(b)
	type component struct{ Name, Title string }
	var text bytes.Buffer
	tenant := template.Must(template.ParseFiles("testdata/tenant.yaml.tmpl"))
	g.Expect(tenant.Execute(&text, []component{{"fe", "Fe"}, {"be", "Be"}, {"cn", "Cn"}})).To(Succeed())
	var objects []json.RawMessage
	g.Expect(yaml.Unmarshal(text.Bytes(), &objects)).To(Succeed())
	var printed []string
	for _, object := range objects {
		text, err := f.print(object)
		g.Expect(err).NotTo(HaveOccurred())
		printed = append(printed, string(text))
	}
	return strings.Join(printed, f.between)
}

// write writes a fleet in which each tenant has secrets of its own, and returns the size of the file.
func (f dumpForm) write(b *testing.B, name string, tenants int) (size int) {
	g := NewWithT(b)
	file, err := os.Create(name)
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	out := bufio.NewWriter(file)
	add := func(text string) {
		fmt.Fprint(out, text)
		size += len(text)
	}
	tenant := f.tenantText(b)
	add(f.head)
	for i := range tenants {
		if i > 0 {
			add(f.between)
		}
		number := fmt.Sprintf("%04d", i)
		add(strings.NewReplacer("NNNN", number, inBase64("PASSWORD"), inBase64("planted-"+number)).Replace(tenant))
	}
	add(f.tail)
	g.Expect(out.Flush()).To(Succeed())
	return size
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// checkImported checks that a folder has what each tenant needs, and no pod, status, secret or mark of a rollout.
func checkImported(b *testing.B, dir string, tenants int) {
	g := NewWithT(b)
	objects, err := os.ReadFile(filepath.Join(dir, "objects.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	for text, perTenant := range map[string]int{
		"\nkind: StarRocksCluster\n": 1, "\nkind: Secret\n": 1, "\nkind: StatefulSet\n": 3, "\nkind: ConfigMap\n": 3, "\nkind: Service\n": 6,
		"aws_s3_secret_key = redacted": 3, "value: redacted": 6, "password: " + inBase64("redact"): 1,
		"\nkind: Pod\n": 0, "\nstatus:": 0, "planted": 0, inBase64("plante"): 0, "half-done": 0,
	} {
		g.Expect(bytes.Count(objects, []byte(text))).To(Equal(perTenant*tenants), "the count of %q", text)
	}
	g.Expect(os.ReadFile(filepath.Join(dir, "scenario.yaml"))).To(And(ContainSubstring("profile: starrocks"), Not(ContainSubstring("unready"))))
}
