package fesim

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
)

func (e executor) alterFrontend(args []string) (*Table, error) {
	verb, kind := args[0], args[1]
	list, err := parseAddresses(args[2])
	if err != nil {
		return nil, err
	}
	address := list[0]
	observer := strings.EqualFold(kind, "OBSERVER")
	if strings.EqualFold(verb, "ADD") {
		host, _, _ := net.SplitHostPort(address)
		sameHost := e.catalog.filter(func(n *node) bool { return n.role == FE && n.host() == host })
		if len(sameHost) > 0 {
			return nil, failure("FE with the same host: %s already exists", host)
		}
		added := e.catalog.add(FE, address)
		added.observer = observer
		return nil, nil
	}
	n := e.catalog.find(FE, address)
	switch {
	case n == e.catalog.leader:
		return nil, failure("can not drop current master node.")
	case n == nil:
		return nil, failure("frontend does not exist[%s]", address)
	case n.observer != observer:
		return nil, failure("%s does not exist[%s]", strings.ToUpper(kind), address)
	}
	e.catalog.remove(n)
	return nil, nil
}

// nodeChange is a parsed statement that adds or drops BEs or CNs.
type nodeChange struct {
	role string
	// noun is what error messages call a node of the role.
	noun      string
	addresses []string
	// warehouse is "" if the statement names none.
	warehouse string
	force     bool
}

// alterNodes adds or drops all of the listed BEs or CNs, or none of them.
func (e executor) alterNodes(args []string) (*Table, error) {
	list, err := parseAddresses(args[2])
	if err != nil {
		return nil, err
	}
	change := nodeChange{role: CN, noun: "Compute node", addresses: list, warehouse: args[3], force: args[4] != ""}
	if strings.EqualFold(args[1], "BACKEND") {
		change.role, change.noun = BE, "Backend"
	}
	if change.warehouse != "" && !e.catalog.hasWarehouse(change.warehouse) {
		return nil, failure("Warehouse name: %s not exist.", change.warehouse)
	}
	if strings.EqualFold(args[0], "ADD") {
		return nil, e.addNodes(change)
	}
	return nil, e.dropNodes(change)
}

func (e executor) addNodes(change nodeChange) error {
	for _, address := range change.addresses {
		if e.catalog.find(change.role, address) != nil {
			host, port, _ := net.SplitHostPort(address)
			return failure("%s already exists with same host %s and port %s", change.noun, host, port)
		}
	}
	for _, address := range change.addresses {
		added := e.catalog.add(change.role, address)
		added.warehouse = cmp.Or(change.warehouse, defaultWarehouse)
	}
	return nil
}

func (e executor) dropNodes(change nodeChange) error {
	for _, address := range change.addresses {
		n := e.catalog.find(change.role, address)
		if n == nil || (change.warehouse != "" && n.warehouse != change.warehouse) {
			return failure("%s does not exists[%s]", strings.ToLower(change.noun), address)
		}
		if n.tablets > 0 && e.catalog.replication == 1 && !change.force {
			return failure("Tables on the backend[%s] have only one replica. To avoid data loss, use DECOMMISSION, or FORCE", address)
		}
	}
	for _, address := range change.addresses {
		e.catalog.remove(e.catalog.find(change.role, address))
	}
	return nil
}

func (e executor) decommission(args []string) (*Table, error) {
	list, err := parseAddresses(args[1])
	if err != nil {
		return nil, err
	}
	for _, address := range list {
		if e.catalog.find(BE, address) == nil {
			return nil, failure("Backend does not exist[%s]", address)
		}
	}
	draining := !strings.EqualFold(args[0], "CANCEL")
	left := e.catalog.filter(func(n *node) bool {
		return n.takesTablets() && n.seemsAlive(e.cluster.Now) && !slices.Contains(list, n.address)
	})
	if draining && len(left) < e.catalog.replication {
		return nil, failure("It will cause insufficient BE number if these BEs are decommissioned, because a table requires %d replicas", e.catalog.replication)
	}
	for _, address := range list {
		e.catalog.find(BE, address).draining = draining
	}
	return nil, nil
}

// alterWarehouse plays the enterprise edition in shared-data mode, and the open-source one otherwise.
func (e executor) alterWarehouse(args []string) (*Table, error) {
	creating := strings.EqualFold(args[0], "CREATE")
	hasIfClause := args[1] != ""
	name := args[2]
	exists := e.catalog.hasWarehouse(name)
	switch {
	case !e.catalog.sharedData:
		return nil, failure("Multi-Warehouse is not implemented")
	case creating && exists && !hasIfClause:
		return nil, failure("Warehouse %s already exists.", name)
	case creating:
		e.catalog.addWarehouse(name)
	case !exists && !hasIfClause:
		return nil, failure("Warehouse name: %s not exist.", name)
	case name == defaultWarehouse:
		return nil, failure("Can't drop the default warehouse")
	default:
		e.catalog.dropWarehouse(name)
	}
	return nil, nil
}

// parseAddresses returns the distinct addresses in a list of quoted "host:port" items.
func parseAddresses(list string) (found []string, err error) {
	for _, item := range quoted.FindAllString(list, -1) {
		address := strings.TrimSpace(unquote(item))
		host, port, _ := net.SplitHostPort(address)
		number, err := strconv.ParseUint(port, 10, 16)
		if host == "" || err != nil || number == 0 {
			return nil, failure("Invalid host port: %s", address)
		}
		if !slices.Contains(found, address) {
			found = append(found, address)
		}
	}
	return found, nil
}
