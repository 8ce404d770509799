package trace

import "encoding/json"

// Variation is what came of playing a chart's upgrade in another way that Helm allows, on a control plane of its own.
// It is recorded after the end of the run. See docs/helm.md.
type Variation struct {
	// Kind is one of the constants below. If says what differed, as in "crds/ is left as it is".
	Kind string `json:"kind"`
	If   string `json:"if"`
	// Scenario is the file that repeats it, if one was saved.
	Scenario string `json:"scenario,omitempty"`
	Restarts int    `json:"restarts"`
	// Findings are those above info, as result.json has them.
	Findings json.RawMessage `json:"findings,omitempty"`
	// Doubt, if not "", says why it was not played, or why it shows too little.
	Doubt string `json:"doubt,omitempty"`
}

// What a Variation varies.
const (
	// VariesMoment starts the new operator later.
	VariesMoment = "moment"
	// VariesCRDs does not upgrade the chart's crds/.
	VariesCRDs = "crds"
)
