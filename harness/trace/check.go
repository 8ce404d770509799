package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A checker follows the events of a file, and refuses one that no run could have written after those before it.
type checker struct {
	// judged says that the header asks for a verdict. Only then must each event have all that a verdict may rest on.
	judged bool
	count  int
	// highest is the highest revision so far, and highestLine the line that brought it.
	highest     int64
	highestLine int
	ended       bool
	// first and specs hold, by UID, the first state of each object and its last spec.
	first map[string]sighting
	specs map[string]json.RawMessage
}

type sighting struct {
	*Object
	line int
}

func newChecker(header Header) *checker {
	return &checker{judged: len(header.Invariants) > 0, first: map[string]sighting{}, specs: map[string]json.RawMessage{}}
}

// admit checks the next event, and replaces a sameSpec in it with the spec that it stands for.
func (c *checker) admit(e Event, line int) error {
	c.count++
	if e.Seq != c.count {
		return fmt.Errorf("event %d stands where event %d belongs: lines are missing, repeated or out of order", e.Seq, c.count)
	}
	if kinds := kindsOf(e); len(kinds) != 1 {
		return fmt.Errorf("an event is of one kind, such as step or object, and this has %s", cmp.Or(strings.Join(kinds, " and "), "none"))
	}
	if err := c.checkOrder(e, line); err != nil {
		return err
	}
	if e.Object != nil {
		if err := c.follow(e.Object, line); err != nil {
			return err
		}
	}
	if e.Twin != nil {
		if err := checkTwin(e.Twin, line); err != nil {
			return fmt.Errorf("twin: %w", err)
		}
	}
	if c.judged {
		return checkFields(e)
	}
	return nil
}

// kindsOf returns the names of the fields that say what an event is, as far as they are set.
func kindsOf(e Event) []string {
	var kinds []string
	value := reflect.ValueOf(e)
	for i := range value.NumField() {
		if value.Field(i).IsZero() {
			continue
		}
		name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
		if !slices.Contains([]string{"seq", "rev", "time", "doubtKind"}, name) {
			kinds = append(kinds, name)
		}
	}
	return kinds
}

// checkOrder makes sure that sorting by revision cannot move an event out of the steps.
func (c *checker) checkOrder(e Event, line int) error {
	isBoundary := e.Step != nil || e.End
	switch {
	case e.Rev < 0 || (e.Rev == 0 && c.highest > 0):
		return errors.New("rev is missing or negative")
	case isBoundary && e.Rev < c.highest:
		return fmt.Errorf("rev %d must be the highest so far, but line %d has rev %d", e.Rev, c.highestLine, c.highest)
	case isBoundary && c.ended:
		return errors.New("the run has already ended")
	}
	if e.Rev > c.highest {
		c.highest, c.highestLine = e.Rev, line
	}
	c.ended = c.ended || e.End
	return nil
}

// follow checks a state of an object against its earlier ones.
func (c *checker) follow(o *Object, line int) error {
	if bytes.Equal(o.Spec, sameSpec) {
		o.Spec = c.specs[o.UID]
		if o.Spec == nil {
			return fmt.Errorf(`%s has the spec "same", but no earlier spec under the uid %q`, o.Ref(), o.UID)
		}
	}
	if o.Spec != nil {
		c.specs[o.UID] = o.Spec
	}
	if err := checkParts(o); err != nil {
		return err
	}
	first, seen := c.first[o.UID]
	switch {
	case !seen:
		c.first[o.UID] = sighting{o, line}
	case first.Kind != o.Kind || first.Namespace != o.Namespace || first.Name != o.Name:
		return fmt.Errorf("%s has the uid of %s on line %d", o.Ref(), first.Ref(), first.line)
	case partsOf(first.Object) != partsOf(o):
		return fmt.Errorf("%s differs from line %d in which of pod, workload and crd it has", o.Ref(), first.line)
	}
	return nil
}

// parts says which of the fields that go with a kind an object has.
type parts struct{ pod, workload, crd bool }

func partsOf(o *Object) parts {
	return parts{pod: o.Pod != nil, workload: o.Workload != nil, crd: o.CRD != nil}
}

// checkParts makes sure that an object has the fields of its kind, and not those of another.
func checkParts(o *Object) error {
	// A custom kind may have any name, and some of them are workloads.
	isWorkload := slices.Contains([]string{"StatefulSet", "Deployment", "ReplicaSet", "DaemonSet"}, o.Kind)
	for _, part := range []struct {
		name      string
		has, want bool
	}{
		{"pod", o.Pod != nil, o.Kind == "Pod" && !o.Custom},
		{"crd", o.CRD != nil, o.Kind == "CustomResourceDefinition" && !o.Custom},
		{"workload", o.Workload != nil, (isWorkload && !o.Custom) || (o.Workload != nil && (isWorkload || o.Kind == "CloneSet"))},
	} {
		if part.want && !part.has {
			return fmt.Errorf("%s has no %q", o.Ref(), part.name)
		}
		if part.has && !part.want {
			return fmt.Errorf("%s has %q, which is not for the kind %q", o.Ref(), part.name, o.Kind)
		}
	}
	return nil
}

// checkTwin checks the objects of a twin, which no other event shows.
func checkTwin(twin *Twin, line int) error {
	own := newChecker(Header{})
	for _, o := range twin.Objects {
		if o == nil {
			return errors.New("an object is null")
		}
		if err := own.follow(o, line); err != nil {
			return err
		}
	}
	return nil
}

// cutShort returns what stands for a last line that is not whole. Before the end, the lack of that is doubt enough.
func (c *checker) cutShort() []Event {
	if !c.ended {
		return nil
	}
	return []Event{{Seq: c.count + 1, Rev: c.highest, Doubt: "the last line of the trace is cut short", DoubtKind: DoubtHarness}}
}
