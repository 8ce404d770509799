package release

import (
	"path"
	"regexp"
	"strings"
)

// Rebase puts a folder in front of each relative path in a reference.
func Rebase(ref, dir string) string {
	if ref == "" {
		return ""
	}
	if IsFolder(ref) {
		return cleanFolder(prefixPath(dir, ref))
	}
	scheme, rest, _ := strings.Cut(ref, ":")
	location, query, hasQuery := strings.Cut(rest, "?")
	if locationIsPath(scheme, location) {
		location = prefixPath(dir, location)
	}
	if !hasQuery {
		return scheme + ":" + location
	}
	options := strings.Split(query, "&")
	for i, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if workload, program, found := strings.Cut(value, "="); found && name == "program" {
			options[i] = name + "=" + workload + "=" + rebaseProgram(program, dir)
		}
		if !optionIsPath(scheme, name, value) {
			continue
		}
		paths := strings.Split(value, ",")
		for j := range paths {
			paths[j] = prefixPath(dir, paths[j])
		}
		options[i] = name + "=" + strings.Join(paths, ",")
	}
	return scheme + ":" + location + "?" + strings.Join(options, "&")
}

// cleanFolder is path.Clean, except that it keeps the dot without which ./build:v1 would begin with a scheme.
func cleanFolder(dir string) string {
	dir = path.Clean(dir)
	if !IsFolder(dir) {
		return "./" + dir
	}
	return dir
}

var urlLogin = regexp.MustCompile(`://[^/@\s]*:[^/@\s]*@`)

// WithoutLogin cuts the user and the password out of each URL in a reference.
func WithoutLogin(ref string) string { return urlLogin.ReplaceAllString(ref, "://") }

// rebaseProgram is Rebase for the program of a workload.
func rebaseProgram(program, dir string) string {
	if program == noProgram {
		return program
	}
	return Rebase(program, dir)
}

// prefixPath is path.Join, except that it keeps the leading dot by which a path differs from an image or a chart.
func prefixPath(dir, name string) string {
	if path.IsAbs(name) || name == "" || dir == "." {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(name, "./")
}

func locationIsPath(scheme, location string) bool {
	switch scheme {
	case "folder":
		return true
	case "git":
		return !isRemote(location)
	case "image", "helm":
		return strings.HasPrefix(location, ".")
	}
	return false
}

// optionIsPath reports whether an option names files on this machine. The manifests of go: and git: lie in their source tree.
func optionIsPath(scheme, name, value string) bool {
	switch name {
	case "values", "operator", "manifests":
		return scheme == "image" || scheme == "helm"
	case "image":
		return strings.HasPrefix(value, ".")
	case "companion":
		return IsFolder(value)
	}
	return false
}
