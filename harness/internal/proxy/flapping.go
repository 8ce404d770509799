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
	if err != nil {
		return false, err
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(body, &object) != nil || object["status"] == nil {
		return false, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.last == nil {
		d.last, d.flaps = map[string]writtenStatus{}, map[string]int{}
	}
	last := d.last[req.URL.Path]
	fields, only := reordered(last.status, object["status"], resource+" status")
	unproven := func(field string) bool { return d.flaps[field] < proofOfFlapping }
	if only && len(fields) > 0 && !slices.ContainsFunc(fields, unproven) {
		object["status"] = last.status
		body, err = json.Marshal(object)
		req.Body = io.NopCloser(bytes.NewReader(body))
		req.ContentLength = int64(len(body))
		req.GetBody = nil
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

// reordered names the lists whose order differs between two values. only is false if anything else differs too.
func reordered(before, after json.RawMessage, path string) (fields []string, only bool) {
	if bytes.Equal(before, after) {
		return nil, true
	}
	var listBefore, listAfter []json.RawMessage
	if json.Unmarshal(before, &listBefore) == nil && json.Unmarshal(after, &listAfter) == nil {
		if len(listBefore) > 1 && sameItems(listBefore, listAfter) {
			return []string{path}, true
		}
		return nil, false
	}
	var objectBefore, objectAfter map[string]json.RawMessage
	if json.Unmarshal(before, &objectBefore) != nil || json.Unmarshal(after, &objectAfter) != nil || len(objectBefore) != len(objectAfter) {
		return nil, false
	}
	for key, value := range objectBefore {
		more, only := reordered(value, objectAfter[key], path+"."+key)
		if !only {
			return nil, false
		}
		fields = append(fields, more...)
	}
	return fields, true
}

// sameItems sorts two lists, and reports whether they are then equal.
func sameItems(a, b []json.RawMessage) bool {
	compare := func(x, y json.RawMessage) int { return bytes.Compare(x, y) }
	slices.SortFunc(a, compare)
	slices.SortFunc(b, compare)
	return slices.CompareFunc(a, b, compare) == 0
}
