package result

// Timeline is the judged steps, laid out for drawing. Its positions show order, and not time.
type Timeline struct {
	// Length is one more than the last position.
	Length   int       `json:"length"`
	Clusters []Cluster `json:"clusters"`
	// Markers are the events that belong to no single cluster. Most of them are steps.
	Markers []Marker `json:"markers"`
	// Witnesses are the events that violations name.
	Witnesses []Marker `json:"witnesses"`
}

// Cluster is the part of a timeline that shows one cluster of the product.
type Cluster struct {
	Name    string   `json:"name"`
	Lanes   []Lane   `json:"lanes"`
	Markers []Marker `json:"markers"`
	Voters  []Voters `json:"voters"`
	// Overlaps are where two of its components roll at once, or it rolls together with another cluster.
	Overlaps []Span `json:"overlaps"`
	// Like is set only by Run.Condensed. It names an earlier cluster that stands for this one.
	Like string `json:"like,omitempty"`
}

// Lane is the history of one member.
type Lane struct {
	Component string `json:"component"`
	Member    string `json:"member"`
	Spans     []Span `json:"spans"`
}

// Span is the positions from From up to, but not including, To.
type Span struct {
	From int `json:"from"`
	To   int `json:"to"`
	// State is up, down or fault for a member, and components or clusters for an overlap.
	State string `json:"state"`
	// Revision counts the member's restarts so far.
	Revision int `json:"revision"`
}

// Voters is how many of a component's voters are up, from each position on, and how many must be.
type Voters struct {
	Component string  `json:"component"`
	Levels    []Level `json:"levels"`
}

// Level says that from position At on, Up of Of voters are up, and that a quorum takes Needed.
type Level struct {
	At     int `json:"at"`
	Up     int `json:"up"`
	Needed int `json:"needed"`
	Of     int `json:"of"`
}

// Marker is one event. Kind is step, swap, fault, write, sql or event.
type Marker struct {
	At    int    `json:"at"`
	Event int    `json:"event"`
	Kind  string `json:"kind"`
	Text  string `json:"text"`
}
