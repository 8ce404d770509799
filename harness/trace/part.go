package trace

// Part says which clusters of a fleet a preflight plays. A cluster is named as namespace/name, or as name if it is cluster-scoped.
type Part struct {
	// Shard counts from 1 to Shards.
	Shard  int `json:"shard"`
	Shards int `json:"shards"`
	// Clusters is the size of the whole fleet.
	Clusters int `json:"clusters"`
	// Played are the clusters of this run.
	Played []string `json:"played"`
	// StandFor has, for each played cluster that stands for others of its shape, those others. No shard plays them.
	StandFor map[string][]string `json:"standFor,omitempty"`
}
