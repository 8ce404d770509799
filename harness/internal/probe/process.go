package probe

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"syscall"

	"github.com/prometheus/procfs"
)

const tcpListen = 10

// members returns the processes of some process groups. Without /proc there are none.
func members(groups []int) procfs.Procs {
	all, _ := procfs.AllProcs()
	return slices.DeleteFunc(all, func(p procfs.Proc) bool {
		group, err := syscall.Getpgid(p.PID)
		return err != nil || !slices.Contains(groups, group)
	})
}

// Running reports whether a thread of the process groups is on a CPU, or waiting for one or for a disk.
// A message on its way between programs shows in no queue, but it keeps some thread runnable however
// starved of CPU that thread is.
func Running(groups []int) bool {
	for _, p := range members(groups) {
		threads, _ := procfs.AllThreads(p.PID)
		for _, thread := range threads {
			if stat, err := thread.Stat(); err == nil && (stat.State == "R" || stat.State == "D") {
				return true
			}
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
	v6, _ := view.NetTCP6() //nolint:staticcheck // Likewise.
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
