package harness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// fault returns words for the step, and its action.
func (p *plan) fault(f Fault, at string) (string, drill.Action) {
	var chosen []string
	choose := func(kind, value string) {
		chosen, p.faults = append(chosen, kind+" "+value), append(p.faults, value)
	}
	if f.Unready != "" {
		f.Unready = p.named(f.Unready, at, "a pod, as in {unready: namespace/name}")
		choose("unready", f.Unready)
	}
	if f.NeverReady != "" {
		choose("neverReady", f.NeverReady)
	}
	if f.Unreachable != "" {
		if p.needDatabase(at); f.Unreachable != "database" {
			p.complain(at+".unreachable", "unreachable: "+input.Unknown("value", f.Unreachable, []string{"database"}))
		}
		choose("unreachable", f.Unreachable)
	}
	if f.FailSQL != "" {
		p.needDatabase(at)
		if _, err := regexp.Compile(f.FailSQL); err != nil {
			p.complain(at+".failSQL", "failSQL: "+err.Error())
		}
		choose("failSQL", f.FailSQL)
	}
	if len(chosen) != 1 && !p.reported(at) {
		p.complain(at, fmt.Sprintf("a fault takes one of unready, neverReady, unreachable and failSQL, not %d", len(chosen)))
	}
	return strings.Join(chosen, ""), drill.Inject(trace.Fault{Unready: f.Unready, NeverReady: f.NeverReady, Unreachable: f.Unreachable, FailSQL: f.FailSQL})
}

func (p *plan) heal(target, at string) drill.Action {
	if target == "all" {
		return drill.Heal("")
	}
	if pod := "default/" + target; slices.Contains(p.faults, pod) {
		target = pod
	}
	if !slices.Contains(p.faults, target) {
		p.complain(at, input.Unknown("fault", target, append([]string{"all"}, p.faults...)))
	}
	return drill.Heal(target)
}
