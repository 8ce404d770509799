package fesim

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
)

// A layout lists the columns of a result in groups. A group that is not present is left out.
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

func (e executor) showFrontends(_ []string) (*Table, error) {
	return layout{
		{e.at.atLeast("3.5"), "Id"},
		{true, "Name IP EditLogPort HttpPort QueryPort RpcPort Role ClusterId Join Alive ReplayedJournalId LastHeartbeat IsHelper ErrMsg StartTime Version"},
	}.table(e.rows(FE)), nil
}

func (e executor) showBackends(_ []string) (*Table, error) {
	return layout{
		{true, "BackendId " + nodeColumns + " TabletNum DataUsedCapacity AvailCapacity TotalCapacity UsedPct MaxDiskUsedPct"},
		{true, "ErrMsg Version Status DataTotalCapacity DataUsedPct CpuCores"},
		{e.at.atLeast("3.3"), "MemLimit"},
		{true, "NumRunningQueries MemUsedPct CpuUsedPct"},
		{e.at.atLeast("3.3"), "DataCacheMetrics Location"},
		{e.at.atLeast("3.4"), "StatusCode"},
		{e.catalog.sharedData, "StarletPort WorkerId"},
		{e.catalog.sharedData && e.at.atLeast("3.3"), "WarehouseName"},
	}.table(e.rows(BE)), nil
}

func (e executor) showComputeNodes(_ []string) (*Table, error) {
	return layout{
		{true, "ComputeNodeId " + nodeColumns + " ErrMsg Version CpuCores"},
		{e.at.atLeast("3.3"), "MemLimit"},
		{true, "NumRunningQueries MemUsedPct CpuUsedPct"},
		{e.at.atLeast("3.3"), "DataCacheMetrics"},
		{true, "HasStoragePath"},
		{e.at.atLeast("3.4"), "StatusCode"},
		{e.catalog.sharedData, "StarletPort WorkerId"},
		{e.catalog.sharedData && e.at.atLeast("3.3"), "WarehouseName TabletNum"},
	}.table(e.rows(CN)), nil
}

func (e executor) showWarehouses(_ []string) (*Table, error) {
	var rows []map[string]string
	for i, name := range append([]string{defaultWarehouse}, e.catalog.warehouses...) {
		nodes := e.catalog.filter(func(n *node) bool { return n.role != FE && n.warehouse == name })
		rows = append(rows, map[string]string{
			"Id": strconv.Itoa(i), "Name": name, "State": "AVAILABLE", "CurrentClusterCount": "1", "MaxClusterCount": "1", "StartedClusters": "1",
			"RunningSql": "0", "QueuedSql": "0", "NodeCount": strconv.Itoa(len(nodes)),
		})
	}
	return layout{
		{true, "Id Name State NodeCount CurrentClusterCount MaxClusterCount StartedClusters RunningSql QueuedSql CreatedOn ResumedOn UpdatedOn"},
		{e.at.atLeast("3.5"), "Property"},
		{true, "Comment"},
	}.table(rows), nil
}

func (e executor) rows(role string) (rows []map[string]string) {
	for _, n := range e.catalog.filter(func(n *node) bool { return n.role == role }) {
		rows = append(rows, e.cells(n))
	}
	return rows
}

// cells has a value for each column of every layout. Capacities and loads are constants.
func (e executor) cells(n *node) map[string]string {
	host, port, _ := net.SplitHostPort(n.address)
	id := strconv.Itoa(n.id)
	cells := map[string]string{
		"Id": id, "BackendId": id, "ComputeNodeId": id, "WorkerId": id, "ClusterId": strconv.Itoa(e.catalog.id), "IP": host, "EditLogPort": port, "HeartbeatPort": port,
		"Name": fmt.Sprintf("%s_%s_%d", host, port, n.added.UnixMilli()), "Role": "FOLLOWER", "WarehouseName": n.warehouse,
		"Alive": fmt.Sprint(n.seemsAlive(e.cluster.Now)), "Join": fmt.Sprint(n.process != nil), "IsHelper": fmt.Sprint(n.votes()),
		"SystemDecommissioned": fmt.Sprint(n.draining), "ClusterDecommissioned": "false", "TabletNum": strconv.Itoa(n.tablets),
		"StartTime": "NULL", "LastStartTime": "NULL", "LastHeartbeat": "NULL", "Version": "NULL", "ReplayedJournalId": "0",
		"ErrMsg": "java.net.ConnectException: Connection refused", "StatusCode": "DISCONNECTED",
		"DataUsedCapacity": "0.000 B", "AvailCapacity": "100.000 GB", "TotalCapacity": "100.000 GB", "DataTotalCapacity": "100.000 GB",
		"UsedPct": "0.00 %", "MaxDiskUsedPct": "0.00 %", "DataUsedPct": "0.00 %", "MemUsedPct": "0.00 %", "CpuUsedPct": "0.0 %",
		"CpuCores": "1", "MemLimit": "8.000GB", "NumRunningQueries": "0", "DataCacheMetrics": "N/A", "HasStoragePath": "false",
		"Status": `{"lastSuccessReportTabletsTime":"N/A"}`,
	}
	if n == e.catalog.leader {
		cells["Role"] = "LEADER"
	} else if n.observer {
		cells["Role"] = "OBSERVER"
	}
	ports := map[string]string{"HttpPort": "be_http_port", "BePort": "be_port", "BrpcPort": "brpc_port", "StarletPort": "starlet_port"}
	if n.role == FE {
		ports = map[string]string{"HttpPort": "http_port", "QueryPort": "query_port", "RpcPort": "rpc_port"}
	}
	for column, key := range ports {
		cells[column] = "0"
		if n.process != nil {
			cells[column] = n.process.Port(key)
		}
	}
	if p := n.process; p != nil {
		started := p.started.Format(time.DateTime)
		cells["Version"] = p.buildVersion()
		cells["LastStartTime"] = started
		cells["LastHeartbeat"] = time.Now().Format(time.DateTime)
		if n.lost != nil {
			cells["LastHeartbeat"] = n.lost.wall.Format(time.DateTime)
		}
		cells["ReplayedJournalId"] = strconv.Itoa(e.catalog.journal)
		if n.seemsAlive(e.cluster.Now) {
			cells["StartTime"] = started
			cells["ErrMsg"] = ""
			cells["StatusCode"] = "OK"
		}
	}
	return cells
}
