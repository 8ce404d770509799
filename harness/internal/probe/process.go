package probe

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// tcpListen is the state that /proc gives a listening socket.
const tcpListen = 10

// members returns the processes of some process groups. Without /proc there are none.
func members(groups []int) procfs.Procs {
	all, _ := procfs.AllProcs()
	return slices.DeleteFunc(all, func(p procfs.Proc) bool { return !inGroups(p.PID, groups) })
}

// Children returns the processes of a process group, other than its leader.
func Children(group int) (pids []int) {
	for _, p := range members([]int{group}) {
		if p.PID != group {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func inGroups(pid int, groups []int) bool {
	group, err := syscall.Getpgid(pid)
	return err == nil && slices.Contains(groups, group)
}

// Threads looks at the threads of process groups. The zero value is ready for use by one goroutine.
type Threads struct {
	// busy is the process in which one was last seen running. It is the likeliest to have one still.
	busy int
}

// Running reports whether a thread of the process groups is on a CPU, or waiting for one or for a disk.
// A message on its way between programs shows in no queue, but it keeps some thread runnable however
// starved of CPU that thread is.
func (t *Threads) Running(groups []int) bool {
	if t.busy != 0 && inGroups(t.busy, groups) && running(t.busy) {
		return true
	}
	t.busy = 0
	for _, p := range members(groups) {
		if running(p.PID) {
			t.busy = p.PID
			break
		}
	}
	return t.busy != 0
}

// running reports whether a process has a runnable thread. It makes its own system calls, because it is
// called so often that package os and a parser would be most of the harness's work.
func running(pid int) bool {
	dir, err := os.Open(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		return false
	}
	defer dir.Close()
	threads, _ := dir.Readdirnames(0)
	// A thread's state follows its id, and its name of up to 15 bytes in parentheses.
	var stat [48]byte
	for _, thread := range threads {
		fd, err := unix.Openat(int(dir.Fd()), thread+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		n, _ := unix.Read(fd, stat[:])
		_ = unix.Close(fd)
		state := bytes.LastIndexByte(stat[:max(n, 0)], ')') + 2
		if state < n && (stat[state] == 'R' || stat[state] == 'D') {
			return true
		}
	}
	return false
}

// Listening returns the addresses at which a process group accepts TCP connections, in its own network.
func Listening(group int) []string {
	var descriptors []string
	for _, p := range members([]int{group}) {
		targets, _ := p.FileDescriptorTargets()
		descriptors = append(descriptors, targets...)
	}
	view, err := procfs.NewFS(fmt.Sprintf("/proc/%d", group))
	if err != nil {
		return nil
	}
	v4, _ := view.NetTCP()  //nolint:staticcheck // Its successor cannot look into another network namespace.
	v6, _ := view.NetTCP6() //nolint:staticcheck // The same holds for this one.
	var addresses []string
	for _, socket := range append(v4, v6...) {
		ip := socket.LocalAddr
		if ip.IsUnspecified() {
			ip = net.IPv4(127, 0, 0, 1)
		}
		if socket.St == tcpListen && ip.To4() != nil && slices.Contains(descriptors, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			addresses = append(addresses, net.JoinHostPort(ip.String(), strconv.FormatUint(socket.LocalPort, 10)))
		}
	}
	return addresses
}
