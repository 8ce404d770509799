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

// A store is an etcd, as its JSON gateway serves it.
type store struct{ url *url.URL }

// read returns the records in a folder, such as /registry/roles.
func (s store) read(ctx context.Context, folder string) ([]record, error) {
	// A range ends before the key that is given, and "0" follows "/".
	request, err := json.Marshal(map[string][]byte{"key": []byte(folder + "/"), "range_end": []byte(folder + "0")})
	if err != nil {
		return nil, err
	}
	body, err := s.post(ctx, "range", request)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Records []record `json:"kvs"`
	}
	err = json.Unmarshal(body, &reply)
	return reply.Records, err
}

func (s store) write(ctx context.Context, records []record) error {
	type operation struct {
		Put record `json:"request_put"`
	}
	for _, batch := range inBatches(records) {
		var operations []operation
		for _, r := range batch {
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
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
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
