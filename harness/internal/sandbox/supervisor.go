package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

const (
	supervisorName = "rolldrill-sandbox"
	lineFD         = 3

	requestStart byte = 's'
	requestTCP   byte = 't'
	requestUDP   byte = 'u'
)

// The supervisor must take over before main, which in a user's test binary is not ours.
func init() {
	if len(os.Args) > 0 && os.Args[0] == supervisorName {
		finish(supervise())
	}
}

// finish ends the supervisor and the program. As the first process of a PID namespace it is immune
// to its own signal, and its exit kills whatever has left the process group.
func finish(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = syscall.Kill(0, syscall.SIGKILL)
	os.Exit(1)
}

func supervise() error {
	var spec Spec
	if err := json.NewDecoder(os.Stdin).Decode(&spec); err != nil {
		return err
	}
	syscall.CloseOnExec(lineFD)
	if spec.Isolate {
		if err := furnish(spec); err != nil {
			return err
		}
	}
	line := os.NewFile(lineFD, "line")
	request := make([]byte, 1)
	if _, err := line.Write(request); err != nil {
		return err
	}
	for {
		if n, _ := line.Read(request); n == 0 {
			return nil
		}
		if request[0] == requestStart {
			go run(spec)
		} else if err := sendSocket(request[0]); err != nil {
			return err
		}
	}
}

func run(spec Spec) {
	cmd := &exec.Cmd{Path: spec.Path, Args: spec.Args, Env: spec.Env, Dir: spec.WorkDir, Stdout: os.Stdout, Stderr: os.Stderr}
	if err := cmd.Run(); err != nil {
		finish(err)
	}
	finish(fmt.Errorf("%s", cmd.ProcessState))
}

func sendSocket(request byte) error {
	kind := syscall.SOCK_STREAM
	if request == requestUDP {
		kind = syscall.SOCK_DGRAM
	}
	// The program, if it is starting just now, must not inherit the socket.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, kind, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	if err := syscall.SetNonblock(fd, true); err != nil {
		return err
	}
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return err
	}
	return syscall.Sendmsg(lineFD, []byte{request}, syscall.UnixRights(fd), nil, 0)
}
