// Package lifeline ties processes and a scratch folder to this process, however it ends.
package lifeline

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"al.essio.dev/pkg/shellescape"
)

// Line is a FIFO that only this process holds open for writing. Shell watchers block reading it, and
// clean up when the kernel closes it. envtest starts its own children, so they are tied through launcher scripts.
type Line struct {
	// Dir is the scratch folder.
	Dir string
	// Cut kills every tied program and removes the folder. It may be called more than once.
	Cut func() error
}

// awaitCut opens the FIFO for writing as well at first, or it would block if the owner is already gone.
const awaitCut = `exec 3<>"$dir/lifeline" 4<"$dir/lifeline" 3>&-; read -r _ <&4`

// The watcher shares the program's process group, so the group's id cannot have been reused when it kills it.
// envtest probes --help only for flags that no supported version has.
const launcher = `#!/bin/sh
[ "$1" = --help ] && exit 0
echo $$ >"$0.pid"
/bin/sh -c 'dir=$1 group=$2; trap "kill -s KILL -- -$group" EXIT; ` + awaitCut + `' watcher "${0%%/*}" $$ </dev/null >/dev/null 2>&1 &
%s
exec %s "$@"
`

// New makes a scratch folder. The shell commands in cleanup, if any, run just before the folder is removed.
func New(cleanup string) (_ *Line, err error) {
	dir, err := os.MkdirTemp("", "rolldrill-")
	defer func() {
		if err != nil {
			removeErr := os.RemoveAll(dir)
			err = errors.Join(fmt.Errorf("making a scratch folder: %w", err), removeErr)
		}
	}()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "lifeline")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	fifo, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	// The second attempt covers a dying process that was still writing during the first.
	janitor := exec.Command("/bin/sh", "-c", `dir=$1; `+awaitCut+"\n"+cleanup+"\n"+`rm -rf "$dir" || { sleep 1; rm -rf "$dir"; }`, "janitor", dir)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := janitor.Start(); err != nil {
		return nil, errors.Join(err, fifo.Close())
	}
	cut := func() error {
		closeErr := fifo.Close()
		waitErr := janitor.Wait()
		return errors.Join(closeErr, waitErr)
	}
	return &Line{Dir: dir, Cut: sync.OnceValue(cut)}, nil
}

// Tie writes a launcher of the program's name into the folder, which first runs the shell commands in prelude.
// It must be started as the leader of a new process group.
func (l *Line) Tie(program, prelude string) error {
	script := filepath.Join(l.Dir, filepath.Base(program))
	// A fork while the script is open for writing would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(script, fmt.Appendf(nil, launcher, prelude, shellescape.Quote(program)), 0o700)
}

// PID returns the process id of a tied program, or 0 if it has not started.
func (l *Line) PID(name string) int {
	text, _ := os.ReadFile(filepath.Join(l.Dir, name+".pid"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}
