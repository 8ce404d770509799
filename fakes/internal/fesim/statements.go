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

// unsupportedPrefix begins the message for a statement that the simulator does not know.
const unsupportedPrefix = "Unsupported statement"

// IsUnsupported reports whether a refusal means that the simulator does not know the statement.
// The refusal may have come over the wire from a simulator in another process, where it has the
// code of any syntax error, so only its message can tell.
func IsUnsupported(refusal *mysql.MyError) bool {
	return strings.HasPrefix(refusal.Message, unsupportedPrefix)
}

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
	// forwarded says that the leader runs the statement, whichever FE received it.
	forwarded bool
	// run is given what the form captured.
	run func(executor, []string) (*Table, error)
}{
	{syntax(`SHOW FRONTENDS`), true, executor.showFrontends},
	{syntax(`SHOW BACKENDS`), true, executor.showBackends},
	{syntax(`SHOW COMPUTE NODES`), true, executor.showComputeNodes},
	{syntax(`SHOW PROC ['"]/frontends['"]`), false, executor.showFrontends},
	{syntax(`SHOW PROC ['"]/backends['"]`), false, executor.showBackends},
	{syntax(`SHOW PROC ['"]/compute_nodes['"]`), false, executor.showComputeNodes},
	{syntax(`SHOW PROC ['"]/cluster_balance/?['"]`), true, executor.showBalance},
	{syntax(`SHOW PROC ['"]/statistic/?['"]`), false, executor.showStatistic},
	{syntax(`SHOW WAREHOUSES`), false, executor.showWarehouses},
	{syntax(`ADMIN SHOW FRONTEND CONFIG(?: LIKE TEXT)?`), false, executor.showConfig},
	{setConfig, true, executor.setConfig},
	{syntax(`ALTER SYSTEM (ADD|DROP) (FOLLOWER|OBSERVER) TEXT`), true, executor.alterFrontend},
	{syntax(`ALTER SYSTEM (ADD|DROP) (BACKEND|COMPUTE NODE) LIST(?: (?:INTO|FROM) WAREHOUSE NAME)?( FORCE)?`), true, executor.alterNodes},
	{syntax(`(ALTER SYSTEM|CANCEL) DECOMMISSION BACKEND LIST`), true, executor.decommission},
	{syntax(`ALTER SYSTEM CREATE IMAGE`), true, executor.ignore},
	{syntax(`(CREATE|DROP) WAREHOUSE (IF (?:NOT )?EXISTS )?NAME`), true, executor.alterWarehouse},
	{setPassword, true, executor.setPassword},
	{syntax(`SELECT (\d+|@@[\w.]+|\w+\(\))(?: LIMIT 1)?`), false, executor.selectValue},
	{syntax(`SET (?:NAMES \w+(?: COLLATE \w+)?|autocommit ?= ?\w+)`), false, executor.ignore},
}

// Exec runs a statement on one FE. Any error but ErrDown is a *mysql.MyError.
func (c *Cluster) Exec(at *Process, statement string) (*Table, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !at.serves() {
		return nil, ErrDown
	}
	cat := at.Meta.catalog
	defer c.converge()
	statement = trimStatement(statement)
	for _, s := range statements {
		match := s.form.FindStringSubmatch(statement)
		if match == nil {
			continue
		}
		if s.forwarded {
			if cat.leader == nil {
				return nil, failure("Failed to forward the statement: there is no leader FE")
			}
			at = cat.leader.process
		}
		return s.run(executor{cluster: c, catalog: cat, at: at}, match[1:])
	}
	return nil, failure("%s: %.200s", unsupportedPrefix, statement)
}

// SetsPassword reports whether a statement gives root a password.
func SetsPassword(statement string) bool { return setPassword.MatchString(trimStatement(statement)) }

// An executor runs one statement against the catalog. It has a method for each form of statement.
type executor struct {
	cluster *Cluster
	catalog *catalog
	// at is the FE that runs the statement. Its version decides the syntax and the columns.
	at *Process
}

// ignore accepts a statement that has no effect on the simulation.
func (executor) ignore([]string) (*Table, error) { return nil, nil }

func (e executor) setPassword(args []string) (*Table, error) {
	// The statement has two spellings, and only one of them has captured the password.
	e.cluster.password = new(unquote(args[0] + args[1]))
	return nil, nil
}

func (e executor) selectValue(args []string) (*Table, error) {
	expression := args[0]
	var value string
	switch strings.ToLower(expression) {
	case "version()", "@@version":
		value = e.at.Handshake()
	case "current_version()", "@@version_comment":
		value = e.at.buildVersion()
	case "@@max_allowed_packet":
		value = fmt.Sprint(maxPacket)
	case "database()":
		value = ""
	case "user()", "current_user()":
		value = "'root'@'%'"
	default:
		isNumber := strings.Trim(expression, "0123456789") == ""
		if !isNumber {
			return nil, failure("%s: SELECT %.200s", unsupportedPrefix, expression)
		}
		value = expression
	}
	return &Table{Columns: []string{expression}, Rows: [][]string{{value}}}, nil
}

func failure(format string, args ...any) *mysql.MyError {
	return &mysql.MyError{Code: mysql.ER_PARSE_ERROR, State: mysql.DEFAULT_MYSQL_STATE, Message: fmt.Sprintf(format, args...)}
}

// trimStatement removes leading comments, and the spaces and semicolons at both ends.
func trimStatement(statement string) string {
	return strings.Trim(comments.ReplaceAllString(statement, ""), "; \t\r\n")
}

func unquote(text string) string { return text[1 : len(text)-1] }
