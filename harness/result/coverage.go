package result

import (
	"fmt"
	"slices"
	"strings"
)

// Coverage says which clusters of a fleet a preflight played, and for which it speaks. See docs/shards.md.
type Coverage struct {
	// Shard counts from 1 to Shards. It is 0 in the result of a merge.
	Shard  int `json:"shard,omitempty"`
	Shards int `json:"shards"`
	// Runs is the number of traces behind the result. An empty shard has none.
	Runs int `json:"runs"`
	// Clusters is the size of the whole fleet. Covered counts those that were played, and those for which they stand.
	Clusters int `json:"clusters"`
	Played   int `json:"played"`
	Covered  int `json:"covered"`
	// Restarts is the number for all that are covered. The run's own Restarts has only those that were played.
	Restarts int `json:"restarts"`
	// Shapes has the played clusters that stand for others, in order of name.
	Shapes []Shape `json:"shapes,omitempty"`
	// Unwitnessed says, a sentence each, what playing the whole fleet at once would show and this does not.
	Unwitnessed []string `json:"unwitnessed,omitempty"`
}

// Shape is a cluster that was played, and those that were not because they equal it in all but name and namespace.
type Shape struct {
	Played    string   `json:"played"`
	StandsFor []string `json:"standsFor"`
}

// String reads like "shop/db stands for 2 more: a/db, b/db".
func (s Shape) String() string {
	return fmt.Sprintf("%s stands for %d more: %s", s.Played, len(s.StandsFor), nameSome(s.StandsFor))
}

// Partial reports whether the fleet was not played whole and at once. It is false for nil.
func (c *Coverage) Partial() bool {
	return c != nil && (c.Played < c.Clusters || c.Runs > 1)
}

// StandsFor returns the other clusters for which a played one stands. It is nil for a nil Coverage.
func (c *Coverage) StandsFor(cluster string) []string {
	if c == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(c.Shapes, cluster, func(s Shape, name string) int { return strings.Compare(s.Played, name) })
	if !found {
		return nil
	}
	return slices.Clip(c.Shapes[i].StandsFor)
}

// maxShownShapes is how many shapes Lines spells out.
const maxShownShapes = 20

// Lines says what was not witnessed, and which cluster stood for which. It is nil for a nil Coverage.
func (c *Coverage) Lines() []string {
	if c == nil {
		return nil
	}
	lines := slices.Clone(c.Unwitnessed)
	for _, s := range c.Shapes[:min(len(c.Shapes), maxShownShapes)] {
		lines = append(lines, s.String()+".")
	}
	if len(c.Shapes) > maxShownShapes {
		lines = append(lines, fmt.Sprintf("%d more stand for others. result.json names them all.", len(c.Shapes)-maxShownShapes))
	}
	return lines
}
