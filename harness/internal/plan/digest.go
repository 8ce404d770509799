package plan

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// Digest returns a hash of the given settings and of all that the plan has read: the profile, the manifests,
// the releases, the tools and this program itself.
func (p *Plan) Digest(settings []byte) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	var releases []*release.Release
	for _, name := range slices.Sorted(maps.Keys(p.releases)) {
		releases = append(releases, p.withCompanions(name)...)
	}
	return p.digest(settings, p.manifests, releases, append([]string{self}, p.toolFiles...))
}

// digest hashes the profile with some settings, manifests, releases and other files.
func (p *Plan) digest(settings []byte, manifests []input.Manifest, releases []*release.Release, programs []string) (string, error) {
	hash := sha256.New()
	hash.Write(settings)
	encoder := json.NewEncoder(hash)
	if err := encoder.Encode(p.Profile); err != nil {
		return "", err
	}
	manifests = slices.Clone(manifests)
	for _, r := range releases {
		if err := errors.Join(encoder.Encode(r.Label), encoder.Encode(r.Pod), encoder.Encode(r.Image)); err != nil {
			return "", err
		}
		files, err := r.Files()
		if err != nil {
			return "", err
		}
		programs = append(programs, files...)
		if r.Workload != nil {
			manifests = append(manifests, *r.Workload)
		}
		manifests = slices.Concat(manifests, r.Manifests, r.Foreign)
	}
	for _, m := range manifests {
		hash.Write(m.JSON())
		if m.Status != nil {
			hash.Write(m.Status.JSON())
		}
	}
	for _, program := range programs {
		sum, err := hashProgram(program)
		if err != nil {
			return "", err
		}
		hash.Write(sum)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// programHashes caches hashes by a file's name, size and time, so that a matrix does not read a program for each cell.
var programHashes sync.Map

func hashProgram(file string) ([]byte, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(file, info.Size(), info.ModTime())
	if sum, known := programHashes.Load(key); known {
		return sum.([]byte), nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(content)
	programHashes.Store(key, sum[:])
	return sum[:], nil
}
