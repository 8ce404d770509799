package fepods

import (
	"context"
	"errors"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
)

// The codes by which a MySQL client tells of a connection that was refused, or lost.
const (
	codeRefused = 2003
	codeLost    = 2013
)

// Statement is one statement and its outcome. With no Text, it is a connection that was turned away.
type Statement struct {
	Database, Pod, By, Text string
	// Code is 0 for success.
	Code    int
	Message string
	// Unsupported says that the simulator does not know the statement, which a real FE might.
	Unsupported bool
	// Partial says that it failed after it had taken effect on the leader.
	Partial bool
	// Key and Value are the setting that the statement changes, if it is an ADMIN SET FRONTEND CONFIG.
	Key, Value string
	Rev        int64
}

func (s *Statement) setOutcome(err error) {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		s.Code = int(refusal.Code)
		s.Message = refusal.Message
		s.Unsupported = fesim.IsUnsupported(refusal)
		s.Partial = refusal.Code == fesim.CodePartlySet
	} else if err != nil {
		s.Code = codeLost
		s.Message = err.Error()
	}
}

// Exec runs a statement, which no fault stops, on an FE of the cluster to which a pod belongs.
func (f *Fleet) Exec(ctx context.Context, by string, member types.NamespacedName, statement string) error {
	f.mu.Lock()
	var target *pod
	if p := f.pods[member]; p != nil && p.database != nil {
		target = p.database.pick(func(*pod) bool { return true })
	}
	if target == nil {
		f.mu.Unlock()
		return errors.New("no FE of the cluster is up")
	}
	at := target.endpoint()
	f.mu.Unlock()
	_, err := f.exec(ctx, by, at, statement, false)
	return err
}

// exec runs a statement. It reports the statement, and what that changed, before the sender can see the reply.
func (f *Fleet) exec(ctx context.Context, by string, at endpoint, statement string, withFaults bool) (*fesim.Table, error) {
	s := Statement{Database: at.database.name, Pod: at.pod.Name, By: by, Text: strings.Clone(statement)}
	s.Key, s.Value = fesim.Assignment(s.Text)
	var table *fesim.Table
	var execErr error
	err := f.atRevision(ctx, at.database, func(rev int64) {
		if withFaults {
			execErr = f.faults.fire(statement)
		}
		var members map[string]fesim.Member
		if execErr == nil {
			table, members, execErr = f.dispatch(ctx, at, statement)
		}
		s.setOutcome(execErr)
		s.Rev = rev
		f.reports.Statement(s)
		f.reportChanges(at.database, rev, by)
		if members != nil {
			at.database.reportMembers(f.reports.Member, members, rev, by)
		}
	})
	if err != nil {
		return nil, err
	}
	return table, execErr
}

// dispatch sends a statement to the simulator, to the FE in the pod or to the external FE.
// members is the new state of the external FE, if that may have changed.
func (f *Fleet) dispatch(ctx context.Context, at endpoint, statement string) (table *fesim.Table, members map[string]fesim.Member, err error) {
	simulated := f.external == nil && f.forwarder == nil
	// The simulator also gives the error for an FE whose pod is down.
	if simulated || !at.database.Serves(at.process) {
		table, err = at.database.Exec(at.process, statement)
		return table, nil, err
	}
	if f.forwarder != nil {
		table, err = f.forwarder.exec(ctx, at, statement)
	} else {
		table, members, err = f.external.exec(ctx, statement, f.reports.Doubt)
	}
	// The simulator still checks logins, so it must learn of a new password.
	if err == nil && fesim.SetsPassword(statement) {
		_, _ = at.database.Exec(at.process, statement)
	}
	return table, members, err
}
