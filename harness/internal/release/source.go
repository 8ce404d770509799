package release

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/clusters/cache"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// A source is a reference that must be turned into a folder: SCHEME:LOCATION[@VERSION][?OPTION=VALUE&...].
type source struct {
	scheme, location, version string
	options                   url.Values
	progress                  func(string)
}

// A syntax describes the references of one scheme.
type syntax struct {
	// form is shown to a user who gets it wrong.
	form      string
	versioned bool
	options   []string
}

var syntaxes = map[string]syntax{
	"folder": {form: "folder:PATH"},
	"go":     {form: "go:PACKAGE@VERSION", versioned: true, options: []string{"ldflags", "manifests"}},
	"git":    {form: "git:REPO@REV", versioned: true, options: []string{"package", "ldflags", "manifests"}},
	"image":  {form: "image:REF", options: []string{"binary", "manifests"}},
	"helm":   {form: "helm:CHART", options: []string{"version", "repo", "values", "set", "name", "namespace", "crds", "image", "binary", "operator"}},
}

// list returns an option's values, each of which may be several with commas.
func (s source) list(option string) (values []string) {
	for _, value := range s.options[option] {
		values = append(values, strings.Split(value, ",")...)
	}
	return values
}

// commonOptions do for any source what release.yaml does for a folder.
var commonOptions = []string{"arg", "env", "companion", "deployment", "program"}

func parseSource(ref string) (source, error) {
	scheme, rest, _ := strings.Cut(ref, ":")
	rest, query, _ := strings.Cut(rest, "?")
	want, known := syntaxes[scheme]
	if !known {
		schemes := append(slices.Collect(maps.Keys(syntaxes)), "builtin")
		return source{}, errors.New("want a folder, or " + input.Unknown("source", scheme, schemes))
	}
	malformed := errors.New("want " + want.form)
	s := source{scheme: scheme, location: rest}
	if want.versioned {
		at := strings.LastIndex(rest, "@")
		if at < 0 {
			return source{}, malformed
		}
		s.location, s.version = rest[:at], rest[at+1:]
		// With a colon after it, the @ was that of user@host:path.
		if s.version == "" || strings.Contains(s.version, ":") {
			return source{}, malformed
		}
	}
	// go, git and helm would take a leading dash for a flag.
	if s.location == "" || strings.HasPrefix(s.location, "-") || strings.HasPrefix(s.version, "-") {
		return source{}, malformed
	}
	options, err := parseOptions(query, slices.Concat(want.options, commonOptions))
	if err != nil {
		return source{}, err
	}
	s.options = options
	return s, nil
}

// parseOptions reads NAME=VALUE&NAME=VALUE. Unlike in a URL's query, a plus stays a plus.
func parseOptions(query string, valid []string) (url.Values, error) {
	options := url.Values{}
	for option := range strings.SplitSeq(query, "&") {
		if option == "" {
			continue
		}
		name, escaped, _ := strings.Cut(option, "=")
		if !slices.Contains(valid, name) {
			return nil, errors.New(input.Unknown("option", name, valid))
		}
		value, err := url.PathUnescape(escaped)
		if err != nil || value == "" {
			return nil, fmt.Errorf("option %q: want %s=VALUE, with & and %% written as %%26 and %%25", option, name)
		}
		options.Add(name, value)
	}
	return options, nil
}

var optionEscaper = strings.NewReplacer("%", "%25", "&", "%26")

// WithOption returns a reference with one more option.
func WithOption(ref, name, value string) string {
	if IsFolder(ref) {
		ref = "folder:" + ref
	}
	separator := "?"
	if strings.Contains(ref, "?") {
		separator = "&"
	}
	return ref + separator + name + "=" + optionEscaper.Replace(value)
}

// extras returns what the commonOptions add to a release.
func (s source) extras() extras {
	extra := extras{Args: s.options["arg"], Companions: s.options["companion"], Deployment: s.options.Get("deployment")}
	for _, assignment := range s.options["program"] {
		if extra.Programs == nil {
			extra.Programs = map[string]string{}
		}
		name, program, _ := strings.Cut(assignment, "=")
		extra.Programs[name] = program
	}
	for _, assignment := range s.options["env"] {
		name, value, _ := strings.Cut(assignment, "=")
		extra.Env = append(extra.Env, corev1.EnvVar{Name: name, Value: value})
	}
	return extra
}

// cacheFormat changes whenever a reference would now give another folder, so that none is reused that an older rolldrill made.
const cacheFormat = "2"

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// cached returns the source's folder in the cache, and has fill make it if it is not there yet.
// The key covers all that goes into the folder. exact is a version or commit that cannot move.
func (s source) cached(ctx context.Context, exact string, fill func(dir, scratch string) error) (string, error) {
	options := maps.Clone(s.options)
	maps.DeleteFunc(options, func(name string, _ []string) bool { return slices.Contains(commonOptions, name) })
	key := sha256.Sum256(fmt.Append(nil, []string{cacheFormat, s.scheme, s.location, exact, options.Encode(), runtime.GOOS, runtime.GOARCH}))
	return cache.Get(ctx, fmt.Sprintf("release-%.20s-%x", unsafeInName.ReplaceAllString(exact, "-"), key[:8]), s.progress, fill)
}
