package plan

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

func (p *stepPlanner) exec(e Exec, at string) drill.Action {
	// An argument that names a file may be a script, so it goes into the digest as the program does.
	for _, word := range e.Command {
		info, err := os.Stat(word)
		if err == nil && info.Mode().IsRegular() {
			p.toolFiles = append(p.toolFiles, word)
		}
	}
	if e.Release != "" {
		r := p.catalog.lookUp(e.Release, at+".release")
		if r == nil {
			return nil
		}
		return drill.Exec(r.Tool(e.Command))
	}
	if len(e.Command) == 0 {
		p.report.add(at, "exec: there is no command")
		return nil
	}
	program, err := findProgram(p.origin, e.Command[0])
	if err != nil {
		p.report.add(at, err.Error())
		return nil
	}
	p.toolFiles = append(p.toolFiles, program)
	r := &release.Release{Label: filepath.Base(program), Program: program, Name: program}
	return drill.Exec(r.Tool(e.Command[1:]))
}

// findProgram looks for a bare name on PATH, and takes any other as a path from the scenario's file.
func findProgram(origin Origin, name string) (string, error) {
	if !strings.Contains(name, "/") {
		return exec.LookPath(name)
	}
	file, err := filepath.Abs(origin.Resolve(name))
	if err != nil {
		return "", err
	}
	return exec.LookPath(file)
}
