package fe_test

import (
	"bytes"
	"database/sql"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/fakes/fe"
	"github.com/rolldrill/rolldrill/fakes/sqlrows"
)

type client struct {
	*WithT
	*fe.Server
	db *sql.DB
}

func start(t *testing.T, config fe.Config) client {
	c := client{WithT: NewWithT(t), Server: fe.Start(t, config)}
	var err error
	c.db, err = sql.Open("mysql", c.DSN+"?maxAllowedPacket=100000000")
	c.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = c.db.Close() })
	return c
}

func (c client) exec(statement string) error {
	_, err := c.db.Exec(statement)
	return err
}

func (c client) table(statement string) (columns []string, cells [][]string) {
	rows, err := c.db.Query(statement)
	c.Expect(err).NotTo(HaveOccurred())
	columns, cells, err = sqlrows.Read(rows)
	c.Expect(err).NotTo(HaveOccurred())
	return columns, cells
}

// column reads like "12 12 0".
func (c client) column(statement, name string) string {
	rows, err := c.db.Query(statement)
	c.Expect(err).NotTo(HaveOccurred())
	found, err := sqlrows.Maps(rows)
	c.Expect(err).NotTo(HaveOccurred())
	var cells []string
	for _, row := range found {
		cells = append(cells, row[name])
	}
	return strings.Join(cells, " ")
}

func TestColumnsFollowVersionAndRunMode(t *testing.T) {
	for _, c := range []struct {
		config             fe.Config
		what, first, last  string
		columns, handshake int
	}{
		{fe.Config{Version: "3.3.10"}, "FRONTENDS", "Name", "Version", 16, 5},
		{fe.Config{Version: "3.5.1"}, "FRONTENDS", "Id", "Version", 17, 8},
		{fe.Config{Version: "3.1.5"}, "BACKENDS", "BackendId", "CpuUsedPct", 26, 5},
		{fe.Config{Version: "3.3.10"}, "BACKENDS", "BackendId", "Location", 29, 5},
		{fe.Config{Version: "3.4.0", SharedData: true}, "BACKENDS", "BackendId", "WarehouseName", 33, 8},
		{fe.Config{Version: "3.2.0"}, "COMPUTE NODES", "ComputeNodeId", "HasStoragePath", 18, 5},
		{fe.Config{Version: "3.2.0", SharedData: true}, "COMPUTE NODES", "ComputeNodeId", "WorkerId", 20, 5},
		{fe.Config{Version: "3.4.0", SharedData: true}, "COMPUTE NODES", "ComputeNodeId", "TabletNum", 25, 8},
	} {
		c.config.Backends, c.config.ComputeNodes = 1, 1
		s := start(t, c.config)
		columns, cells := s.table("SHOW " + c.what)
		s.Expect([]string{columns[0], columns[len(columns)-1]}).To(Equal([]string{c.first, c.last}), "%v", c)
		s.Expect(cells).To(ConsistOf(And(HaveLen(c.columns), Not(ContainElement("NULL")))), "%v", c)
		s.Expect(s.column("SELECT version()", "version()")[0] - '0').To(BeEquivalentTo(c.handshake))
	}
}

func TestWritesNeedAMajorityOfRegisteredFollowers(t *testing.T) {
	c := start(t, fe.Config{Frontends: 3})
	c.SetAlive("fe-2", false)
	c.Expect(c.exec(`ALTER SYSTEM ADD OBSERVER "watcher:9010"`)).To(Succeed())
	c.Expect(c.column("SHOW FRONTENDS", "Alive")).To(Equal("true true false false"))
	c.Expect(c.exec(`ALTER SYSTEM DROP FOLLOWER "fe-0:9010"`)).To(MatchError(ContainSubstring("can not drop current master node")))

	c.SetAlive("fe-1", false)
	for _, forwarded := range []string{"SHOW FRONTENDS", `ALTER SYSTEM DROP FOLLOWER "fe-2:9010"`, `ADMIN SET FRONTEND CONFIG ("disable_balance" = "true")`} {
		c.Expect(c.exec(forwarded)).To(MatchError(ContainSubstring("no leader")))
	}
	c.Expect(c.column("SHOW PROC '/frontends'", "Role")).To(Equal("FOLLOWER FOLLOWER FOLLOWER OBSERVER"))

	c.SetAlive("fe-1", true)
	c.Expect(c.exec(`ALTER SYSTEM ADD FOLLOWER "absent:9010"`)).To(Succeed())
	c.Expect(c.exec("SHOW FRONTENDS")).To(MatchError(ContainSubstring("no leader")), "2 of 4 is no majority")
}

func TestSettingsBelongToEachFE(t *testing.T) {
	c := start(t, fe.Config{Frontends: 3, Version: "3.5.0"})
	c.SetAlive("fe-0", false)
	c.Expect(c.exec("SELECT 1")).NotTo(Succeed())
	c.SetAlive("fe-0", true)
	c.Expect(c.column("SHOW FRONTENDS", "Role")).To(Equal("FOLLOWER LEADER FOLLOWER"))
	c.Expect(c.exec(`ADMIN SET FRONTEND CONFIG ("max_balancing_tablets" = "7")`)).To(Succeed())
	c.Expect(c.exec(`ADMIN SET FRONTEND CONFIG ("max_balancing_tablets" = "8") WITH PERSISTENT`)).To(MatchError(ContainSubstring("not persisted")))
	c.Expect(c.exec(`ADMIN SET FRONTEND CONFIG ("nothing" = "8")`)).To(MatchError(HavePrefix("Error 5102 (F0000)")))
	c.Expect(c.exec(`ADMIN SET FRONTEND CONFIG ("disable_balance" = "true", "max_balancing_tablets" = "8")`)).To(MatchError(HavePrefix("Error 1064")))
	c.Expect(c.column(`ADMIN SHOW FRONTEND CONFIG LIKE 'max_balancing%'`, "Value")).To(Equal("7"))
	c.Expect(start(t, fe.Config{Version: "2.5.3"}).column(`ADMIN SHOW FRONTEND CONFIG LIKE 'max\_scheduling_tablets'`, "Value")).To(Equal("2000"))
}

