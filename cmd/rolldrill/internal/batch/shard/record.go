// Package shard keeps the record that a shard of a preflight leaves in its folder, and checks that the folders of a merge belong together.
package shard

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	recordFile = "shard.json"
	format     = "rolldrill/shard"
	version    = 1
)

// RunDir is the folder of the preflight's run, within that of a shard.
const RunDir = "preflight"

// Record is the content of shard.json.
type Record struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Shard   int    `json:"shard"`
	Shards  int    `json:"shards"`
	// Inputs has a digest or a value for each thing that all shards must have in common.
	Inputs map[string]string `json:"inputs"`
	// Empty says that the shard has no cluster, and so no trace.
	Empty bool `json:"empty,omitempty"`
	// Trace is the SHA-256 of the trace. It is "" until the run is over.
	Trace string `json:"trace,omitempty"`
}

func (r Record) isSound() bool {
	isNumbered := r.Shard >= 1 && r.Shard <= r.Shards
	return r.Format == format && r.Version >= 1 && isNumbered && len(r.Inputs) > 0 && (!r.Empty || r.Trace == "")
}

// Write saves the record in a shard's folder.
func (r Record) Write(dir string) error {
	r.Format, r.Version = format, version
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, recordFile), append(text, '\n'), 0o644)
}

// Seal saves the record with the hash of the trace in the folder.
func (r Record) Seal(dir string) (err error) {
	r.Trace, err = hashFile(tracePath(dir))
	if err != nil {
		return err
	}
	return r.Write(dir)
}

// Withdraw removes the record in a folder, if it has one. Any other file of that name stays.
func Withdraw(dir string) error {
	if _, err := readRecord(dir); err != nil {
		return nil //nolint:nilerr // What cannot be read as a record cannot vouch for a trace either.
	}
	return os.Remove(filepath.Join(dir, recordFile))
}

func tracePath(dir string) string { return filepath.Join(dir, RunDir, "trace.jsonl") }

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func readRecord(dir string) (Record, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return Record{}, err
	}
	path := filepath.Join(dir, recordFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, fmt.Errorf("%s has no %s; want the --out of a preflight with --shard", dir, recordFile)
	}
	if err != nil {
		return Record{}, err
	}
	var r Record
	err = json.Unmarshal(text, &r)
	switch {
	case r.Format == format && r.Version > version:
		return Record{}, fmt.Errorf("%s has version %d; this rolldrill reads up to version %d", path, r.Version, version)
	case err != nil || !r.isSound():
		return Record{}, fmt.Errorf("%s is damaged, or is not the record of a shard", path)
	}
	return r, nil
}
