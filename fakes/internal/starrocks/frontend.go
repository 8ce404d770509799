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
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
	"github.com/rolldrill/rolldrill/fakes/sqlrows"
)

// frontend is a cluster's FE Service. Where nothing would answer it is not dialled:
// it takes every statement and has no rows.
type frontend struct {
	host, password      string
	queryPort, httpPort int32
	db                  *sql.DB
}

func (o *operator) frontend(ctx context.Context, c *cluster) (*frontend, error) {
	namespace, conf := c.object.GetNamespace(), &corev1.ConfigMap{}
	f := &frontend{host: c.object.GetName() + "-fe-service." + namespace}
	var key string
	if fe := c.component("fe"); fe != nil && fe.ConfigMapInfo.ConfigMapName != "" {
		key = fe.ConfigMapInfo.ResolveKey
		if err := o.Get(ctx, client.ObjectKey{Namespace: namespace, Name: fe.ConfigMapInfo.ConfigMapName}, conf); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	values, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(conf.Data[key]))
	if err != nil {
		return nil, err
	}
	f.queryPort, f.httpPort = int32(values.GetInt("query_port", 9030)), int32(values.GetInt("http_port", 8030))
	for _, comp := range c.components {
		for _, v := range comp.env() {
			if v.Name != "MYSQL_PWD" {
				continue
			}
			if f.password = v.Value; v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil {
				var secret corev1.Secret
				err = client.IgnoreNotFound(o.Get(ctx, client.ObjectKey{Namespace: namespace, Name: v.ValueFrom.SecretKeyRef.Name}, &secret))
				f.password = string(secret.Data[v.ValueFrom.SecretKeyRef.Key])
			}
		}
	}
	return f, err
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
		config.User, config.Passwd, config.Net, config.Addr = "root", f.password, "tcp", net.JoinHostPort(f.host, fmt.Sprint(f.queryPort))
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

// setting returns "" for one that the FE does not show.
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

// members are in descending order of ordinal.
func (f *frontend) members(ctx context.Context, role string) (members []member, err error) {
	rows, err := f.query(ctx, "SHOW "+map[string]string{"fe": "FRONTENDS", "be": "BACKENDS", "cn": "COMPUTE NODES"}[role])
	for _, row := range rows {
		pod, _, _ := strings.Cut(row["IP"], ".")
		members = append(members, member{
			pod: pod, address: `"` + row["IP"] + ":" + cmp.Or(row["EditLogPort"], row["HeartbeatPort"]) + `"`,
			leader: row["Role"] == "LEADER", alive: row["Alive"] == "true", draining: row["SystemDecommissioned"] == "true",
		})
	}
	slices.SortFunc(members, func(a, b member) int { return kit.Ordinal(b.pod) - kit.Ordinal(a.pod) })
	return members, err
}

// retry reports whether there was an error, and if so asks for another reconcile.
func (c *cluster) retry(ctx context.Context, err error) bool {
	if err != nil {
		log.FromContext(ctx).Info("will try again", "error", err)
		c.polling = true
	}
	return err != nil
}
