package matrixone

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/pelletier/go-toml"
)

const dataDir = "/var/lib/matrixone/data"

type sharedStorage struct {
	S3         *struct{ Type, Path, Endpoint string }
	FileSystem *struct{ Path string }
}

type storageCache struct{ MemoryCacheSize, DiskCacheSize string }

// inputs are all that a component's config depends on.
type inputs struct {
	kind, user, role string
	namespace, log   string
	storage          sharedStorage
	cache            storageCache
	proxied          bool
}

// A merger says how the user's config meets the operator's.
type merger struct {
	// deep merges the fileservice list by name, and otherwise the operator's replaces the user's.
	deep bool
	// cache also merges the cache tables.
	cache bool
	// reversed lists the entries backwards.
	reversed bool
}

func digest(text string) string {
	return fmt.Sprintf("%.7s", fmt.Sprintf("%x", xxhash.Sum64String(text)))
}

func (m merger) render(in inputs) (string, error) {
	user, err := toml.Load(in.user)
	if err != nil {
		return "", fmt.Errorf("spec.config: %w", err)
	}
	own, err := toml.Load(in.own())
	if err != nil {
		return "", err
	}
	m.overlay(user, own)
	if m.reversed {
		slices.Reverse(user.Get("fileservice").([]*toml.Tree))
	}
	// Going through a map drops the user's layout, such as which tables were inline.
	plain, err := toml.TreeFromMap(user.ToMap())
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = toml.NewEncoder(&text).Indentation("").Encode(plain)
	return text.String(), err
}

// overlay lays the operator's table over the user's.
func (m merger) overlay(user, own *toml.Tree) {
	for _, key := range own.Keys() {
		at := []string{key}
		value := own.GetPath(at)
		switch ours := value.(type) {
		case *toml.Tree:
			theirs, ok := user.GetPath(at).(*toml.Tree)
			if ok && (key != "cache" || m.cache) {
				m.overlay(theirs, ours)
				continue
			}
		case []*toml.Tree:
			theirs, ok := user.GetPath(at).([]*toml.Tree)
			if ok && m.deep && len(theirs) > 0 && theirs[0].Has("name") {
				value = m.byName(theirs, ours)
			}
		}
		user.SetPath(at, value)
	}
}

// byName merges two lists of tables. The operator's entries come first, each laid over the user's last entry
// of the same name. The user's other entries follow.
func (m merger) byName(theirs, ours []*toml.Tree) []*toml.Tree {
	theirs = slices.Clone(theirs)
	for i, entry := range ours {
		for j, candidate := range slices.Backward(theirs) {
			if name, _ := candidate.Get("name").(string); name == entry.Get("name") {
				m.overlay(candidate, entry)
				ours[i] = candidate
				theirs = slices.Delete(theirs, j, j+1)
				break
			}
		}
	}
	return append(ours, theirs...)
}

// own is the config that the operator would render if the user gave none.
func (in inputs) own() string {
	const minimalCache = "[fileservice.cache]\nmemory-capacity = '1B'\n"
	cache := minimalCache
	var service string
	switch in.kind {
	case logSet:
		service = fmt.Sprintf("service-type = 'LOG'\n[logservice]\ndeployment-id = %d\nlogservice-listen-address = '0.0.0.0:32001'", xxhash.Sum64String(in.log)>>1)
	case dnSet:
		cache = in.cache.table()
		service = "service-type = 'DN'\n[dn]\nlisten-address = '0.0.0.0:41010'\nport-base = 41010\n" +
			"LogtailServer.listen-address = '0.0.0.0:32003'\nlockservice.listen-address = '0.0.0.0:6003'"
	case cnSet:
		cache = in.cache.table()
		service = fmt.Sprintf("service-type = 'CN'\n[cn]\nport-base = 6002\nrole = %q\nlockservice.listen-address = '0.0.0.0:6003'", in.role)
		if in.proxied {
			service += "\nfrontend.proxy-enabled = true"
		}
	case proxySet:
		service = "service-type = 'PROXY'\n[proxy]\nlisten-address = '0.0.0.0:6001'"
	}
	return fmt.Sprintf("data-dir = %[1]q\n%[2]s\n[hakeeper-client]\ndiscovery-address = '%[3]s-log-discovery.%[4]s.svc:32001'\n"+
		"[[fileservice]]\nname = 'LOCAL'\nbackend = 'DISK'\ndata-dir = %[1]q\n", dataDir, service, in.log, in.namespace) +
		in.storage.entry("S3", "DISK", "data") + cache + in.storage.entry("ETL", "DISK-ETL", "etl") + minimalCache
}

func (s sharedStorage) entry(name, diskBackend, folder string) string {
	text := fmt.Sprintf("[[fileservice]]\nname = %q\n", name)
	if s.FileSystem != nil {
		return text + fmt.Sprintf("backend = %q\ndata-dir = %q\n", diskBackend, s.FileSystem.Path)
	}
	if s.S3 == nil {
		return text
	}
	backend := "S3"
	if s.S3.Type == "minio" {
		backend = "MINIO"
	}
	bucket, prefix, _ := strings.Cut(strings.Trim(s.S3.Path, "/"), "/")
	return text + fmt.Sprintf("backend = %q\n[fileservice.s3]\nendpoint = %q\nbucket = %q\nkey-prefix = %q\n",
		backend, cmp.Or(s.S3.Endpoint, "s3.us-west-2.amazonaws.com"), bucket, path.Join(prefix, folder))
}

func (c storageCache) table() (text string) {
	if c.MemoryCacheSize != "" {
		text += fmt.Sprintf("memory-capacity = %q\n", c.MemoryCacheSize+"B")
	}
	if c.DiskCacheSize != "" {
		text += fmt.Sprintf("disk-capacity = %q\ndisk-path = '/var/lib/matrixone/disk-cache'\n", c.DiskCacheSize+"B")
	}
	if text == "" {
		return ""
	}
	return "[fileservice.cache]\n" + text
}
