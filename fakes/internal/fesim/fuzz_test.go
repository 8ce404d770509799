package fesim

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
)

// FuzzStatements takes statements, each on a line. They go to a leader that has a config file with the first of them as a value.
func FuzzStatements(f *testing.F) {
	mutate.AddStrings(f, 500,
		"7\nADMIN SET FRONTEND CONFIG (\"max_balancing_tablets\" = '0');\nADMIN SHOW FRONTEND CONFIG LIKE '%tablet\\_%'",
		"ALTER SYSTEM ADD OBSERVER 'fe-2:9010'\nALTER SYSTEM DROP FOLLOWER \"fe-1:9010\"\n/* a */ SHOW PROC '/frontends'",
		"ALTER SYSTEM DECOMMISSION BACKEND 'be-0:9050', '[::1]:9050'\nCANCEL DECOMMISSION BACKEND 'be-0:9050'\nSHOW BACKENDS",
		"CREATE WAREHOUSE IF NOT EXISTS `w`\nALTER SYSTEM ADD COMPUTE NODE 'cn-0:9050' INTO WAREHOUSE w\nDROP WAREHOUSE w\nSHOW COMPUTE NODES",
		"ALTER SYSTEM DROP BACKEND 'be-0:9050' FORCE\nSHOW PROC '/statistic'\nSET PASSWORD = PASSWORD('p')\nSELECT @@version LIMIT 1")
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		lines := strings.Split(text, "\n")
		var c Cluster
		leader := start(&c, FE, "fe-0", map[string]string{"max_balancing_tablets": lines[0]})
		start(&c, FE, "fe-1", nil)
		start(&c, BE, "be-0", nil)
		for _, statement := range lines {
			Assignment(statement)
			table, err := c.Exec(leader, statement)
			if err != nil && !errors.Is(err, ErrDown) {
				g.Expect(err).To(BeAssignableToTypeOf(&mysql.MyError{}))
			}
			if table != nil && len(table.Rows) > 0 {
				g.Expect(table.Rows).To(HaveEach(HaveLen(len(table.Columns))))
			}
		}
	})
}
