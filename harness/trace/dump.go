package trace

// HalfDoneAnnotation is on a workload that was dumped in the middle of a rollout. Its value says what showed that.
const HalfDoneAnnotation = "rolldrill/half-done"
