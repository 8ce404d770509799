package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

// These limit the drawing of a timeline in a terminal.
const (
	maxLanes     = 24
	maxNameWidth = 30
	minColumns   = 10
	maxColumns   = 60
	defaultWidth = 100
	// laneMargins is the two spaces before a member's name and the one after it.
	laneMargins = 3
)

// drawLanes draws a line for each member of a condensed timeline whose state changed. It returns "" if there is none, or too little room.
func drawLanes(timeline *result.Timeline, width int) string {
	lanes := changedLanes(timeline)
	nameWidth := 0
	for _, lane := range lanes {
		nameWidth = max(nameWidth, len(lane.Member))
	}
	nameWidth = min(nameWidth, maxNameWidth)
	if width <= 0 {
		width = defaultWidth
	}
	columns := min(maxColumns, width-nameWidth-laneMargins)
	if len(lanes) == 0 || columns < minColumns {
		return ""
	}

	var out strings.Builder
	for _, lane := range lanes[:min(len(lanes), maxLanes)] {
		if lane.heading != "" {
			fmt.Fprintf(&out, "  %s\n", oneLine(lane.heading))
		}
		fmt.Fprintf(&out, "  %-*.*s %s\n", nameWidth, nameWidth, oneLine(lane.Member), drawSpans(lane.Spans, timeline.Length, columns))
	}
	if len(lanes) > maxLanes {
		fmt.Fprintf(&out, "  and %d more\n", len(lanes)-maxLanes)
	}
	return "\n" + out.String() + "  order, not time: - up  X down  ! fault  = restarted\n\n"
}

// A headedLane has a heading if it is the first of its cluster, and there are several clusters.
type headedLane struct {
	result.Lane
	heading string
}

func changedLanes(timeline *result.Timeline) []headedLane {
	alike := map[string]int{}
	for _, cluster := range timeline.Clusters {
		alike[cluster.Like]++
	}
	var lanes []headedLane
	for _, cluster := range timeline.Clusters {
		var heading string
		switch {
		case cluster.Like != "":
			continue
		case alike[cluster.Name] > 0:
			heading = fmt.Sprintf("%s, and %d more like it:", cluster.Name, alike[cluster.Name])
		case len(timeline.Clusters) > 1:
			heading = cluster.Name + ":"
		}
		for _, lane := range cluster.Lanes {
			if len(lane.Spans) > 1 {
				lanes = append(lanes, headedLane{lane, heading})
				heading = ""
			}
		}
	}
	return lanes
}

// drawSpans scales a timeline of the given length to so many columns. Each span gets at least one.
func drawSpans(spans []result.Span, length, columns int) string {
	cells := slices.Repeat([]byte{' '}, columns)
	draw := func(span result.Span) {
		from := span.From * columns / length
		to := max(from+1, span.To*columns/length)
		for i := from; i < min(to, columns); i++ {
			cells[i] = glyph(span)
		}
	}
	for _, span := range spans {
		if span.State == "up" {
			draw(span)
		}
	}
	// Downtime is drawn last, so that it shows however short it was.
	for _, span := range spans {
		if span.State != "up" {
			draw(span)
		}
	}
	return strings.TrimRight(string(cells), " ")
}

func glyph(span result.Span) byte {
	switch {
	case span.State == "fault":
		return '!'
	case span.State != "up":
		return 'X'
	case span.Revision > 0:
		return '='
	}
	return '-'
}
