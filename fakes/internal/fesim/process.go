package fesim

import (
	"cmp"
	"net"
	"time"

	"github.com/Masterminds/semver/v3"
)

// The roles of a process.
const (
	FE = "fe"
	BE = "be"
	CN = "cn"
)

// Process is one run of an FE, BE or CN.
type Process struct {
	Role, Host string
	Version    *semver.Version
	// Conf holds the entries of its config file.
	Conf map[string]string
	// Warehouse is the warehouse that a CN joins. It is "" for the default one.
	Warehouse string
	// Founder marks the FE that founds a cluster if it has no metadata, and no leader answers.
	Founder bool
	// Meta is where an FE keeps its metadata. nil stands for an empty volume of its own.
	Meta *Volume

	address string
	up      bool
	// admitted says that the process has found a leader, which it needs once. An FE opens its ports only after that.
	admitted bool
	// exit says why the process has ended by itself, or is "".
	exit     string
	started  time.Time
	settings map[string]string
}

func (p *Process) works() bool { return p.up && p.exit == "" }

// serves reports whether the process is an FE with its ports open.
func (p *Process) serves() bool { return p.Role == FE && p.works() && p.admitted }

func (p *Process) mayFound() bool { return p.Role == FE && p.Founder && p.Meta.isEmpty() }

// answersFor reports whether the process answers the heartbeats that are sent to a node.
func (p *Process) answersFor(n *node) bool {
	if n.role == FE {
		return p.serves() && p.Meta.node == n
	}
	return p.works() && p.Role == n.role && p.address == n.address
}

var defaultPorts = map[string]string{
	"edit_log_port": "9010", "http_port": "8030", "query_port": "9030", "rpc_port": "9020",
	"heartbeat_service_port": "9050", "be_port": "9060", "be_http_port": "8040", "brpc_port": "8060", "starlet_port": "9070",
}

// Port returns the port that a key of the config file stands for.
func (p *Process) Port(key string) string { return cmp.Or(p.Conf[key], defaultPorts[key]) }

// Handshake returns the version of MySQL that an FE claims to be.
func (p *Process) Handshake() string {
	if p.atLeast("3.4") {
		return "8.0.33"
	}
	return "5.1.0"
}

// ownAddress returns the host and port under which the process registers.
func (p *Process) ownAddress() string {
	if p.Role == FE {
		return net.JoinHostPort(p.Host, p.Port("edit_log_port"))
	}
	return net.JoinHostPort(p.Host, p.Port("heartbeat_service_port"))
}

func (p *Process) atLeast(release string) bool {
	return !p.Version.LessThan(semver.MustParse(release))
}

// buildVersion is the version as StarRocks prints it, with a commit hash at the end.
func (p *Process) buildVersion() string { return p.Version.String() + "-0000000" }
