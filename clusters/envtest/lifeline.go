package envtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"
)

// A lifeline ties processes and a scratch folder to this process, however it ends. It is a FIFO
// that only this process holds open for writing. Shell watchers block reading it, and clean up when
// the kernel closes it. envtest starts its own children, so they are tied through launcher scripts.
type lifeline struct {
	dir     string
	fifo    *os.File
	janitor *exec.Cmd
}

// awaitCut opens the FIFO for writing as well at first, or it would block if the owner is already gone.
const awaitCut = `exec 3<>"$dir/lifeline" 4<"$dir/lifeline" 3>&-; read -r _ <&4`

// The watcher shares the program's process group, so the group's id cannot have been reused when it kills it.
// envtest probes --help only for flags that no supported version has.
// Without progress reports, etcd before 3.4.31 makes a watch with no resourceVersion time out.
const launcher = `#!/bin/sh
[ "$1" = --help ] && exit 0
echo $$ >"$0.pid"
/bin/sh -c 'dir=$1 group=$2; trap "kill -s KILL -- -$group" EXIT; ` + awaitCut + `' watcher "${0%%/*}" $$ </dev/null >/dev/null 2>&1 &
export GOGC=400
export ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL=1s
unset HTTP_PROXY http_proxy HTTPS_PROXY https_proxy
exec %s "$@"
`

func newLifeline() (_ *lifeline, err error) {
	dir, err := os.MkdirTemp("", "rolldrill-")
	if err != nil {
		return nil, err
	}
	l := &lifeline{dir: dir}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.fifo.Close(), os.RemoveAll(dir))
		}
	}()
	fifo := filepath.Join(dir, "lifeline")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		return nil, err
	}
	if l.fifo, err = os.OpenFile(fifo, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	// The second attempt covers a dying process that was still writing during the first.
	l.janitor = exec.Command("/bin/sh", "-c", `dir=$1; `+awaitCut+`; rm -rf "$dir" || { sleep 1; rm -rf "$dir"; }`, "janitor", dir)
	l.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return l, l.janitor.Start()
}

// tie writes a launcher of the program's name into the folder. It must be started as the leader of a new process group.
func (l *lifeline) tie(program string) error {
	script := filepath.Join(l.dir, filepath.Base(program))
	// A fork while the script is open for writing would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(script, fmt.Appendf(nil, launcher, shellescape.Quote(program)), 0o700)
}

// pid returns the process id of a tied program, or 0 if it has not started.
func (l *lifeline) pid(name string) int {
	text, _ := os.ReadFile(filepath.Join(l.dir, name+".pid"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// cut kills every tied program and removes the folder.
func (l *lifeline) cut() error {
	return errors.Join(l.fifo.Close(), l.janitor.Wait())
}
