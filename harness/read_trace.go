package harness

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/profiles"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// ReadTrace is trace.Read, but also refuses a header that no run could have had. An error begins with its line.
func ReadTrace(r io.Reader) (*trace.Trace, error) {
	t, err := trace.Read(r)
	if err != nil {
		return nil, err
	}
	if mistakes := headerMistakes(t.Header); mistakes != nil {
		return nil, errors.New("line 1: " + strings.Join(mistakes, "; "))
	}
	return t, nil
}

func headerMistakes(h trace.Header) []string {
	var mistakes []string
	for _, mistake := range profiles.Mistakes(&h.Profile) {
		mistakes = append(mistakes, "profile."+mistake)
	}
	if len(h.Invariants) == 0 {
		mistakes = append(mistakes, "there is no invariant")
	}
	for _, inv := range h.Invariants {
		// One that a later rolldrill knows is no mistake. It is inconclusive, and the others are judged.
		if inv.Name == "" {
			mistakes = append(mistakes, "an invariant has no name")
		} else if slices.Contains(invariant.Names(), inv.Name) {
			mistakes = append(mistakes, invariant.Validate(inv, &h.Profile)...)
		}
	}
	if !slices.Contains([]string{"", trace.Simulated, trace.SingleFE, trace.InPods}, h.Database) {
		mistakes = append(mistakes, fmt.Sprintf("database %q is unknown", h.Database))
	}
	if h.Preflight != nil && h.Preflight.Part != nil {
		part := h.Preflight.Part
		if part.Shard < 1 || part.Shard > part.Shards || len(part.Played) == 0 || len(part.Played) > part.Clusters {
			mistakes = append(mistakes, fmt.Sprintf("there can be no shard %d of %d with %d of %d clusters", part.Shard, part.Shards, len(part.Played), part.Clusters))
		}
	}
	return mistakes
}
