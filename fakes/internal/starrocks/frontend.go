package starrocks

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/magiconair/properties"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
	"github.com/rolldrill/rolldrill/fakes/sqlrows"
)

// frontend is a client of a cluster's FE Service. If the environment says that there is no database,
// it connects to nothing, and every statement succeeds with no rows.
type frontend struct {
	host, password      string
	queryPort, httpPort int32
	db                  *sql.DB
}

// frontend finds out how to reach a cluster's FEs. It does not connect yet.
func (o *operator) frontend(ctx context.Context, c *cluster) (*frontend, error) {
	conf, err := readFEConfig(ctx, o.Client, c)
	if err != nil {
		return nil, err
	}
	password, err := readPassword(ctx, o.Client, c)
	if err != nil {
		return nil, err
	}
	return &frontend{
		host:      c.object.GetName() + "-fe-service." + c.object.GetNamespace(),
		password:  password,
		queryPort: int32(conf.GetInt("query_port", 9030)),
		httpPort:  int32(conf.GetInt("http_port", 8030)),
	}, nil
}

// readFEConfig returns the cluster's fe.conf, which is empty if there is none.
func readFEConfig(ctx context.Context, reader client.Reader, c *cluster) (*properties.Properties, error) {
	var text string
	if fe := c.component("fe"); fe != nil && fe.ConfigMapInfo.ConfigMapName != "" {
		var configMap corev1.ConfigMap
		key := client.ObjectKey{Namespace: c.object.GetNamespace(), Name: fe.ConfigMapInfo.ConfigMapName}
		if err := reader.Get(ctx, key, &configMap); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		text = configMap.Data[fe.ConfigMapInfo.ResolveKey]
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	return loader.LoadBytes([]byte(text))
}

// readPassword returns the value of the last MYSQL_PWD variable that any component has.
func readPassword(ctx context.Context, reader client.Reader, c *cluster) (password string, err error) {
	for _, comp := range c.components {
		for _, v := range comp.env() {
			if v.Name != "MYSQL_PWD" {
				continue
			}
			if v.ValueFrom == nil || v.ValueFrom.SecretKeyRef == nil {
				password = v.Value
				continue
			}
			var secret corev1.Secret
			key := client.ObjectKey{Namespace: c.object.GetNamespace(), Name: v.ValueFrom.SecretKeyRef.Name}
			if err := reader.Get(ctx, key, &secret); client.IgnoreNotFound(err) != nil {
				return "", err
			}
			password = string(secret.Data[v.ValueFrom.SecretKeyRef.Key])
		}
	}
	return password, nil
}

func (f *frontend) close() {
	if f.db != nil {
		_ = f.db.Close()
	}
}

func (f *frontend) query(ctx context.Context, statement string) ([]map[string]string, error) {
	if os.Getenv(kit.NoDatabase) != "" {
		return nil, nil
	}
	if f.db == nil {
		config := mysql.NewConfig()
		config.User = "root"
		config.Passwd = f.password
		config.Net = "tcp"
		config.Addr = net.JoinHostPort(f.host, fmt.Sprint(f.queryPort))
		config.ReadTimeout = 30 * time.Second
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return nil, err
		}
		f.db = sql.OpenDB(connector)
	}
	rows, err := f.db.QueryContext(ctx, statement)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", statement, err)
	}
	return sqlrows.Maps(rows)
}

func (f *frontend) exec(ctx context.Context, statement string) error {
	_, err := f.query(ctx, statement)
	return err
}

// setting returns the value of a setting, or "" if the FE does not show it.
func (f *frontend) setting(ctx context.Context, key string) (string, error) {
	rows, err := f.query(ctx, fmt.Sprintf("ADMIN SHOW FRONTEND CONFIG LIKE %q", key))
	if len(rows) == 0 {
		return "", err
	}
	return rows[0]["Value"], err
}

// A member is a row of SHOW FRONTENDS, BACKENDS or COMPUTE NODES. address is quoted.
type member struct {
	pod, address            string
	leader, alive, draining bool
}

var showMembers = map[string]string{"fe": "SHOW FRONTENDS", "be": "SHOW BACKENDS", "cn": "SHOW COMPUTE NODES"}

// members returns the registered members of a role, in descending order of ordinal.
func (f *frontend) members(ctx context.Context, role string) (members []member, err error) {
	rows, err := f.query(ctx, showMembers[role])
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		pod, _, _ := strings.Cut(row["IP"], ".")
		members = append(members, member{
			pod: pod, address: `"` + row["IP"] + ":" + cmp.Or(row["EditLogPort"], row["HeartbeatPort"]) + `"`,
			leader: row["Role"] == "LEADER", alive: row["Alive"] == "true", draining: row["SystemDecommissioned"] == "true",
		})
	}
	slices.SortFunc(members, func(a, b member) int { return kit.Ordinal(b.pod) - kit.Ordinal(a.pod) })
	return members, nil
}
