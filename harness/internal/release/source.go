package release

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/clusters/cache"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// A source is a reference that must be turned into a folder: SCHEME:WHAT[@VERSION][?OPTION=VALUE&...].
type source struct {
	scheme, what, version string
	options               url.Values
	progress              func(string)
}

var sources = map[string]struct {
	form    string
	options []string
}{
	"go":    {"go:PACKAGE@VERSION", []string{"ldflags", "manifests"}},
	"git":   {"git:REPO@REV", []string{"package", "ldflags", "manifests"}},
	"image": {"image:REF", []string{"binary", "manifests"}},
	"helm":  {"helm:CHART", []string{"version", "repo", "values", "set", "name", "namespace", "image", "binary", "operator"}},
}

// list returns an option's values, each of which may be several with commas.
func (s source) list(option string) (values []string) {
	for _, value := range s.options[option] {
		values = append(values, strings.Split(value, ",")...)
	}
	return values
}

// Rebase makes the paths in a reference relative to a folder. After image: and helm:, a path starts with a dot.
func Rebase(ref, dir string) string {
	join := func(name string) string {
		if path.IsAbs(name) || name == "" || dir == "." {
			return name
		}
		return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(name, "./")
	}
	if IsFolder(ref) {
		if ref == "" {
			return ref
		}
		return path.Clean(join(ref))
	}
	scheme, rest, _ := strings.Cut(ref, ":")
	what, query, hasQuery := strings.Cut(rest, "?")
	published := scheme == "image" || scheme == "helm"
	if scheme == "git" && !isRemote(what) || published && strings.HasPrefix(what, ".") {
		what = join(what)
	}
	options := strings.Split(query, "&")
	for i, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if published && slices.Contains([]string{"values", "operator", "manifests"}, name) || name == "image" && strings.HasPrefix(value, ".") || name == "companion" && IsFolder(value) {
			paths := strings.Split(value, ",")
			for j := range paths {
				paths[j] = join(paths[j])
			}
			options[i] = name + "=" + strings.Join(paths, ",")
		}
	}
	if hasQuery {
		what += "?" + strings.Join(options, "&")
	}
	return scheme + ":" + what
}

// commonOptions do for any source what release.yaml does for a folder.
var commonOptions = []string{"arg", "env", "companion"}

func parseSource(ref string) (source, error) {
	scheme, rest, _ := strings.Cut(ref, ":")
	rest, query, _ := strings.Cut(rest, "?")
	kind, known := sources[scheme]
	if !known {
		return source{}, errors.New("want a folder, or " + input.Unknown("source", scheme, append(slices.Collect(maps.Keys(sources)), "builtin")))
	}
	s := source{scheme: scheme, what: rest, options: url.Values{}}
	if strings.Contains(kind.form, "@") {
		i := strings.LastIndex(rest, "@")
		if i < 1 || i == len(rest)-1 || strings.Contains(rest[i:], ":") {
			return s, errors.New("want " + kind.form)
		}
		s.what, s.version = rest[:i], rest[i+1:]
	}
	if s.what == "" || strings.HasPrefix(s.what, "-") || strings.HasPrefix(s.version, "-") {
		return s, errors.New("want " + kind.form)
	}
	for option := range strings.SplitSeq(query, "&") {
		name, escaped, _ := strings.Cut(option, "=")
		value, err := url.PathUnescape(escaped)
		switch valid := slices.Concat(kind.options, commonOptions); {
		case option == "":
		case !slices.Contains(valid, name):
			return s, errors.New(input.Unknown("option", name, valid))
		case err != nil || value == "":
			return s, fmt.Errorf("option %q: want %s=VALUE, with & and %% written as %%26 and %%25", option, name)
		default:
			s.options.Add(name, value)
		}
	}
	return s, nil
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// cached keys an entry by all that goes into it. exact is a version or commit that cannot move.
func (s source) cached(ctx context.Context, exact string, fill func(dir, scratch string) error) (string, error) {
	options := maps.Clone(s.options)
	maps.DeleteFunc(options, func(name string, _ []string) bool { return slices.Contains(commonOptions, name) })
	key := sha256.Sum256(fmt.Append(nil, []string{s.scheme, s.what, exact, options.Encode(), runtime.GOOS, runtime.GOARCH}))
	return cache.Get(ctx, fmt.Sprintf("release-%.20s-%x", unsafeInName.ReplaceAllString(exact, "-"), key[:8]), s.progress, fill)
}

// usualManifests are tried in turn if none are named.
var usualManifests = []string{"bundle.yaml", "dist/install.yaml", "deploy", "manifests"}

// copyManifests fills dir/manifests from a source tree.
func (s source) copyManifests(tree, dir string) error {
	paths := s.list("manifests")
	for _, usual := range usualManifests {
		if _, err := os.Stat(filepath.Join(tree, usual)); err == nil && paths == nil {
			paths = []string{usual}
		}
	}
	if paths == nil {
		return errors.New("there is no bundle.yaml, dist/install.yaml, deploy or manifests; name the paths, as in ?manifests=config/crd,config/rbac")
	}
	for i, path := range paths {
		matches, _ := filepath.Glob(filepath.Join(tree, path))
		if !filepath.IsLocal(path) || matches == nil {
			return fmt.Errorf("manifests: the source has nothing at %q", path)
		}
		for j, match := range matches {
			if err := copyPath(match, filepath.Join(dir, "manifests", fmt.Sprintf("%02d-%02d-%s", i, j, filepath.Base(match)))); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyPath(from, to string) error {
	if info, err := os.Stat(from); err == nil && info.IsDir() {
		return os.CopyFS(to, os.DirFS(from))
	}
	data, err := os.ReadFile(from)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o644)
}
