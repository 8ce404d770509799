// Package gomodule writes a Go test that plays a scenario file. The test gets a module of its own, so that
// the versions of controller-runtime and client-go that rolldrill needs stay out of the operator's go.mod.
package gomodule

import (
	"bytes"
	"embed"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"golang.org/x/mod/semver"
)

// Files are those that Write writes.
var Files = []string{"go.mod", "upgrade_test.go"}

//go:embed *.tmpl
var templates embed.FS

// Write writes the module into the folder of a scenario.yaml that has these releases.
// The module requires this version of rolldrill, if that names a commit. It builds once a replace line names a clone.
func Write(dir, version string, releases map[string]string) error {
	var data struct {
		Version     string
		NeedsImages bool
	}
	// A build from outside a checkout is called (devel), and one from a changed checkout ends in +dirty.
	if semver.IsValid(version) && semver.Build(version) == "" {
		data.Version = version
	}
	for _, ref := range releases {
		data.NeedsImages = data.NeedsImages || strings.HasPrefix(ref, "image:") || strings.HasPrefix(ref, "helm:")
	}
	for _, name := range Files {
		var text bytes.Buffer
		if err := template.Must(template.ParseFS(templates, name+".tmpl")).Execute(&text, data); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}
