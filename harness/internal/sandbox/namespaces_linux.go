package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// ownAddress is the sandbox's, in the range from which simulated pods get theirs.
const ownAddress = "198.18.0.1/15"

func processAttributes(isolate bool) (*syscall.SysProcAttr, error) {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if isolate {
		attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWUTS
		attributes.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return attributes, nil
}

// setUp gives the new namespaces their network, host name and files. It runs in the supervisor.
func setUp(spec Spec) error {
	if err := setUpNetwork(); err != nil {
		return fmt.Errorf("setting up loopback: %w", err)
	}
	if err := unix.Sethostname([]byte(spec.Hostname)); err != nil {
		return fmt.Errorf("setting the host name: %w", err)
	}
	if err := setUpFiles(spec); err != nil {
		return fmt.Errorf("setting up files: %w", err)
	}
	return nil
}

// setUpNetwork makes every IPv4 address local. A listener can then take that of any pod, and every dial can be seen.
func setUpNetwork() error {
	lo, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	// A resolver may offer no IPv4 address to a host that has none but loopback's.
	own, err := netlink.ParseAddr(ownAddress)
	if err != nil {
		return err
	}
	if err := netlink.LinkSetUp(lo); err != nil {
		return err
	}
	if err := netlink.AddrAdd(lo, own); err != nil {
		return err
	}
	return netlink.RouteAdd(&netlink.Route{
		LinkIndex: lo.Attrs().Index, Dst: &net.IPNet{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)},
		Type: unix.RTN_LOCAL, Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST,
	})
}

// setUpFiles switches to a root that shows the host's files, less those that lead to something real:
// the sockets under /run, and kubeconfigs. It then adds the spec's own files.
func setUpFiles(spec Spec) error {
	files := slices.Collect(maps.Keys(spec.Files))
	v := view{root: spec.Root, hidden: slices.Concat(files, spec.Hidden, []string{"/run", "/var/run"})}
	v.private = slices.Concat(v.hidden, spec.Dirs)
	if err := v.mountRoot(); err != nil {
		return err
	}
	if err := v.mirror("/"); err != nil {
		return err
	}
	// Some container runtimes refuse a new /proc. The host's then stays, which few programs notice.
	_ = unix.Mount("proc", filepath.Join(v.root, "proc"), "proc", 0, "")
	if err := unix.Chroot(v.root); err != nil {
		return err
	}
	if err := os.Chdir("/"); err != nil {
		return err
	}
	return addFiles(spec)
}

func addFiles(spec Spec) error {
	for _, dir := range spec.Dirs {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	for path, content := range spec.Files {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// A view shows the host's files on a tmpfs at root, and leaves out the hidden paths. Folders at or above a private
// path are rebuilt entry by entry, so that files can be added to them. All else is bind-mounted whole.
type view struct {
	root            string
	hidden, private []string
}

// mountRoot mounts the empty tmpfs, and keeps that and all later mounts from reaching the host.
func (v view) mountRoot() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", v.root, "tmpfs", 0, ""); err != nil {
		return err
	}
	// Otherwise a bind mount of a folder above the root would hold a copy of the root.
	return unix.Mount("", v.root, "", unix.MS_UNBINDABLE, "")
}

// mirror shows each entry of a host folder.
func (v view) mirror(dir string) error {
	// What the user cannot read is simply absent.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		// Entries of a folder such as /tmp come and go.
		err := v.show(path, entry)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (v view) show(path string, entry fs.DirEntry) error {
	target := filepath.Join(v.root, path)
	switch {
	case slices.Contains(v.hidden, path), path == v.root, entry.Type() == fs.ModeSocket:
		return nil
	case v.leadsToPrivate(path):
		if err := os.Mkdir(target, 0o755); err != nil {
			return err
		}
		return v.mirror(path)
	case entry.Type() == fs.ModeSymlink:
		link, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	case entry.IsDir():
		if err := os.Mkdir(target, 0o755); err != nil {
			return err
		}
		return unix.Mount(path, target, "", unix.MS_BIND|unix.MS_REC, "")
	default:
		if err := os.WriteFile(target, nil, 0o644); err != nil {
			return err
		}
		return unix.Mount(path, target, "", unix.MS_BIND, "")
	}
}

// leadsToPrivate reports whether a path is private, or a folder above a private path.
func (v view) leadsToPrivate(path string) bool {
	return slices.ContainsFunc(v.private, func(private string) bool { return strings.HasPrefix(private+"/", path+"/") })
}

// receiveSocket reads the descriptor of a socket from the supervisor.
func receiveSocket(supervisor *net.UnixConn) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := supervisor.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return 0, errors.New("the sandbox has gone")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return fds[0], nil
}

// replaceSocket puts a copy of a socket in the place of conn's own.
func replaceSocket(conn syscall.RawConn, socket int) error {
	var dupErr error
	err := conn.Control(func(fd uintptr) { dupErr = unix.Dup3(socket, int(fd), unix.O_CLOEXEC) })
	return errors.Join(err, dupErr)
}

// passOnlyDials has a raw TCP socket receive only the packets that open a connection: those with SYN and no ACK.
func passOnlyDials(socket int) error {
	const flagsInTCP, syn, ack = 13, 0x02, 0x10
	filter := []unix.SockFilter{
		{Code: unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH},
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_IND, K: flagsInTCP},
		{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: syn | ack},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: syn, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: maxHeaders},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
	return unix.SetsockoptSockFprog(socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
}
