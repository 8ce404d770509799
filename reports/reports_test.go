package reports_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
	"github.com/rolldrill/rolldrill/reports"
)

const hostile = "</script><img src=x onerror=window.owned=1>```|]]>\x1b[2J"

// sample judges a saved trace, in which the new preStop command and the scenario's name have been made hostile.
func sample(t *testing.T) result.Run {
	t.Helper()
	text, err := os.ReadFile("../cmd/rolldrill/testdata/formats/v1/trace.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	encoded := []byte(strings.ReplaceAll(hostile, "\x1b", `\u001b`))
	for _, word := range []string{"/bin/bash", "every-field", "heal"} {
		text = bytes.ReplaceAll(text, []byte(`"`+word+`"`), []byte(`"`+word+string(encoded)+`"`))
	}
	recorded, err := trace.Read(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return harness.Check(recorded)
}

func written(t *testing.T, name string, runs ...result.Run) string {
	t.Helper()
	dir := t.TempDir()
	if err := reports.New(runs).Write(dir); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, name)
}

func TestJUnitHasStableNames(t *testing.T) {
	g := NewWithT(t)
	failed := sample(t)
	unplayed := result.Unplayed("other", nil, os.ErrNotExist)
	seeded := failed
	seeded.Seed = 7
	var parsed struct {
		Suites []struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Errors   int `xml:"errors,attr"`
			Cases    []struct {
				Name    string `xml:"name,attr"`
				Failure string `xml:"failure"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	text, err := os.ReadFile(written(t, "junit.xml", failed, seeded, unplayed))
	g.Expect(xml.Unmarshal(text, &parsed), err).To(Succeed())
	g.Expect(parsed.Suites).To(HaveExactElements(And(HaveField("Tests", 10), HaveField("Failures", 2)), HaveField("Errors", 1)))
	g.Expect(parsed.Suites[0].Cases[2]).To(And(HaveField("Name", "quorum"), HaveField("Failure", ContainSubstring("</script><img"))))
	g.Expect(reports.New([]result.Run{failed, seeded}).Tallies[2].String()).To(HaveSuffix("quorum failed 2 of 2"))
}

func TestAJUnitClassHasNoDots(t *testing.T) {
	run := sample(t)
	run.Scenario, run.Cell = "up", &result.Cell{From: "v1.0", To: "v1.1", Kubernetes: "1.34.3"}
	NewWithT(t).Expect(os.ReadFile(written(t, "junit.xml", run))).To(And(
		ContainSubstring(`classname="up, v1_0 to v1_1, Kubernetes 1_34_3"`), ContainSubstring(`<testsuite name="up, v1.0 to v1.1, Kubernetes 1.34.3"`)))
}

func TestTerminal(t *testing.T) {
	g := NewWithT(t)
	var narrow, coloured strings.Builder
	reports.Terminal{Writer: &narrow, Width: 40}.Print(sample(t))
	lines := strings.Split(strings.TrimSpace(narrow.String()), "\n")
	g.Expect(lines[len(lines)-1]).To(Equal("      again  rolldrill run formats/v1/scenario.yaml"))
	g.Expect(lines[:len(lines)-1]).To(HaveEach(MatchRegexp(`^[^\x1b]{0,40}$`)))
	g.Expect(lines).To(ContainElement(MatchRegexp(`sr-fe-1 +-+X+=+$`)))
	reports.Terminal{Writer: &coloured, Colour: true}.Print(sample(t))
	g.Expect(coloured.String()).To(And(ContainSubstring("\x1b[32mPASS\x1b[0m  order"), Not(ContainSubstring("\x1b[2J"))))
}

func TestDoubtsLeadEveryReport(t *testing.T) {
	const (
		tried = "operator v2 tried an exec"
		entry = `  - exec: "a command that is longer than a narrow terminal is wide"`
	)
	g := NewWithT(t)
	run := sample(t)
	run.Doubts = []string{tried + "\nharmless:\n" + entry}
	var text strings.Builder
	reports.Terminal{Writer: &text, Width: 60}.Print(run)
	g.Expect(text.String()).To(MatchRegexp(`^STOP  .*\n(        .*\n)*===.*\n(        .*\n)*IN DOUBT  ` + tried + `\n +harmless:\n +` + entry))
	g.Expect(strings.Count(text.String(), tried)).To(Equal(1))

	g.Expect(os.ReadFile(written(t, "report.md", run))).To(MatchRegexp(`^## .*\n\n.*\n\n> \[!WARNING\]\n.*\n> - ` + tried + `\n(>.*\n){2}> +` + entry))
	g.Expect(os.ReadFile(written(t, "report.md", run, run))).To(MatchRegexp(`^## .*\n\n.*\n\n> \[!WARNING\]\n.*\n> - .*` + tried))
	g.Expect(os.ReadFile(written(t, "junit.xml", run))).To(MatchRegexp(`<failure message="[^"]*` + tried + `">STOP  [^\n]*IN DOUBT  ` + tried))
	g.Expect(os.ReadFile(written(t, "report.html", run))).To(MatchRegexp(`(?s)` + tried + `.*class="finding stop".*class="verdicts"`))
	run.Cell = &result.Cell{From: "a", To: "b", Dir: "a-b"}
	g.Expect(os.ReadFile(written(t, "report.html", run))).To(ContainSubstring("in doubt: " + tried))

	run.Verdict = result.Inconclusive
	run.Invariants = []result.Invariant{{Name: "quorum", Verdict: result.Inconclusive, Doubts: []string{"no voter was up"}}}
	g.Expect(os.ReadFile(written(t, "junit.xml", run))).To(ContainSubstring(`message="inconclusive: ` + tried))
}

func browser(t *testing.T) context.Context {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		program, err = exec.LookPath("google-chrome")
	}
	if err != nil {
		t.Skip("neither chromium nor google-chrome is on PATH; .ci/run installs one")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return ctx
}

func TestHTMLInABrowser(t *testing.T) {
	g := NewWithT(t)
	ctx := browser(t)
	console := chromedp.Console(ctx)
	eval := func(expression string) string {
		t.Helper()
		text, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
		g.Expect(err).NotTo(HaveOccurred())
		return text
	}
	const lanes = `[...document.querySelectorAll(".lane")].filter(l => l.offsetHeight).map(l => l.firstChild.textContent)`
	g.Expect(chromedp.Do(ctx, chromedp.Navigate("file://"+written(t, "report.html", sample(t))))).To(Succeed())
	g.Expect(eval(lanes)).To(Equal("be · sr-be-0,be · sr-be-1,fe · sr-fe-0,fe · sr-fe-1"))
	g.Expect(eval(`document.querySelectorAll(".level.lost").length`)).To(Equal("2"))

	g.Expect(chromedp.Do(ctx, chromedp.Click(`//summary[contains(., "voters up")]`), chromedp.WaitReady(chromedp.CSS(".witness")))).To(Succeed())
	g.Expect(eval(`document.querySelector(".violation[open]").innerText`)).To(And(
		ContainSubstring("event 105: Pod/default/sr-fe-1 is being deleted"), ContainSubstring("/bin/bash</script><img src=x onerror=window.owned=1>")))

	const zoomed = `(t => t.scrollWidth > t.clientWidth * 1.5)(document.querySelector(".timeline"))`
	g.Expect(eval(zoomed)).To(Equal("false"))
	g.Expect(chromedp.Do(ctx, chromedp.Click(chromedp.CSS(".zoom")), chromedp.SendKeys(chromedp.CSS(".filter"), "fe-1"))).To(Succeed())
	g.Expect(eval(zoomed)).To(Equal("true"))
	g.Expect(eval(lanes)).To(Equal("fe · sr-fe-1"))

	g.Expect(eval(`[window.owned, document.images.length]`)).To(Equal(",0"))
	eval(`console.log("the last word")`)
	for message, err := range console {
		g.Expect(message.Text, err).To(Equal("the last word"))
		break
	}
}

func TestAFleetInABrowser(t *testing.T) {
	g := NewWithT(t)
	ctx := browser(t)
	shown := func() (string, error) {
		const names = `[...document.querySelectorAll(".cluster .heading")].filter(h => !h.parentNode.hidden).map(h => h.firstChild.textContent)`
		return chromedp.Run(ctx, chromedp.Evaluate[string]("String("+names+")"))
	}
	// A click by position can miss the box on a busy machine, so the page makes the click itself.
	toggleEveryone := func() (string, error) {
		return chromedp.Run(ctx, chromedp.Evaluate[string](`(box => (box.click(), String(box.checked)))(document.querySelector(".everyone input"))`))
	}
	g.Expect(chromedp.Do(ctx, chromedp.Navigate("file://"+written(t, "report.html", fleet(100))))).To(Succeed())
	g.Expect(shown()).To(Equal("t1/db1"))
	g.Expect(toggleEveryone()).To(Equal("true"))
	g.Expect(shown()).To(HaveSuffix("t99/db99,t100/db100"))
	g.Expect(toggleEveryone()).To(Equal("false"))
	g.Expect(chromedp.Do(ctx, chromedp.SendKeys(chromedp.CSS(".filter"), "db73"))).To(Succeed())
	g.Expect(shown()).To(Equal("t73/db73"))
}
