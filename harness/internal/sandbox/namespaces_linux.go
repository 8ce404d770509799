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

// podRange is made local in the sandbox, so that a listener can take any pod's address.
const podRange = "198.18.0.1/15"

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
	if err := setUpNetwork(spec.AnyAddress); err != nil {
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

func setUpNetwork(anyAddress bool) error {
	lo, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	pods, err := netlink.ParseAddr(podRange)
	if err != nil {
		return err
	}
	if err := netlink.LinkSetUp(lo); err != nil {
		return err
	}
	if err := netlink.AddrAdd(lo, pods); err != nil {
		return err
	}
	if !anyAddress {
		return nil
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

// receiveSocket reads a socket from the supervisor and puts it in the place of conn's own.
func receiveSocket(supervisor *net.UnixConn, conn syscall.RawConn) error {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := supervisor.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return errors.New("the sandbox has gone")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return err
	}
	defer unix.Close(fds[0])
	var dupErr error
	err = conn.Control(func(fd uintptr) { dupErr = unix.Dup3(fds[0], int(fd), unix.O_CLOEXEC) })
	return errors.Join(err, dupErr)
}
