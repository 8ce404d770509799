package binaries

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// releaseSites are the base URLs under which Kubernetes and etcd publish releases and checksums.
type releaseSites struct{ kubernetes, etcd string }

var official = releaseSites{
	kubernetes: "https://dl.k8s.io/release",
	etcd:       "https://github.com/etcd-io/etcd/releases/download",
}

func (s releaseSites) fetch(ctx context.Context, version, dir, _ string) error {
	if runtime.GOOS != "linux" {
		return errors.New("the Kubernetes servers are published for Linux only")
	}
	tag := "v" + version
	if strings.Count(version, ".") == 1 {
		latest, err := get(ctx, s.kubernetes+"/stable-"+version+".txt")
		if err != nil {
			return err
		}
		tag = strings.TrimSpace(string(latest))
	}
	for _, name := range []string{apiServer, controllerManager} {
		url := fmt.Sprintf("%s/%s/bin/linux/%s/%s", s.kubernetes, tag, runtime.GOARCH, name)
		program, err := getVerified(ctx, url, url+".sha256")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), program, 0o755); err != nil {
			return err
		}
	}
	base := s.etcd + "/" + etcdVersion
	archive, err := getVerified(ctx, fmt.Sprintf("%s/etcd-%s-linux-%s.tar.gz", base, etcdVersion, runtime.GOARCH), base+"/SHA256SUMS")
	if err != nil {
		return err
	}
	program, err := extract(archive, etcd)
	if err != nil {
		return fmt.Errorf("reading the etcd archive: %w", err)
	}
	return os.WriteFile(filepath.Join(dir, etcd), program, 0o755)
}

// getVerified accepts a checksum file that holds either a bare digest or "digest name" lines.
func getVerified(ctx context.Context, url, sumsURL string) ([]byte, error) {
	sums, err := get(ctx, sumsURL)
	if err != nil {
		return nil, err
	}
	body, err := get(ctx, url)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(body)
	for line := range strings.Lines(string(sums)) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		name = strings.TrimLeft(name, " *")
		if sum == hex.EncodeToString(digest[:]) && (name == "" || name == path.Base(url)) {
			return body, nil
		}
	}
	return nil, fmt.Errorf("%s does not match its checksum in %s", url, sumsURL)
}

func get(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := (&http.Client{Timeout: 15 * time.Minute}).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

func extract(archive []byte, name string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if err != nil {
			return nil, fmt.Errorf("looking for %s: %w", name, err)
		}
		if header.Typeflag == tar.TypeReg && path.Base(header.Name) == name {
			return io.ReadAll(files)
		}
	}
}
