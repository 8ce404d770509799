package fepods

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	wire "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
)

var readOnly = regexp.MustCompile(`(?i)^\s*(SELECT|SHOW|ADMIN\s+SHOW)\s`)

// An externalFE is a single real FE that runs outside the pods and knows nothing of them.
type externalFE struct {
	address         string
	conn            *sqlConn
	initialSettings map[string]string
	// database names the cluster that the FE answers for. It is "" until one has been observed.
	database string
	// doubted says that a second cluster has been reported as a doubt.
	doubted bool
}

// Redirect sends every statement to the FE at an address, as root with no password. Call it before
// Observe, and call the function that it returns when done.
func (f *Fleet) Redirect(ctx context.Context, address string) (func() error, error) {
	conn, err := dial(ctx, address, "")
	if err != nil {
		return nil, fmt.Errorf("connecting to the FE at %s: %w", address, err)
	}
	external := &externalFE{address: address, conn: conn}
	external.initialSettings, err = external.settings(ctx)
	if err != nil {
		return nil, errors.Join(err, conn.close())
	}
	f.external = external
	return conn.close, nil
}

// assignExternal gives the external FE to the first cluster, and reports its initial state.
// A second cluster is reported as a doubt.
func (f *Fleet) assignExternal(db *database, rev int64) {
	e := f.external
	if e.database == "" {
		e.database = db.name
		db.reportMembers(f.reports.Member, e.members(e.initialSettings), rev, "")
	} else if e.database != db.name && !e.doubted {
		e.doubted = true
		f.reports.Doubt(fmt.Sprintf("a single FE cannot play both %s and %s", e.database, db.name))
	}
}

func (e *externalFE) members(settings map[string]string) map[string]fesim.Member {
	return map[string]fesim.Member{e.address: {Registered: true, Voter: true, Leader: true, Alive: true, Settings: settings}}
}

// exec runs a statement. It also returns the FE's state, if the statement may have changed it.
func (e *externalFE) exec(ctx context.Context, statement string, doubt func(string)) (*fesim.Table, map[string]fesim.Member, error) {
	// Cancelling a query would close the connection, which the next operator needs too.
	ctx = context.WithoutCancel(ctx)
	lost := func(err error) { doubt(fmt.Sprintf("the FE at %s stopped answering: %v", e.address, err)) }
	table, err := e.conn.query(ctx, statement)
	if refusal, ok := errors.AsType[*wire.MyError](toServerError(err)); ok {
		return nil, nil, refusal
	}
	if err != nil {
		lost(err)
		return nil, nil, err
	}
	if readOnly.MatchString(statement) {
		return table, nil, nil
	}
	settings, err := e.settings(ctx)
	if err != nil {
		lost(err)
		return table, nil, err
	}
	return table, e.members(settings), nil
}

// settings reads the FE's mutable settings.
func (e *externalFE) settings(ctx context.Context) (map[string]string, error) {
	table, err := e.conn.query(ctx, "ADMIN SHOW FRONTEND CONFIG")
	if err != nil || table == nil {
		return nil, errors.Join(fmt.Errorf("%s does not show an FE's config", e.address), err)
	}
	key := slices.Index(table.Columns, "Key")
	value := slices.Index(table.Columns, "Value")
	mutable := slices.Index(table.Columns, "IsMutable")
	if key < 0 || value < 0 || mutable < 0 {
		return nil, fmt.Errorf("%s shows its config with the columns %v; want Key, Value and IsMutable", e.address, table.Columns)
	}
	settings := map[string]string{}
	for _, row := range table.Rows {
		if row[mutable] == "true" {
			settings[row[key]] = row[value]
		}
	}
	return settings, nil
}
