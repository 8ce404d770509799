package trace

// Expectation is what an expect step found. It is no Step, since it changes nothing: it lies within the step before it.
type Expectation struct {
	// Object is Kind/namespace/name or Kind/name. Field is "" if the step is about the whole object.
	Object string `json:"object"`
	Field  string `json:"field,omitempty"`
	// Absent says that the step wants nothing there, and not a value.
	Absent bool `json:"absent,omitempty"`
	// Exists says that the object was there, and Met that all was as the step wants. Both were decided before masking.
	Exists bool `json:"exists,omitempty"`
	Met    bool `json:"met,omitempty"`
	// Want and Got are for reading: JSON that is masked and may be cut short. They are set only if the expectation
	// was not met, and are "" for a value that is absent.
	Want string `json:"want,omitempty"`
	Got  string `json:"got,omitempty"`
}
