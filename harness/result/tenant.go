package result

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Tenant is what a preflight found for one cluster.
type Tenant struct {
	// Namespace is that of the resource, which its pods need not be in.
	Namespace  string      `json:"namespace"`
	Cluster    string      `json:"cluster"`
	Components []Component `json:"components"`
	// Overlaps are the pairs of components that roll at once, and RollsWith the other clusters that roll with this one.
	Overlaps  [][2]string `json:"overlaps,omitempty"`
	RollsWith []string    `json:"rollsWith,omitempty"`
	// WindowSeconds is an estimate, from the start times that the user gave. It is 0 without them.
	WindowSeconds int `json:"windowSeconds,omitempty"`
	// Alike is set only by Run.Condensed. It names the other clusters for which this one stands.
	Alike []string `json:"-"`
	// Partial is set only by Run.Condensed. It says that the cluster was not played beside all others.
	Partial bool `json:"-"`
}

// Untouched reports whether none of its pods restarts or goes down, now, later or on going back.
func (t Tenant) Untouched() bool {
	return !slices.ContainsFunc(t.Components, func(c Component) bool {
		return c.InPlace+c.Recreated+c.Owing+c.Rollback+c.PeakDown > 0 || c.Unstable != nil
	})
}

// Name reads like "shop/db". It has no namespace if the resource is cluster-scoped.
func (t Tenant) Name() string { return strings.TrimPrefix(t.Namespace+"/"+t.Cluster, "/") }

// Component is one role of a tenant. Its numbers count pods.
type Component struct {
	Name      string `json:"name"`
	Members   int    `json:"members"`
	InPlace   int    `json:"inPlace"`
	Recreated int    `json:"recreated"`
	Owing     int    `json:"owing"`
	PeakDown  int    `json:"peakDown"`
	// Quorum is how many must be up, or 0 if its members do not vote.
	Quorum int `json:"quorum,omitempty"`
	// Rollback is how many restart on going back to the old release.
	Rollback int      `json:"rollback"`
	Changes  []Change `json:"changes,omitempty"`
	// Unstable lists why its pods restart when the operator is only restarted, and not upgraded.
	Unstable []string `json:"unstable,omitempty"`
}

// Peak reads like "1 of 3", followed by whether the quorum holds.
func (c Component) Peak() string {
	text := fmt.Sprintf("%d of %d", c.PeakDown, c.Members)
	up := c.Members - c.PeakDown
	switch {
	case up < c.Quorum:
		return text + ", quorum lost"
	case c.Quorum > 0:
		return text + ", quorum holds"
	}
	return text
}

// maxNamedClusters is how many other clusters a remark names. If there are more, it counts them.
const maxNamedClusters = 5

// Remarks are the lines that follow a tenant's table.
func (t Tenant) Remarks() []string {
	var lines, pairs []string
	if t.Alike != nil {
		lines = append(lines, fmt.Sprintf("The same in %d more clusters: %s", len(t.Alike), nameSome(t.Alike)))
	}
	for _, pair := range t.Overlaps {
		pairs = append(pairs, pair[0]+" with "+pair[1])
	}
	if pairs != nil {
		lines = append(lines, "Rolls at once: "+strings.Join(pairs, ", "))
	}
	together := "Rolls together with "
	if t.Partial {
		together += "at least "
	}
	switch {
	case len(t.RollsWith) > maxNamedClusters:
		lines = append(lines, fmt.Sprintf("%s%d other clusters", together, len(t.RollsWith)))
	case t.RollsWith != nil:
		lines = append(lines, together+strings.Join(t.RollsWith, ", "))
	}
	if t.WindowSeconds > 0 {
		window := time.Duration(t.WindowSeconds) * time.Second
		lines = append(lines, fmt.Sprintf("Maintenance window: about %s, an estimate from the start times given", window))
	}
	return lines
}

// String is a table of the components, and the remarks.
func (t Tenant) String() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\tin place\trecreated\towing\ton rollback\tpeak down\n", t.Name())
	for _, c := range t.Components {
		fmt.Fprintf(table, "  %s\t%d\t%d\t%d\t%d\t%s\n", c.Name, c.InPlace, c.Recreated, c.Owing, c.Rollback, c.Peak())
	}
	_ = table.Flush()
	for _, line := range t.Remarks() {
		fmt.Fprintln(&out, "  "+line)
	}
	return Plain(out.String())
}
