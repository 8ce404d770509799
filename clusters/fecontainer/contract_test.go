package fecontainer_test

import (
	"database/sql"
	"io"
	"net/http"
	"testing"

	"github.com/go-sql-driver/mysql"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/fakes/fe"
	"github.com/rolldrill/rolldrill/fakes/sqlrows"
)

func TestContractOnSimulator(t *testing.T) {
	server := fe.Start(t, fe.Config{})
	contract(t, server.Addr, server.URL)
}

// contract holds what rolldrill assumes of a single FE of version 3.3. The statements depend on one another.
func contract(t *testing.T, addr, url string) {
	db, err := sql.Open("mysql", "root@tcp("+addr+")/")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	cells := func(values map[string]string) types.GomegaMatcher {
		var all []types.GomegaMatcher
		for column, value := range values {
			all = append(all, HaveKeyWithValue(column, value))
		}
		return And(all...)
	}
	row := func(values map[string]string) types.GomegaMatcher { return ConsistOf(cells(values)) }
	const showBalance = `ADMIN SHOW FRONTEND CONFIG LIKE 'disable_balance'`
	for _, c := range []struct {
		statement string
		rows      types.GomegaMatcher
		// refusal is part of the error's message.
		refusal string
	}{
		{`SELECT version()`, row(map[string]string{"version()": "5.1.0"}), ""},
		{`show frontends;`, row(map[string]string{"Role": "LEADER", "Alive": "true", "Join": "true", "EditLogPort": "9010"}), ""},
		{`SHOW PROC '/frontends'`, ConsistOf(HaveKeyWithValue("Version", HavePrefix("3.3."))), ""},
		{showBalance, row(map[string]string{
			"Key": "tablet_sched_disable_balance", "AliasNames": "[disable_balance]", "Value": "false", "Type": "boolean", "IsMutable": "true",
		}), ""},
		{`ADMIN SET FRONTEND CONFIG ("disable_balance" = "TRUE")`, BeEmpty(), ""},
		{showBalance, row(map[string]string{"Value": "true"}), ""},
		{`ADMIN SET FRONTEND CONFIG ('tablet_sched_disable_balance'='yes')`, BeEmpty(), ""},
		{showBalance, row(map[string]string{"Value": "false"}), ""},
		{`ADMIN SHOW FRONTEND CONFIG LIKE '%max_scheduling_tablets'`, row(map[string]string{"Value": "10000"}), ""},
		{`ADMIN SHOW FRONTEND CONFIG LIKE '%max_balancing_tablets'`, row(map[string]string{"Value": "500"}), ""},
		{`ADMIN SET FRONTEND CONFIG ("Disable_Balance" = "true")`, nil, "does not exist or is not mutable"},
		{`ADMIN SET FRONTEND CONFIG ("query_port" = "1")`, nil, "not mutable"},
		{`ADMIN SET FRONTEND CONFIG ("max_scheduling_tablets" = "many")`, nil, `For input string: "many"`},
		{`ADMIN SHOW FRONTEND CONFIG LIKE 'heartbeat_timeout_second'`, row(map[string]string{"Value": "5"}), ""},
		{`ADMIN SHOW FRONTEND CONFIG LIKE 'heartbeat_retry_times'`, row(map[string]string{"Value": "3"}), ""},
		{`SHOW FRONTENDS`, ConsistOf(HaveKeyWithValue("ClusterId", MatchRegexp(`^[1-9]\d*$`))), ""},
		// An observer that never starts is a dead FE that costs no quorum.
		{`ALTER SYSTEM ADD OBSERVER "127.0.0.8:19010"`, BeEmpty(), ""},
		{`SHOW FRONTENDS`, ContainElement(cells(map[string]string{"Role": "OBSERVER", "Alive": "false", "Join": "false"})), ""},
		{`ADMIN SET FRONTEND CONFIG ("disable_balance" = "true")`, nil, "set config for fe[127.0.0.8] failed"},
		{showBalance, row(map[string]string{"Value": "true"}), ""},
		{`ALTER SYSTEM DROP OBSERVER "127.0.0.8:19010"`, BeEmpty(), ""},
		{`ADMIN SET FRONTEND CONFIG ("disable_balance" = "false")`, BeEmpty(), ""},
		{`SHOW PROC '/cluster_balance'`, ContainElements(
			map[string]string{"Item": "pending_tablets", "Number": "0"}, map[string]string{"Item": "running_tablets", "Number": "0"}), ""},
		{`SHOW PROC '/statistic'`, ContainElement(cells(map[string]string{"DbId": "Total", "UnhealthyTabletNum": "0"})), ""},
		{`SHOW BACKENDS`, BeEmpty(), ""},
		{`ALTER SYSTEM ADD BACKEND "127.0.0.1:19050"`, BeEmpty(), ""},
		{`ALTER SYSTEM ADD BACKEND "127.0.0.1:19050"`, nil, "already exists"},
		{`SHOW BACKENDS`, row(map[string]string{"IP": "127.0.0.1", "HeartbeatPort": "19050", "Alive": "false", "TabletNum": "0"}), ""},
		{`ALTER SYSTEM DROP BACKEND "127.0.0.1:19050"`, BeEmpty(), ""},
		{`ALTER SYSTEM DROP BACKEND "127.0.0.1:19050"`, nil, "backend does not exists"},
		{`ALTER SYSTEM ADD COMPUTE NODE "127.0.0.1:19051"`, BeEmpty(), ""},
		{`SHOW COMPUTE NODES`, ConsistOf(And(HaveKey("ComputeNodeId"), HaveKeyWithValue("Alive", "false"), Not(HaveKey("WarehouseName")))), ""},
		{`ALTER SYSTEM DROP COMPUTE NODE "127.0.0.1:19051"`, BeEmpty(), ""},
		{`ALTER SYSTEM DROP FOLLOWER "127.0.0.9:9010"`, nil, "frontend does not exist"},
		{`ALTER SYSTEM CREATE IMAGE`, BeEmpty(), ""},
		{`ROLL DRILL`, nil, "ROLL"},
		{`SET PASSWORD = PASSWORD('open sesame')`, BeEmpty(), ""},
	} {
		t.Run(c.statement, func(t *testing.T) {
			g := NewWithT(t)
			rows, err := db.QueryContext(t.Context(), c.statement)
			if c.refusal != "" {
				g.Expect(err).To(And(BeAssignableToTypeOf(&mysql.MySQLError{}), MatchError(ContainSubstring(c.refusal))))
				return
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(sqlrows.Maps(rows)).To(c.rows)
		})
	}

	t.Run("passwords", func(t *testing.T) {
		for password, code := range map[string]uint16{"open sesame": 0, "": 1045, "wrong": 1045} {
			g := NewWithT(t)
			other, err := sql.Open("mysql", "root:"+password+"@tcp("+addr+")/")
			g.Expect(err).NotTo(HaveOccurred())
			err = other.PingContext(t.Context())
			g.Expect(other.Close()).To(Succeed())
			if code == 0 {
				g.Expect(err).NotTo(HaveOccurred(), "password %q", password)
			} else {
				g.Expect(err).To(MatchError(&mysql.MySQLError{Number: code}), "password %q", password)
			}
		}
	})
	for path, want := range map[string]string{"/api/health": `"online_backend_num"`, "/api/bootstrap": `"Success"`} {
		t.Run(path, func(t *testing.T) {
			g := NewWithT(t)
			resp, err := http.Get(url + path)
			g.Expect(err).NotTo(HaveOccurred())
			defer resp.Body.Close()
			g.Expect(resp.StatusCode).To(Equal(http.StatusOK))
			g.Expect(io.ReadAll(resp.Body)).To(And(ContainSubstring(want), MatchRegexp(`"status": ?"OK"`)))
		})
	}
}
