package envtest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// These keep a transaction within etcd's default limits.
const (
	maxTransactionKeys  = 128
	maxTransactionBytes = 1 << 20
)

// A record is a key of etcd with its value.
type record struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// contents are what a folder of etcd holds at one revision.
type contents struct {
	Header struct {
		Revision int64 `json:"revision,string"`
	} `json:"header"`
	Entries []struct {
		record
		// Revision is that of the last write to the key. The API server gives it as the object's resourceVersion.
		Revision int64 `json:"mod_revision,string"`
	} `json:"kvs"`
}

func (c contents) records() []record {
	var records []record
	for _, entry := range c.Entries {
		records = append(records, entry.record)
	}
	return records
}

// A store is an etcd, as its JSON gateway serves it.
type store struct{ url *url.URL }

// gateway has connections of its own, so that they can be closed.
var gateway = &http.Client{Transport: &http.Transport{}}

// read returns the contents of a folder, such as /registry/roles.
func (s store) read(ctx context.Context, folder string) (contents, error) {
	defer gateway.CloseIdleConnections()
	// A range ends before the key that is given, and "0" follows "/".
	request, err := json.Marshal(map[string][]byte{"key": []byte(folder + "/"), "range_end": []byte(folder + "0")})
	if err != nil {
		return contents{}, err
	}
	body, err := s.post(ctx, "range", request)
	if err != nil {
		return contents{}, err
	}
	var reply contents
	err = json.Unmarshal(body, &reply)
	return reply, err
}

// write puts records in as few transactions as it can.
func (s store) write(ctx context.Context, records []record) error {
	return s.commit(ctx, inBatches(records))
}

// replay fills an empty store so that each key has the revision that it had.
func (s store) replay(ctx context.Context, c contents) error { return s.commit(ctx, byRevision(c)) }

// byRevision returns one transaction for each revision. Where a write has since been overwritten, a filler takes its place.
func byRevision(c contents) [][]record {
	// An empty store is at revision 1.
	const first = 2
	transactions := make([][]record, c.Header.Revision-first+1)
	for _, entry := range c.Entries {
		transactions[entry.Revision-first] = append(transactions[entry.Revision-first], entry.record)
	}
	for i := range transactions {
		if transactions[i] == nil {
			transactions[i] = []record{{Key: []byte("/filler")}}
		}
	}
	return transactions
}

// commit makes transactions in order. Each takes one revision.
func (s store) commit(ctx context.Context, transactions [][]record) error {
	defer gateway.CloseIdleConnections()
	type operation struct {
		Put record `json:"request_put"`
	}
	for _, records := range transactions {
		var operations []operation
		for _, r := range records {
			operations = append(operations, operation{r})
		}
		request, err := json.Marshal(map[string][]operation{"success": operations})
		if err != nil {
			return err
		}
		if _, err := s.post(ctx, "txn", request); err != nil {
			return err
		}
	}
	return nil
}

// inBatches splits records into those of one transaction each. A large one goes alone, as it did when the API server wrote it.
func inBatches(records []record) [][]record {
	var batches [][]record
	size := 0
	for _, r := range records {
		size += len(r.Value)
		if batches == nil || size > maxTransactionBytes || len(batches[len(batches)-1]) == maxTransactionKeys {
			batches = append(batches, nil)
			size = len(r.Value)
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], r)
	}
	return batches
}

func (s store) post(ctx context.Context, method string, request []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url.JoinPath("v3/kv", method).String(), bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	resp, err := gateway.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd answered %s: %s", resp.Status, body)
	}
	return body, err
}
