package harness

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// Digest is Validate, but also returns a hash of all that goes into a run: this program, the
// scenario, its files, its releases and Options.Command. A result stands for as long as that is the same.
func Digest(ctx context.Context, s Scenario, options Options) (string, error) {
	p, err := validate(ctx, s, options)
	if err != nil {
		return "", err
	}
	self, err := os.Executable()
	programs, hash := append([]string{self}, p.tools...), sha256.New()
	out := json.NewEncoder(hash)
	err = errors.Join(err, out.Encode(s), out.Encode(p.profile))
	fmt.Fprintln(hash, options.Seed, options.Kubernetes, os.Getenv("ROLLDRILL_KUBERNETES"), options.Binaries, options.sandbox(), options.WaitTimers, options.Kubeconfig, options.Cluster != nil, options.FEPods, options.Command)
	manifests := p.manifests
	for _, name := range slices.Sorted(maps.Keys(p.releases)) {
		for _, r := range append([]*release.Release{p.releases[name]}, p.releases[name].Companions...) {
			programs, manifests, err = append(programs, r.Program), append(manifests, r.Manifests...), errors.Join(err, out.Encode(r.Pod))
		}
	}
	for _, m := range manifests {
		hash.Write(m.JSON())
	}
	for _, program := range programs {
		sum, hashErr := hashProgram(program)
		hash.Write(sum)
		err = errors.Join(err, hashErr)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// programHashes saves reading a program for each cell of a matrix.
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
	sum := sha256.Sum256(content)
	if err == nil {
		programHashes.Store(key, sum[:])
	}
	return sum[:], err
}
