package harness

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

var (
	resourceName = regexp.MustCompile(`^[a-z0-9]+$`)
	apiRequest   = regexp.MustCompile(`^((get|list|watch|create|update|patch|delete) )?[a-z0-9]+(/[a-z]+)?$`)
)

// fault returns words for the step, and its action.
func (p *plan) fault(f Fault, at string) (string, drill.Action) {
	complain := func(format string, args ...any) { p.complain(at, "fault: "+fmt.Sprintf(format, args...)) }
	for _, pod := range []*string{&f.Unready, &f.Killed, &f.Held} {
		if *pod != "" {
			*pod = p.named(*pod, at, "a pod, as in {unready: namespace/name}")
		}
	}
	kinds := f.Kinds()
	if len(kinds) != 1 {
		if !p.reported(at) {
			complain("give one kind, such as unready, not %d", len(kinds))
		}
		return "", nil
	}
	if f.NeedsDatabase() {
		p.needDatabase(at)
	}
	if _, err := regexp.Compile(f.FailSQL + f.HangSQL); err != nil {
		complain("%v", err)
	}
	timed := f.Held+f.HangSQL != ""
	switch {
	case f.Unreachable != "" && f.Unreachable != "database":
		complain("unreachable: %s", input.Unknown("value", f.Unreachable, []string{"database"}))
	case timed != (f.Seconds != 0) || f.Seconds < 0:
		complain("held and hangSQL, and no others, take seconds of 1 or more")
	case f.KillAtWrite < 0 || f.KillAtSQL < 0:
		complain("%s counts from 1", kinds[0][0])
	case f.StaleWatch != "" && !resourceName.MatchString(f.StaleWatch):
		complain("staleWatch %q: want a resource, such as statefulsets", f.StaleWatch)
	case f.FailAPI != "" && !apiRequest.MatchString(f.FailAPI):
		complain(`failAPI %q: want a resource, or a verb and one, such as "update statefulsets"`, f.FailAPI)
	case f.FailAPI == "" && f.Code+f.Times != 0, f.Times < 0, f.Code != 0 && (f.Code < http.StatusBadRequest || f.Code > 599):
		complain("failAPI, and no other, takes a code from 400 to 599, and times")
	}
	p.faults = append(p.faults, kinds[0][1])
	return f.String(), drill.Inject(f)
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
