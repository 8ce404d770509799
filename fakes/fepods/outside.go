package fepods

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-sql-driver/mysql"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
	"github.com/rolldrill/rolldrill/fakes/sqlrows"
)

// answerLimit keeps an FE that hangs from hanging the run.
const answerLimit = 2 * time.Minute

var readOnly = regexp.MustCompile(`(?i)^\s*(SELECT|SHOW|ADMIN\s+SHOW)\s`)

// outside is a single FE that knows nothing of the pods.
type outside struct {
	address string
	pool    *sql.DB
	conn    *sql.Conn
	// database is the cluster that it plays.
	database string
	doubted  bool
	boot     map[string]string
}

// Redirect sends every statement to the FE at an address, as root with no password. Call it before
// Observe, and call the function that it returns when done.
func (f *Fleet) Redirect(ctx context.Context, address string) (func() error, error) {
	o, err := dial(ctx, address, "")
	if err != nil {
		return nil, fmt.Errorf("connecting to the FE at %s: %w", address, err)
	}
	if o.boot, err = o.settings(ctx); err != nil {
		return nil, errors.Join(err, o.close())
	}
	f.outside = o
	return o.close, nil
}

// dial makes a single connection, which a new password does not lock out.
func dial(ctx context.Context, address, password string) (*outside, error) {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.Net, config.Addr, config.Logger = "root", password, "tcp", address, &mysql.NopLogger{}
	config.Timeout, config.ReadTimeout = answerLimit, answerLimit
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	o := &outside{address: address, pool: sql.OpenDB(connector)}
	if o.conn, err = o.pool.Conn(ctx); err != nil {
		return nil, errors.Join(err, o.pool.Close())
	}
	return o, nil
}

func (o *outside) close() error {
	_ = o.conn.Close()
	return o.pool.Close()
}

// onTheWire turns a refusal that the driver has read into one that the server can send on.
func onTheWire(err error) error {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return &wire.MyError{Code: refusal.Number, State: string(refusal.SQLState[:]), Message: refusal.Message}
	}
	return err
}

// adopt reports the FE's first state as that of the first cluster. It cannot play a second.
func (f *Fleet) adopt(db *database, rev int64) {
	if o := f.outside; o.database == "" {
		o.database = db.name
		f.reportMembers(db, o.members(o.boot), rev, "")
	} else if o.database != db.name && !o.doubted {
		o.doubted = true
		f.reports.Doubt(fmt.Sprintf("a single FE cannot play both %s and %s", o.database, db.name))
	}
}

func (o *outside) members(settings map[string]string) map[string]fesim.Member {
	return map[string]fesim.Member{o.address: {Registered: true, Voter: true, Leader: true, Alive: true, Settings: settings}}
}

// exec also returns the FE's state, if the statement may have changed it.
func (o *outside) exec(ctx context.Context, statement string, doubt func(string)) (*fesim.Table, map[string]fesim.Member, error) {
	// Cancelling would cost the connection, which the next operator needs too.
	ctx = context.WithoutCancel(ctx)
	table, err := o.query(ctx, statement)
	if refusal, ok := errors.AsType[*wire.MyError](onTheWire(err)); ok {
		return nil, nil, refusal
	}
	var members map[string]fesim.Member
	if err == nil && !readOnly.MatchString(statement) {
		var settings map[string]string
		if settings, err = o.settings(ctx); err == nil {
			members = o.members(settings)
		}
	}
	if err != nil {
		doubt(fmt.Sprintf("the FE at %s stopped answering: %v", o.address, err))
	}
	return table, members, err
}

func (o *outside) settings(ctx context.Context) (map[string]string, error) {
	table, err := o.query(ctx, "ADMIN SHOW FRONTEND CONFIG")
	if err != nil || table == nil {
		return nil, errors.Join(fmt.Errorf("%s does not show an FE's config", o.address), err)
	}
	key, value, mutable := slices.Index(table.Columns, "Key"), slices.Index(table.Columns, "Value"), slices.Index(table.Columns, "IsMutable")
	if min(key, value, mutable) < 0 {
		return nil, fmt.Errorf("%s shows its config with the columns %v; want Key, Value and IsMutable", o.address, table.Columns)
	}
	settings := map[string]string{}
	for _, row := range table.Rows {
		if row[mutable] == "true" {
			settings[row[key]] = row[value]
		}
	}
	return settings, nil
}

func (o *outside) query(ctx context.Context, statement string) (*fesim.Table, error) {
	rows, err := o.conn.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	columns, cells, err := sqlrows.Read(rows)
	if len(columns) == 0 || err != nil {
		return nil, err
	}
	return &fesim.Table{Columns: columns, Rows: cells}, nil
}
