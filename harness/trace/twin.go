package trace

import "time"

// Twin is what the operator made from nothing of copies of clusters, once those had come to rest.
// No other event shows its objects, or the writes and statements about them. See docs/twins.md.
type Twin struct {
	// By names the operator, as Write.By does.
	By string `json:"by"`
	// Pairs says which copy stands for which cluster. One copy may stand for several.
	Pairs []TwinPair `json:"pairs"`
	// Created is when the copies were made. Times close to it are noise in what was made of them.
	Created time.Time `json:"created,omitzero"`
	// Replaced maps each text that was put into the copies' specs to the one that it replaced, which may be "".
	// That is done where a cluster holds something for itself, such as a node port or a bucket.
	Replaced map[string]string `json:"replaced,omitempty"`
	// Objects are the copies and all that came of them, in their last state.
	Objects []*Object `json:"objects,omitempty"`
	// Words has, by File.Digest, a keyed digest of each word of the files that have no entries.
	// Only a second twin has it. It covers the files of the clusters and of both twins.
	Words map[string]string `json:"words,omitempty"`
	// Refused is the last write about the twin that the API server refused, unless it succeeded later.
	Refused *Write `json:"refused,omitempty"`
	// Problem, if not "", says why the twin could not be made, or had no fair chance to come up.
	Problem string `json:"problem,omitempty"`
}

// TwinPair is a cluster and its copy.
type TwinPair struct {
	// Cluster and Copy are UIDs. Copy is "" if none could be made.
	Cluster string `json:"cluster"`
	Copy    string `json:"copy,omitempty"`
	// Namespace is the cluster's, under the name that the API server has for it.
	Namespace string `json:"namespace,omitempty"`
}
