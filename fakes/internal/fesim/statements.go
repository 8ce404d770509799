package fesim

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Table is a result whose columns are all VARCHAR. A statement with no result has a nil one.
type Table struct {
	Columns []string
	Rows    [][]string
}

// ErrDown is what a client gets from an FE that has stopped: no answer at all.
var ErrDown = errors.New("the FE is down")

// Unsupported begins the message for a statement that the simulator does not know.
const Unsupported = "Unsupported statement"

const text = `(?:"[^"]*"|'[^']*')`

var (
	quoted   = regexp.MustCompile(text)
	comments = regexp.MustCompile(`(?s)^(?:\s*(?:/\*.*?\*/|--[^\n]*\n))+`)

	setPassword = syntax(`(?:SET PASSWORD(?: FOR ROOT)? ?= ?PASSWORD ?\( ?TEXT ?\)|ALTER USER ROOT IDENTIFIED (?:WITH mysql_native_password )?BY TEXT)`)
)

// syntax compiles a statement's form. TEXT captures a quoted string, LIST several, and NAME an identifier.
func syntax(form string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)^` + strings.NewReplacer(
		" ?", `\s*`, " ", `\s+`, "TEXT", `(`+text+`)`, "LIST", `(`+text+`(?:\s*,\s*`+text+`)*)`, "NAME", "`?(\\w+)`?",
		"ROOT", `['"]?root['"]?(?:@['"]%['"])?`,
	).Replace(form) + `$`)
}

var statements = []struct {
	form *regexp.Regexp
	// forwarded statements go to the leader.
	forwarded bool
	run       func(*Cluster, *Process, []string) (*Table, error)
}{
	{syntax(`SHOW FRONTENDS`), true, (*Cluster).showFrontends},
	{syntax(`SHOW BACKENDS`), true, (*Cluster).showBackends},
	{syntax(`SHOW COMPUTE NODES`), true, (*Cluster).showComputeNodes},
	{syntax(`SHOW PROC ['"]/frontends['"]`), false, (*Cluster).showFrontends},
	{syntax(`SHOW PROC ['"]/backends['"]`), false, (*Cluster).showBackends},
	{syntax(`SHOW PROC ['"]/compute_nodes['"]`), false, (*Cluster).showComputeNodes},
	{syntax(`SHOW WAREHOUSES`), false, (*Cluster).showWarehouses},
	{syntax(`ADMIN SHOW FRONTEND CONFIG(?: LIKE TEXT)?`), false, (*Cluster).showConfig},
	{setConfig, true, (*Cluster).setConfig},
	{syntax(`ALTER SYSTEM (ADD|DROP) (FOLLOWER|OBSERVER) TEXT`), true, (*Cluster).alterFrontend},
	{syntax(`ALTER SYSTEM (ADD|DROP) (BACKEND|COMPUTE NODE) LIST(?: (?:INTO|FROM) WAREHOUSE NAME)?( FORCE)?`), true, (*Cluster).alterNodes},
	{syntax(`(ALTER SYSTEM|CANCEL) DECOMMISSION BACKEND LIST`), true, (*Cluster).decommission},
	{syntax(`ALTER SYSTEM CREATE IMAGE`), true, nothing},
	{syntax(`(CREATE|DROP) WAREHOUSE (IF (?:NOT )?EXISTS )?NAME`), true, (*Cluster).alterWarehouse},
	{setPassword, true, (*Cluster).setPassword},
	{syntax(`SELECT (\d+|@@[\w.]+|\w+\(\))(?: LIMIT 1)?`), false, (*Cluster).selectValue},
	{syntax(`SET (?:NAMES \w+(?: COLLATE \w+)?|autocommit ?= ?\w+)`), false, nothing},
}

func nothing(*Cluster, *Process, []string) (*Table, error) { return nil, nil }

// Exec runs a statement on one FE. Any error but ErrDown is a *mysql.MyError.
func (c *Cluster) Exec(at *Process, statement string) (*Table, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.serves(at) {
		return nil, ErrDown
	}
	defer c.converge()
	statement = tidy(statement)
	for _, s := range statements {
		match := s.form.FindStringSubmatch(statement)
		switch {
		case match == nil:
			continue
		case !s.forwarded:
			return s.run(c, at, match[1:])
		case c.leader == nil:
			return nil, failure("Failed to forward the statement: there is no leader FE")
		}
		return s.run(c, c.leader.last, match[1:])
	}
	return nil, failure("%s: %.200s", Unsupported, statement)
}

// SetsPassword reports whether a statement gives root a password.
func SetsPassword(statement string) bool { return setPassword.MatchString(tidy(statement)) }

func (c *Cluster) setPassword(_ *Process, args []string) (*Table, error) {
	c.password = new(unquote(args[0] + args[1]))
	return nil, nil
}

func (c *Cluster) selectValue(at *Process, args []string) (*Table, error) {
	value, known := map[string]string{
		"version()": at.Handshake(), "@@version": at.Handshake(), "current_version()": at.build(), "@@version_comment": at.build(),
		"@@max_allowed_packet": fmt.Sprint(maxPacket), "database()": "", "user()": "'root'@'%'", "current_user()": "'root'@'%'",
	}[strings.ToLower(args[0])]
	if !known {
		if value = args[0]; strings.Trim(value, "0123456789") != "" {
			return nil, failure("%s: SELECT %.200s", Unsupported, value)
		}
	}
	return &Table{args, [][]string{{value}}}, nil
}

// Handshake is the version of MySQL that an FE claims to be.
func (p *Process) Handshake() string {
	if p.since("3.4") {
		return "8.0.33"
	}
	return "5.1.0"
}

func (p *Process) build() string { return p.Version.String() + "-0000000" }

func failure(format string, args ...any) *mysql.MyError {
	return &mysql.MyError{Code: mysql.ER_PARSE_ERROR, State: mysql.DEFAULT_MYSQL_STATE, Message: fmt.Sprintf(format, args...)}
}

func tidy(statement string) string {
	return strings.Trim(comments.ReplaceAllString(statement, ""), "; \t\r\n")
}

func unquote(text string) string { return text[1 : len(text)-1] }
