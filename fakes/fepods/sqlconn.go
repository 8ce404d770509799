package fepods

import (
	"context"
	"database/sql"
	"errors"
	"time"

	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-sql-driver/mysql"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
	"github.com/rolldrill/rolldrill/fakes/sqlrows"
)

// answerTimeout keeps an FE that hangs from hanging the run.
const answerTimeout = 2 * time.Minute

// An sqlConn is a connection to a real FE. It never logs in a second time, so it outlasts a change of password.
type sqlConn struct {
	pool *sql.DB
	conn *sql.Conn
}

func dial(ctx context.Context, address, password string) (*sqlConn, error) {
	config := mysql.NewConfig()
	config.User = "root"
	config.Passwd = password
	config.Net = "tcp"
	config.Addr = address
	config.Logger = &mysql.NopLogger{}
	config.Timeout = answerTimeout
	config.ReadTimeout = answerTimeout
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &sqlConn{pool: pool, conn: conn}, nil
}

func (c *sqlConn) close() error {
	_ = c.conn.Close()
	return c.pool.Close()
}

// query returns a nil table for a statement that has no result.
func (c *sqlConn) query(ctx context.Context, statement string) (*fesim.Table, error) {
	rows, err := c.conn.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	columns, cells, err := sqlrows.Read(rows)
	if len(columns) == 0 || err != nil {
		return nil, err
	}
	return &fesim.Table{Columns: columns, Rows: cells}, nil
}

// toServerError turns a refusal that the client driver has read into one that the server can send on.
func toServerError(err error) error {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return &wire.MyError{Code: refusal.Number, State: string(refusal.SQLState[:]), Message: refusal.Message}
	}
	return err
}
