package envtest

import (
	"bufio"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/rolldrill/rolldrill/clusters/cache"
)

// cachedFolders are those of etcd with which a later boot can begin. The others name a port, a certificate or a process.
var cachedFolders = []string{
	"/registry/apiextensions.k8s.io", "/registry/apiregistration.k8s.io", "/registry/priorityclasses",
	"/registry/clusterroles", "/registry/clusterrolebindings", "/registry/roles", "/registry/rolebindings",
}

const recordsFile = "records.json.gz"

// A cacheEntry holds what etcd held after a boot. It only saves time, so one that cannot be read or written is no error.
type cacheEntry struct {
	// name covers all that went into the records. It is "" if that is not known, and nothing is cached then.
	name string
	// records is nil if the entry is absent or damaged.
	records []record
}

func findEntry(ctx context.Context, binaries string, crds CRDs) cacheEntry {
	name, err := entryName(binaries, crds)
	if err != nil {
		return cacheEntry{}
	}
	entry := cacheEntry{name: name}
	dir, err := cache.Get(ctx, name, func(string) {}, func(string, string) error { return os.ErrNotExist })
	if err != nil {
		return entry
	}
	entry.records, err = readRecords(filepath.Join(dir, recordsFile), name)
	if err != nil {
		_ = os.RemoveAll(dir)
	}
	return entry
}

// entryName fails for an API server that is a script, since that may run anything.
func entryName(binaries string, crds CRDs) (string, error) {
	file, err := os.Open(filepath.Join(binaries, apiServer))
	if err != nil {
		return "", err
	}
	defer file.Close()
	program := bufio.NewReaderSize(file, 1<<20)
	if start, _ := program.Peek(2); string(start) == "#!" {
		return "", errors.New("it is a script")
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, program); err != nil {
		return "", err
	}
	fmt.Fprintln(digest, serverFlags, cachedFolders, crds.FieldManager)
	for _, manifest := range crds.Manifests {
		fmt.Fprintf(digest, "%s\n", manifest)
	}
	return fmt.Sprintf("etcd-%x", digest.Sum(nil)[:16]), nil
}

// fill caches what a store holds.
func (e cacheEntry) fill(ctx context.Context, from store) {
	if e.name == "" {
		return
	}
	_, _ = cache.Get(ctx, e.name, func(string) {}, func(dir, _ string) error {
		var all []record
		for _, folder := range cachedFolders {
			contents, err := from.read(ctx, folder)
			if err != nil {
				return err
			}
			all = append(all, contents.records()...)
		}
		return writeRecords(filepath.Join(dir, recordsFile), e.name, all)
	})
}

// writeRecords puts the entry's name in the file, so that no other entry's file can stand in for it.
func writeRecords(path, name string, records []record) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(file)
	compressed.Name = name
	encodeErr := json.NewEncoder(compressed).Encode(records)
	flushErr := compressed.Close()
	return errors.Join(encodeErr, flushErr, file.Close())
}

// readRecords reads the file to its end, where gzip checks its sum.
func readRecords(path, name string) ([]record, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	compressed, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	if compressed.Name != name {
		return nil, fmt.Errorf("%s belongs to %s", path, compressed.Name)
	}
	text, err := io.ReadAll(compressed)
	if err != nil {
		return nil, err
	}
	var records []record
	if err := json.Unmarshal(text, &records); err != nil {
		return nil, err
	}
	return records, nil
}
