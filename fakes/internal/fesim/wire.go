package fesim

import (
	"errors"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/server"
)

const (
	maxPacket = 32 << 20
	utf8      = 33
	// loginTimeout ends a connection that never logs in.
	loginTimeout = time.Minute
)

// Session is the server's side of one MySQL connection.
type Session struct {
	// Version is announced in the handshake, and Password is root's.
	Version, Password string
	// Exec answers a statement. An error that is no *mysql.MyError ends the connection.
	Exec func(statement string) (*Table, error)
}

// Serve talks to one client until it leaves or misbehaves. It returns a *mysql.MyError if the login was refused.
func (s Session) Serve(conn net.Conn) (refusal *mysql.MyError) {
	defer conn.Close()
	// The library panics on a packet that is too short.
	defer func() { _ = recover() }()
	limited := &limitedConn{Conn: conn}
	_ = conn.SetDeadline(time.Now().Add(loginTimeout))
	h := handler{Session: s, conn: conn}
	client, err := server.NewServer(s.Version, utf8, mysql.AUTH_NATIVE_PASSWORD, nil, nil).NewCustomizedConn(limited, h, h)
	if err != nil {
		refusal, _ = errors.AsType[*mysql.MyError](err)
		return refusal
	}
	_ = conn.SetDeadline(time.Time{})
	for client.HandleCommand() == nil && !client.Closed() {
		limited.read = 0
	}
	return nil
}

// limitedConn fails once a command has outgrown max_allowed_packet.
type limitedConn struct {
	net.Conn
	read int
}

func (c *limitedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read += n
	if c.read > maxPacket {
		return 0, errors.New("packet too large")
	}
	return n, err
}

type handler struct {
	server.EmptyHandler
	Session
	conn net.Conn
}

func (handler) CheckUsername(user string) (bool, error) { return user == "root", nil }

func (h handler) GetCredential(user string) (string, bool, error) {
	if user != "root" {
		return "", false, server.ErrAccessDenied
	}
	return h.Password, true, nil
}

func (handler) UseDB(name string) error {
	if name == "" || name == "information_schema" {
		return nil
	}
	return mysql.NewDefaultError(mysql.ER_BAD_DB_ERROR, name)
}

func (h handler) HandleQuery(statement string) (*mysql.Result, error) {
	table, err := h.Exec(statement)
	_, answered := errors.AsType[*mysql.MyError](err)
	if err != nil && !answered {
		_ = h.conn.Close()
	}
	if table == nil {
		return nil, err
	}
	// The library's own builder turns empty strings into NULL.
	set := &mysql.Resultset{}
	for _, name := range table.Columns {
		set.Fields = append(set.Fields, &mysql.Field{Name: []byte(name), Charset: utf8, Type: mysql.MYSQL_TYPE_VAR_STRING, ColumnLength: 255})
	}
	for _, row := range table.Rows {
		var data mysql.RowData
		for _, cell := range row {
			data = append(data, mysql.PutLengthEncodedString([]byte(cell))...)
		}
		set.RowDatas = append(set.RowDatas, data)
	}
	return mysql.NewResult(set), nil
}

// HandleStmtPrepare sends Exec a PREPARE statement. The simulator refuses it, but the attempt is recorded.
func (h handler) HandleStmtPrepare(statement string) (params, columns int, _ any, err error) {
	_, err = h.HandleQuery("PREPARE " + statement)
	return 0, 0, nil, err
}

func (handler) HandleFieldList(string, string) ([]*mysql.Field, error) {
	return nil, failure("%s: COM_FIELD_LIST", unsupportedPrefix)
}

func (handler) HandleOtherCommand(command byte, _ []byte) error {
	return failure("%s: command %d", unsupportedPrefix, command)
}
