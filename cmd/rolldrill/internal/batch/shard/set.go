package shard

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Folder is where a shard left its record and its trace.
type Folder struct {
	Record
	Dir string
}

// Set is the folders of different shards of one preflight, in order. It is never empty, but shards may be missing.
type Set []Folder

// Open reads the records in one or more folders. Its error lists each that is no shard, repeats one, or belongs to another preflight than the first.
func Open(dirs []string) (Set, error) {
	var set Set
	var errs []error
	for _, dir := range dirs {
		record, err := readRecord(dir)
		if err == nil && set != nil {
			err = set.admit(Folder{record, dir})
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("--merge: %w", err))
			continue
		}
		set = append(set, Folder{record, dir})
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	slices.SortFunc(set, func(a, b Folder) int { return a.Shard - b.Shard })
	return set, nil
}

func (s Set) admit(f Folder) error {
	if f.Shards != s[0].Shards {
		return fmt.Errorf("%s is one of %d shards, but %s is one of %d", f.Dir, f.Shards, s[0].Dir, s[0].Shards)
	}
	if err := s.Match(f.Dir, f.Inputs); err != nil {
		return err
	}
	for _, other := range s {
		if other.Shard == f.Shard {
			return fmt.Errorf("%s and %s are both shard %d of %d", other.Dir, f.Dir, f.Shard, f.Shards)
		}
	}
	return nil
}

// Match returns an error that names what differs, unless the shards were played with these inputs. The source says whose they are.
func (s Set) Match(source string, inputs map[string]string) error {
	both := maps.Clone(inputs)
	maps.Copy(both, s[0].Inputs)
	differing := slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return inputs[name] == s[0].Inputs[name] })
	if len(differing) == 0 {
		return nil
	}
	return fmt.Errorf("%s and %s are not of one preflight; they differ in: %s", s[0].Dir, source, strings.Join(differing, ", "))
}

// maxListed is how many missing shards an error lists.
const maxListed = 10

// Complete returns an error that lists the shards that are missing, if any is.
func (s Set) Complete() error {
	missing := s[0].Shards - len(s)
	if missing == 0 {
		return nil
	}
	var numbers []string
	for n := 1; len(numbers) < min(missing, maxListed); n++ {
		if !slices.ContainsFunc(s, func(f Folder) bool { return f.Shard == n }) {
			numbers = append(numbers, fmt.Sprint(n))
		}
	}
	if missing > maxListed {
		numbers = append(numbers, "...")
	}
	return fmt.Errorf("no folder has shard %s of %d", strings.Join(numbers, ", "), s[0].Shards)
}

// TracePath returns the path of the folder's trace, if that is as its run left it.
func (f Folder) TracePath() (string, error) {
	path := tracePath(f.Dir)
	if f.Trace == "" {
		return "", fmt.Errorf("shard %d of %d, in %s, did not finish", f.Shard, f.Shards, f.Dir)
	}
	sum, err := hashFile(path)
	if err != nil {
		return "", fmt.Errorf("shard %d of %d has no trace: %w", f.Shard, f.Shards, err)
	}
	if sum != f.Trace {
		return "", fmt.Errorf("the trace of shard %d of %d has been cut off, damaged or replaced: %s", f.Shard, f.Shards, path)
	}
	return path, nil
}
