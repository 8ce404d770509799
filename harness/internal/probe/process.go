package probe

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// tcpListen is the state that /proc gives a listening socket.
const tcpListen = 10

// members returns the processes of some process groups. Without /proc there are none.
func members(groups []int) procfs.Procs {
	all, _ := procfs.AllProcs()
	m := newMembership(groups)
	return slices.DeleteFunc(all, func(p procfs.Proc) bool { return !m.includes(p.PID) })
}

// A membership tells the processes of some process groups. If a group's leader has a PID namespace of its own,
// all in that count, since a wrapper such as tini gives its child a new group.
type membership struct {
	namespaces []string
	// groups has the answer for each process group that has been met.
	groups map[int]bool
}

var ownNamespace = sync.OnceValue(func() string { return pidNamespace(os.Getpid()) })

func newMembership(groups []int) membership {
	m := membership{groups: map[int]bool{}}
	for _, group := range groups {
		m.groups[group] = true
		if namespace := pidNamespace(group); namespace != "" && namespace != ownNamespace() {
			m.namespaces = append(m.namespaces, namespace)
		}
	}
	return m
}

func (m membership) includes(pid int) bool {
	group, err := syscall.Getpgid(pid)
	if err != nil {
		return false
	}
	included, known := m.groups[group]
	if known || m.namespaces == nil {
		return included
	}
	// A process that has just ended says nothing of its group.
	namespace := pidNamespace(pid)
	if namespace != "" {
		m.groups[group] = slices.Contains(m.namespaces, namespace)
	}
	return m.groups[group]
}

// pidNamespace returns "" if it cannot tell.
func pidNamespace(pid int) string {
	namespace, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/ns/pid")
	return namespace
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

// Process is one that runs. Its Executable is a path as the process itself would know it, or ends in that.
type Process struct {
	PID        int
	Executable string
}

// Line returns the Children of a process group if each has started the next, from the leader's own child down.
// It returns nil if one has started two.
func Line(group int) []Process {
	byParent := map[int]Process{}
	children := Children(group)
	for _, pid := range children {
		p, err := procfs.NewProc(pid)
		if err != nil {
			return nil
		}
		stat, err := p.Stat()
		if err != nil {
			return nil
		}
		executable, _ := p.Executable()
		byParent[stat.PPID] = Process{pid, executable}
	}
	var line []Process
	for parent := group; len(line) < len(children); parent = line[len(line)-1].PID {
		child, found := byParent[parent]
		if !found {
			return nil
		}
		line = append(line, child)
	}
	return line
}

// Threads looks at the threads of process groups. The zero value is ready for use by one goroutine.
type Threads struct {
	// busy is the process in which one was last seen running. It is the likeliest to have one still.
	busy int
	// groups are those that were asked about then.
	groups []int
}

// Running reports whether a thread of the process groups is on a CPU, or waiting for one or for a disk.
// A message on its way between programs shows in no queue, but it keeps some thread runnable however
// starved of CPU that thread is.
func (t *Threads) Running(groups []int) bool {
	if t.busy != 0 && slices.Equal(groups, t.groups) && running(t.busy) {
		return true
	}
	t.busy, t.groups = 0, groups
	// Most work is done by the leaders, and to find the other members takes long.
	if i := slices.IndexFunc(groups, running); i >= 0 {
		t.busy = groups[i]
		return true
	}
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
