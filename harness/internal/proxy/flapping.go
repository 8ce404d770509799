package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
)

// proofOfFlapping is how often a list must be reordered for no reason before its order is taken to be chance.
const proofOfFlapping = 5

// A damper ends the loop of an operator that lists things in a status in random order, and is woken by
// each such write. By itself the loop ends when the same order happens to come up twice. The damper
// makes that happen at once, so the run is still one that the operator could have had.
type damper struct {
	mu sync.Mutex
	// last holds each object's latest status, by URL path.
	last map[string]writtenStatus
	// flaps counts, by resource and field, the reorderings with no progress since the write before.
	flaps map[string]int
}

type writtenStatus struct {
	status   json.RawMessage
	progress int
}

// damp gives a status update the order of the last one, if that is all in which they differ. It reports whether it did.
func (d *damper) damp(req *http.Request, resource string, progress int) (damped bool, err error) {
	body, err := reread(&req.Body)
	var object map[string]json.RawMessage
	if err != nil || json.Unmarshal(body, &object) != nil || object["status"] == nil {
		return false, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.last == nil {
		d.last, d.flaps = map[string]writtenStatus{}, map[string]int{}
	}
	last := d.last[req.URL.Path]
	fields, only := reordered(last.status, object["status"], resource+" status")
	if only && fields != nil && !slices.ContainsFunc(fields, func(field string) bool { return d.flaps[field] < proofOfFlapping }) {
		object["status"] = last.status
		body, err = json.Marshal(object)
		req.Body, req.ContentLength, req.GetBody = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		return true, err
	}
	for _, field := range fields {
		if progress == last.progress {
			d.flaps[field]++
		}
	}
	d.last[req.URL.Path] = writtenStatus{object["status"], progress}
	return false, nil
}

// reordered names the lists whose order differs, if nothing else does.
func reordered(before, after json.RawMessage, path string) (fields []string, only bool) {
	if bytes.Equal(before, after) {
		return nil, true
	}
	var lists [2][]json.RawMessage
	if json.Unmarshal(before, &lists[0]) == nil && json.Unmarshal(after, &lists[1]) == nil {
		for _, list := range lists {
			slices.SortFunc(list, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
		}
		if len(lists[0]) > 1 && slices.EqualFunc(lists[0], lists[1], func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			return []string{path}, true
		}
		return nil, false
	}
	var objects [2]map[string]json.RawMessage
	if json.Unmarshal(before, &objects[0]) != nil || json.Unmarshal(after, &objects[1]) != nil || len(objects[0]) != len(objects[1]) {
		return nil, false
	}
	for key, value := range objects[0] {
		more, only := reordered(value, objects[1][key], path+"."+key)
		if !only {
			return nil, false
		}
		fields = append(fields, more...)
	}
	return fields, true
}
