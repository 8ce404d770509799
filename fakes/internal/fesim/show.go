package fesim

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
)

// A layout lists columns. Those in an entry of false are left out.
type layout []struct {
	present bool
	columns string
}

func (l layout) table(rows []map[string]string) *Table {
	t := &Table{}
	for _, part := range l {
		if part.present {
			t.Columns = append(t.Columns, strings.Fields(part.columns)...)
		}
	}
	for _, cells := range rows {
		row := make([]string, len(t.Columns))
		for i, column := range t.Columns {
			row[i] = cells[column]
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

const nodeColumns = "IP HeartbeatPort BePort HttpPort BrpcPort LastStartTime LastHeartbeat Alive SystemDecommissioned ClusterDecommissioned"

func (c *Cluster) showFrontends(at *Process, _ []string) (*Table, error) {
	return layout{
		{at.since("3.5"), "Id"},
		{true, "Name IP EditLogPort HttpPort QueryPort RpcPort Role ClusterId Join Alive ReplayedJournalId LastHeartbeat IsHelper ErrMsg StartTime Version"},
	}.table(c.rows(FE)), nil
}

func (c *Cluster) showBackends(at *Process, _ []string) (*Table, error) {
	return layout{
		{true, "BackendId " + nodeColumns + " TabletNum DataUsedCapacity AvailCapacity TotalCapacity UsedPct MaxDiskUsedPct"},
		{true, "ErrMsg Version Status DataTotalCapacity DataUsedPct CpuCores"},
		{at.since("3.3"), "MemLimit"},
		{true, "NumRunningQueries MemUsedPct CpuUsedPct"},
		{at.since("3.3"), "DataCacheMetrics Location"},
		{at.since("3.4"), "StatusCode"},
		{c.sharedData, "StarletPort WorkerId"},
		{c.sharedData && at.since("3.3"), "WarehouseName"},
	}.table(c.rows(BE)), nil
}

func (c *Cluster) showComputeNodes(at *Process, _ []string) (*Table, error) {
	return layout{
		{true, "ComputeNodeId " + nodeColumns + " ErrMsg Version CpuCores"},
		{at.since("3.3"), "MemLimit"},
		{true, "NumRunningQueries MemUsedPct CpuUsedPct"},
		{at.since("3.3"), "DataCacheMetrics"},
		{true, "HasStoragePath"},
		{at.since("3.4"), "StatusCode"},
		{c.sharedData, "StarletPort WorkerId"},
		{c.sharedData && at.since("3.3"), "WarehouseName TabletNum"},
	}.table(c.rows(CN)), nil
}

func (c *Cluster) showWarehouses(at *Process, _ []string) (*Table, error) {
	var rows []map[string]string
	for i, name := range append([]string{defaultWarehouse}, c.warehouses...) {
		rows = append(rows, map[string]string{
			"Id": strconv.Itoa(i), "Name": name, "State": "AVAILABLE", "CurrentClusterCount": "1", "MaxClusterCount": "1", "StartedClusters": "1",
			"RunningSql": "0", "QueuedSql": "0", "NodeCount": strconv.Itoa(len(c.filter(func(n *node) bool { return n.role != FE && n.warehouse == name }))),
		})
	}
	return layout{
		{true, "Id Name State NodeCount CurrentClusterCount MaxClusterCount StartedClusters RunningSql QueuedSql CreatedOn ResumedOn UpdatedOn"},
		{at.since("3.5"), "Property"},
		{true, "Comment"},
	}.table(rows), nil
}

func (c *Cluster) rows(role string) (rows []map[string]string) {
	for _, n := range c.filter(func(n *node) bool { return n.role == role }) {
		rows = append(rows, c.cells(n))
	}
	return rows
}

// cells has a value for each column of every layout. Capacities and loads are constants.
func (c *Cluster) cells(n *node) map[string]string {
	host, port, _ := net.SplitHostPort(n.address)
	id := strconv.Itoa(n.id)
	cells := map[string]string{
		"Id": id, "BackendId": id, "ComputeNodeId": id, "WorkerId": id, "ClusterId": "1", "IP": host, "EditLogPort": port, "HeartbeatPort": port,
		"Name": fmt.Sprintf("%s_%s_%d", host, port, n.added.UnixMilli()), "Role": "FOLLOWER", "WarehouseName": n.warehouse,
		"Alive": fmt.Sprint(n.alive()), "Join": fmt.Sprint(n.last != nil), "IsHelper": fmt.Sprint(n.votes()),
		"SystemDecommissioned": fmt.Sprint(n.draining), "ClusterDecommissioned": "false", "TabletNum": strconv.Itoa(n.tablets),
		"StartTime": "NULL", "LastStartTime": "NULL", "LastHeartbeat": "NULL", "Version": "NULL", "ReplayedJournalId": "0",
		"ErrMsg": "java.net.ConnectException: Connection refused", "StatusCode": "DISCONNECTED",
		"DataUsedCapacity": "0.000 B", "AvailCapacity": "100.000 GB", "TotalCapacity": "100.000 GB", "DataTotalCapacity": "100.000 GB",
		"UsedPct": "0.00 %", "MaxDiskUsedPct": "0.00 %", "DataUsedPct": "0.00 %", "MemUsedPct": "0.00 %", "CpuUsedPct": "0.0 %",
		"CpuCores": "1", "MemLimit": "8.000GB", "NumRunningQueries": "0", "DataCacheMetrics": "N/A", "HasStoragePath": "false",
		"Status": `{"lastSuccessReportTabletsTime":"N/A"}`,
	}
	if n == c.leader {
		cells["Role"] = "LEADER"
	} else if n.observer {
		cells["Role"] = "OBSERVER"
	}
	ports := map[string]string{"HttpPort": "be_http_port", "BePort": "be_port", "BrpcPort": "brpc_port", "StarletPort": "starlet_port"}
	if n.role == FE {
		ports = map[string]string{"HttpPort": "http_port", "QueryPort": "query_port", "RpcPort": "rpc_port"}
	}
	for column, key := range ports {
		if cells[column] = "0"; n.last != nil {
			cells[column] = n.last.Port(key)
		}
	}
	if p := n.last; p != nil {
		started := p.started.Format(time.DateTime)
		cells["Version"], cells["LastStartTime"], cells["LastHeartbeat"] = p.build(), started, started
		cells["ReplayedJournalId"] = strconv.Itoa(c.journal)
		if p.up {
			cells["StartTime"], cells["LastHeartbeat"], cells["ErrMsg"], cells["StatusCode"] = started, time.Now().Format(time.DateTime), "", "OK"
		}
	}
	return cells
}
