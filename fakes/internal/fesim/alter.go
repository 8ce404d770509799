package fesim

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
)

func addresses(list string) (found []string, err error) {
	for _, item := range quoted.FindAllString(list, -1) {
		address := strings.TrimSpace(unquote(item))
		host, port, _ := net.SplitHostPort(address)
		if n, err := strconv.ParseUint(port, 10, 16); host == "" || err != nil || n == 0 {
			return nil, failure("Invalid host port: %s", address)
		}
		if !slices.Contains(found, address) {
			found = append(found, address)
		}
	}
	return found, nil
}

func (c *Cluster) alterFrontend(_ *Process, args []string) (*Table, error) {
	list, err := addresses(args[2])
	if err != nil {
		return nil, err
	}
	address, observer := list[0], strings.EqualFold(args[1], "OBSERVER")
	if strings.EqualFold(args[0], "ADD") {
		host, _, _ := net.SplitHostPort(address)
		if c.filter(func(n *node) bool { return n.role == FE && n.host() == host }) != nil {
			return nil, failure("FE with the same host: %s already exists", host)
		}
		c.add(FE, address).observer = observer
		return nil, nil
	}
	switch n := c.find(FE, address); {
	case n == c.leader:
		return nil, failure("can not drop current master node.")
	case n == nil:
		return nil, failure("frontend does not exist[%s]", address)
	case n.observer != observer:
		return nil, failure("%s does not exist[%s]", strings.ToUpper(args[1]), address)
	default:
		c.remove(n)
		return nil, nil
	}
}

// alterNodes adds or drops all of the BEs or CNs, or none.
func (c *Cluster) alterNodes(_ *Process, args []string) (*Table, error) {
	adding, warehouse, force := strings.EqualFold(args[0], "ADD"), cmp.Or(args[3], defaultWarehouse), args[4] != ""
	role, noun := CN, "Compute node"
	if strings.EqualFold(args[1], "BACKEND") {
		role, noun = BE, "Backend"
	}
	list, err := addresses(args[2])
	if err != nil {
		return nil, err
	}
	if !c.hasWarehouse(warehouse) {
		return nil, failure("Warehouse name: %s not exist.", warehouse)
	}
	for _, address := range list {
		switch n := c.find(role, address); {
		case adding && n != nil:
			host, port, _ := net.SplitHostPort(address)
			return nil, failure("%s already exists with same host %s and port %s", noun, host, port)
		case adding:
		case n == nil, args[3] != "" && n.warehouse != warehouse:
			return nil, failure("%s does not exists[%s]", strings.ToLower(noun), address)
		case n.tablets > 0 && c.replication == 1 && !force:
			return nil, failure("Tables on the backend[%s] have only one replica. To avoid data loss, use DECOMMISSION, or FORCE", address)
		}
	}
	for _, address := range list {
		if adding {
			c.add(role, address).warehouse = warehouse
		} else {
			c.remove(c.find(role, address))
		}
	}
	return nil, nil
}

func (c *Cluster) decommission(_ *Process, args []string) (*Table, error) {
	list, err := addresses(args[1])
	if err != nil {
		return nil, err
	}
	for _, address := range list {
		if c.find(BE, address) == nil {
			return nil, failure("Backend does not exist[%s]", address)
		}
	}
	draining := !strings.EqualFold(args[0], "CANCEL")
	left := c.filter(func(n *node) bool { return n.keeps() && n.alive() && !slices.Contains(list, n.address) })
	if draining && len(left) < c.replication {
		return nil, failure("It will cause insufficient BE number if these BEs are decommissioned, because a table requires %d replicas", c.replication)
	}
	for _, address := range list {
		c.find(BE, address).draining = draining
	}
	return nil, nil
}

func (c *Cluster) hasWarehouse(name string) bool {
	return name == defaultWarehouse || slices.Contains(c.warehouses, name)
}

func (c *Cluster) addWarehouse(name string) {
	if !c.hasWarehouse(name) {
		c.warehouses = append(c.warehouses, name)
	}
}

// alterWarehouse plays the enterprise edition in shared-data mode, and the open-source one otherwise.
func (c *Cluster) alterWarehouse(_ *Process, args []string) (*Table, error) {
	creating, lenient, name := strings.EqualFold(args[0], "CREATE"), args[1] != "", args[2]
	switch exists := c.hasWarehouse(name); {
	case !c.sharedData:
		return nil, failure("Multi-Warehouse is not implemented")
	case creating && exists && !lenient:
		return nil, failure("Warehouse %s already exists.", name)
	case creating:
		c.addWarehouse(name)
	case !exists && !lenient:
		return nil, failure("Warehouse name: %s not exist.", name)
	case name == defaultWarehouse:
		return nil, failure("Can't drop the default warehouse")
	default:
		c.warehouses = slices.DeleteFunc(c.warehouses, func(other string) bool { return other == name })
		c.nodes = slices.DeleteFunc(c.nodes, func(n *node) bool { return n.warehouse == name })
	}
	return nil, nil
}
