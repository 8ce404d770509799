package trace

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
)

// fieldCheck keeps the first thing that is wrong with the fields of an event.
type fieldCheck struct{ err error }

func (f *fieldCheck) want(holds bool, field, problem string) {
	if !holds && f.err == nil {
		f.err = fmt.Errorf("%s %s", field, problem)
	}
}

func (f *fieldCheck) text(field, value string) { f.want(value != "", field, "is missing") }

// count is for a number that Kubernetes keeps in 32 bits.
func (f *fieldCheck) count(field string, value int) {
	f.want(value >= 0 && value <= math.MaxInt32, field, "is out of range")
}

// mapping is for a field that must be a JSON object.
func (f *fieldCheck) mapping(field string, value json.RawMessage) {
	f.want(len(value) > 0 && value[0] == '{', field, "is missing, or is no JSON object")
}

// checkFields returns an error unless an event has the fields that every run gives one of its kind.
func checkFields(e Event) error {
	var f fieldCheck
	switch {
	case e.Step != nil:
		f.text("step.action", e.Step.Action)
	case e.Object != nil:
		f.object(e.Object)
	case e.Write != nil:
		f.write(e.Write)
	case e.Fault != nil:
		f.want(e.Fault.Kind() != "", "fault", "must be of one kind")
	case e.SQL != nil:
		f.text("sql.database", e.SQL.Database)
	case e.Call != nil:
		f.text("call.by", e.Call.By)
		f.text("call.pod", e.Call.Pod)
	case e.Member != nil:
		f.text("member.database", e.Member.Database)
		f.text("member.host", e.Member.Host)
		f.count("member.replicas", e.Member.Replicas)
	case e.Exit != nil:
		f.text("exit.by", e.Exit.By)
	case e.View != nil:
		f.text("view.of", e.View.Of)
		f.text("view.version", e.View.Version)
		f.want(e.View.Generation > 0 || e.View.Error != "", "view.generation", "is missing")
	case e.Reread != nil:
		f.text("reread.of", e.Reread.Of)
	case e.Outcome != nil:
		f.text("outcome.invariant", e.Outcome.Invariant)
	case e.Attempt != nil:
		f.text("attempt.by", e.Attempt.By)
		f.text("attempt.kind", string(e.Attempt.Kind))
	case e.Rest != nil:
		f.want(e.Rest.Seconds >= 0, "rest.seconds", "is negative")
	case e.Expectation != nil:
		f.text("expectation.object", e.Expectation.Object)
	case e.Variation != nil:
		f.text("variation.kind", e.Variation.Kind)
		f.count("variation.restarts", e.Variation.Restarts)
	case e.Twin != nil:
		f.twin(e.Twin)
	}
	return f.err
}

func (f *fieldCheck) object(o *Object) {
	f.text("object.kind", o.Kind)
	f.text("object.name", o.Name)
	f.text("object.uid", o.UID)
	f.want(o.Generation >= 0, "object.generation", "is negative")
	if o.Pod != nil || (o.Workload != nil && !o.Custom) {
		f.text("object.namespace", o.Namespace)
		f.mapping("object.spec", o.Spec)
	}
	if o.Pod != nil {
		f.count("object.pod.restarts", o.Pod.Restarts)
	}
	// Only the API server's own kinds are sure to have been validated.
	if o.Workload != nil && !o.Custom {
		f.count("object.workload.replicas", o.Workload.Replicas)
		f.count("object.workload.firstOrdinal", o.Workload.FirstOrdinal)
		f.want(o.Workload.ObservedGeneration >= 0, "object.workload.observedGeneration", "is negative")
	}
	if o.CRD != nil {
		f.text("object.crd.group", o.CRD.Group)
		f.text("object.crd.kind", o.CRD.Kind)
		f.text("object.crd.storage", o.CRD.Storage)
	}
	for _, file := range o.Files {
		f.text("the digest of one of object.files", file.Digest)
	}
}

func (f *fieldCheck) write(w *Write) {
	f.text("write.by", w.By)
	f.text("write.verb", w.Verb)
	// A request for a path that is no resource has no name either.
	f.want(w.Resource != "" || w.Name == "", "write.resource", "is missing")
	f.want(w.Code >= 100 && w.Code <= 999, "write.code", "is no HTTP status")
	f.want(w.Made >= 0, "write.made", "is negative")
}

func (f *fieldCheck) twin(t *Twin) {
	f.want(len(t.Pairs) > 0, "twin.pairs", "is missing")
	f.want(!slices.ContainsFunc(t.Pairs, func(p TwinPair) bool { return p.Cluster == "" }), "the cluster of one of twin.pairs", "is missing")
	for _, o := range t.Objects {
		f.object(o)
	}
}
