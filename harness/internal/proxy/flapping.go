package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/kube"
)

// proofOfFlapping is how often a field must change for no reason before that is taken to be chance.
const proofOfFlapping = 5

// A damper ends the loop of an operator that is woken by its own writes to a status, which differ only by chance:
// in the order of a list, or in a time that is given in whole seconds. By itself the loop ends when the same order
// comes up twice, or when two writes fall in one second. On a slow machine or in a fleet, that may be never.
// The damper makes it happen at once, so the run is still one that the operator could have had.
type damper struct {
	mu sync.Mutex
	// last holds each object's latest status, by URL path.
	last map[string]writtenStatus
	// flaps counts, by resource and field, the changes with no progress since the write before.
	flaps map[flap]int
}

type writtenStatus struct {
	status   json.RawMessage
	progress int
	// isRecent says that the next write may be the one that this one wakes the operator for.
	isRecent bool
}

// A flap is a field in which two statuses may differ by chance. It is either a time or a list.
type flap struct {
	path   string
	isTime bool
}

// damp gives an update or a patch the status of the last one, if chance is all in which they differ.
// It returns the fields that it has changed.
func (d *damper) damp(req *http.Request, resource string, progress int) ([]flap, error) {
	body, err := kube.Reread(&req.Body)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.last == nil {
		d.last, d.flaps = map[string]writtenStatus{}, map[flap]int{}
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(body, &object) != nil || object["status"] == nil {
		delete(d.last, req.URL.Path)
		return nil, nil
	}
	last := d.last[req.URL.Path]
	fields, only := flapsBetween(last.status, object["status"], resource+" status")
	mustPass := func(field flap) bool { return d.flaps[field] < proofOfFlapping || (field.isTime && !last.isRecent) }
	if only && len(fields) > 0 && !slices.ContainsFunc(fields, mustPass) {
		// This write changes nothing, so something else will have woken the operator for the next.
		last.isRecent = false
		d.last[req.URL.Path] = last
		object["status"] = last.status
		body, err = json.Marshal(object)
		req.Body = io.NopCloser(bytes.NewReader(body))
		req.ContentLength = int64(len(body))
		req.GetBody = nil
		return fields, err
	}
	for _, field := range fields {
		if progress == last.progress && (last.isRecent || !field.isTime) {
			d.flaps[field]++
		}
	}
	d.last[req.URL.Path] = writtenStatus{status: object["status"], progress: progress, isRecent: true}
	return nil, nil
}

// timePassed has the next write of each status keep its times, since it may come from a timer.
func (d *damper) timePassed() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for path, last := range d.last {
		last.isRecent = false
		d.last[path] = last
	}
}

// flapsBetween names the lists whose order differs between two values, and the times that have moved on.
// only is false if anything else differs too.
func flapsBetween(before, after json.RawMessage, path string) (fields []flap, only bool) {
	if bytes.Equal(before, after) {
		return nil, true
	}
	if isLaterSecond(before, after) {
		return []flap{{path: path, isTime: true}}, true
	}
	var listBefore, listAfter []json.RawMessage
	if json.Unmarshal(before, &listBefore) == nil && json.Unmarshal(after, &listAfter) == nil {
		return flapsBetweenLists(listBefore, listAfter, path)
	}
	var objectBefore, objectAfter map[string]json.RawMessage
	if json.Unmarshal(before, &objectBefore) != nil || json.Unmarshal(after, &objectAfter) != nil || len(objectBefore) != len(objectAfter) {
		return nil, false
	}
	for key, value := range objectBefore {
		more, only := flapsBetween(value, objectAfter[key], path+"."+key)
		if !only {
			return nil, false
		}
		fields = append(fields, more...)
	}
	return fields, true
}

func flapsBetweenLists(before, after []json.RawMessage, path string) (fields []flap, only bool) {
	if len(before) != len(after) {
		return nil, false
	}
	if len(before) > 1 && sameItems(before, after) {
		return []flap{{path: path}}, true
	}
	for i := range before {
		more, only := flapsBetween(before[i], after[i], path+"[]")
		if !only {
			return nil, false
		}
		for _, field := range more {
			if !slices.Contains(fields, field) {
				fields = append(fields, field)
			}
		}
	}
	return fields, true
}

// sameItems reports whether two lists are equal but for their order.
func sameItems(a, b []json.RawMessage) bool {
	compare := func(x, y json.RawMessage) int { return bytes.Compare(x, y) }
	return slices.CompareFunc(slices.SortedFunc(slices.Values(a), compare), slices.SortedFunc(slices.Values(b), compare), compare) == 0
}

// isLaterSecond reports whether two values are times in whole seconds, of which the second is the later.
func isLaterSecond(before, after json.RawMessage) bool {
	var first, second time.Time
	if json.Unmarshal(before, &first) != nil || json.Unmarshal(after, &second) != nil {
		return false
	}
	return !first.IsZero() && first.Nanosecond() == 0 && second.Nanosecond() == 0 && second.After(first)
}