func TestDecommission(t *testing.T) {
	c := start(t, fe.Config{Backends: 4})
	c.Expect(c.column("SHOW BACKENDS", "TabletNum")).To(Equal("9 9 9 9"))
	c.Expect(c.exec(`ALTER SYSTEM DECOMMISSION BACKEND "be-2:9050", "be-3:9050"`)).To(MatchError(ContainSubstring("insufficient BE number")))
	c.Expect(c.exec(`ALTER SYSTEM DECOMMISSION BACKEND "be-3:9050"`)).To(Succeed())
	c.Expect(c.column("SHOW BACKENDS", "SystemDecommissioned")).To(Equal("false false false true"))
	c.Expect(c.column("SHOW BACKENDS", "TabletNum")).To(Equal("12 12 12"))

	c = start(t, fe.Config{Backends: 1})
	c.Expect(c.exec(`ALTER SYSTEM DROP BACKEND "be-0:9050"`)).To(MatchError(ContainSubstring("only one replica")))
	c.Expect(c.exec(`ALTER SYSTEM DROP BACKEND "be-0:9050" FORCE`)).To(Succeed())
	c.Expect(c.column("SHOW BACKENDS", "IP")).To(BeEmpty(), "a dropped BE stays out until it restarts")
}

func TestWarehouses(t *testing.T) {
	c := start(t, fe.Config{SharedData: true, ComputeNodes: 1})
	c.Expect(c.exec(`ALTER SYSTEM ADD COMPUTE NODE "w-0:9050" INTO WAREHOUSE w`)).To(MatchError(ContainSubstring("not exist")))
	for _, statement := range []string{"CREATE WAREHOUSE w", "CREATE WAREHOUSE IF NOT EXISTS w", `ALTER SYSTEM ADD COMPUTE NODE "w-0:9050" INTO WAREHOUSE w`} {
		c.Expect(c.exec(statement)).To(Succeed())
	}
	c.Expect(c.column("SHOW COMPUTE NODES", "WarehouseName")).To(Equal("default_warehouse w"))
	c.Expect(c.exec(`ALTER SYSTEM DROP COMPUTE NODE "cn-0:9050" FROM WAREHOUSE w`)).To(MatchError(ContainSubstring("compute node does not exists")))
	c.Expect(c.exec("DROP WAREHOUSE w")).To(Succeed())
	c.Expect(c.column("SHOW WAREHOUSES", "NodeCount")).To(Equal("1"))
	c.Expect(start(t, fe.Config{}).exec("CREATE WAREHOUSE w")).To(MatchError(ContainSubstring("Multi-Warehouse is not implemented")))
}

func TestBadClientsEndAlone(t *testing.T) {
	c := start(t, fe.Config{})
	bystander, err := c.db.Conn(t.Context())
	c.Expect(err).NotTo(HaveOccurred())
	defer bystander.Close()
	dial := func() *net.TCPConn {
		conn, err := net.Dial("tcp", c.Addr)
		c.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(func() { _ = conn.Close() })
		return conn.(*net.TCPConn)
	}
	dial()
	for _, garbage := range [][]byte{{0, 0, 0, 1}, {2, 0, 0, 1, 0xff, 0xff}, []byte("GET / HTTP/1.1\r\n\r\n"), bytes.Repeat([]byte{0xff}, 4096), {9}} {
		conn := dial()
		_, _ = conn.Write(garbage)
		_ = conn.CloseWrite()
		// This returns only once the server has hung up.
		_, _ = io.Copy(io.Discard, conn)
	}
	c.Expect(c.exec("SELECT '" + strings.Repeat("x", 64<<20) + "'")).NotTo(Succeed())
	c.Expect(c.exec("ROLL DRILL")).To(MatchError(HavePrefix("Error 1064 (HY000): Unsupported statement")))
	c.Expect(bystander.ExecContext(t.Context(), "SHOW FRONTENDS")).NotTo(BeNil())
	c.Expect(c.Statements()).To(Equal([]string{"ROLL DRILL", "SHOW FRONTENDS"}))
}

func TestCommandLineClient(t *testing.T) {
	program, err := exec.LookPath("mariadb")
	if err != nil {
		program, err = exec.LookPath("mysql")
	}
	if err != nil {
		t.Skip("neither mariadb nor mysql is on PATH; .ci/run installs one")
	}
	c := start(t, fe.Config{Password: "sesame", Backends: 2})
	host, port, _ := net.SplitHostPort(c.Addr)
	run := func(password string) (string, error) {
		out, err := exec.Command(program, "--no-defaults", "-h", host, "-P", port, "-uroot", "-p"+password, "--batch", "-e", "show frontends; SHOW BACKENDS;").CombinedOutput()
		return string(out), err
	}
	c.Expect(run("sesame")).To(And(ContainSubstring("\tLEADER\t"), ContainSubstring("\tbe-1\t9050\t")))
	out, _ := run("wrong")
	c.Expect(out).To(ContainSubstring("ERROR 1045 (28000)"))
}
