package fepods

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	// Key and Value are what it sets, if it is of that kind.
	Key, Value string
	Rev        int64
}

// Fault has the FEs fail each statement that matches or, with no pattern, refuse every client.
type Fault struct {
	Statement *regexp.Regexp
	// Hang, if not 0, has such a statement wait that long and then lose its connection.
	Hang time.Duration
	// Fired says that a client has met it.
	Fired atomic.Bool
}

// SetFault injects or lifts a fault.
func (f *Fleet) SetFault(fault *Fault, active bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.faults = slices.DeleteFunc(f.faults, func(other *Fault) bool { return other == fault }); active {
		f.faults = append(f.faults, fault)
	}
}

// faulted returns the error that a fault has in store for a statement or, given "", for a connection.
func (f *Fleet) faulted(statement string) error {
	for _, fault := range f.faults {
		if fault.Statement == nil {
			fault.Fired.Store(true)
			return fesim.ErrDown
		}
		if statement != "" && fault.Statement.MatchString(statement) {
			if fault.Fired.Store(true); fault.Hang > 0 {
				return fesim.ErrDown
			}
			return mysql.NewError(mysql.ER_PARSE_ERROR, "injected fault")
		}
	}
	return nil
}

func (f *Fleet) hang(ctx context.Context, statement string) {
	var length time.Duration
	f.mu.Lock()
	for _, fault := range f.faults {
		if fault.Hang > 0 && fault.Statement.MatchString(statement) {
			length = fault.Hang
		}
	}
	f.mu.Unlock()
	select {
	case <-time.After(length):
	case <-ctx.Done():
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

// exec reports a statement, and what it changed, before its sender can see the reply.
func (f *Fleet) exec(ctx context.Context, by string, at endpoint, statement string, faulty bool) (table *fesim.Table, err error) {
	s := Statement{Database: at.database.name, Pod: at.pod.Name, By: by, Text: strings.Clone(statement)}
	s.Key, s.Value = fesim.Assignment(s.Text)
	failed := f.atRevision(ctx, at.database, func(rev int64) {
		if faulty {
			err = f.faulted(statement)
		}
		var members map[string]fesim.Member
		switch {
		case err != nil:
		case (f.outside != nil || f.forward != nil) && at.database.Serves(at.process):
			if f.forward != nil {
				table, err = f.forwardSQL(ctx, at, statement)
			} else {
				table, members, err = f.outside.exec(ctx, statement, f.reports.Doubt)
			}
			// Logins are still checked by the simulator.
			if fesim.SetsPassword(statement) && err == nil {
				_, _ = at.database.Exec(at.process, statement)
			}
		default:
			table, err = at.database.Exec(at.process, statement)
		}
		if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
			s.Code, s.Message, s.Unsupported = int(refusal.Code), refusal.Message, strings.HasPrefix(refusal.Message, fesim.Unsupported)
		} else if err != nil {
			s.Code, s.Message = codeLost, err.Error()
		}
		s.Rev = rev
		f.reports.Statement(s)
		if f.report(at.database, rev, by); members != nil {
			f.reportMembers(at.database, members, rev, by)
		}
	})
	if failed != nil {
		return nil, failed
	}
	return table, err
}

// atRevision calls do, under the lock, once every change that the cluster's pods have had by now has been observed.
// So whatever a sender knew of the pods, the simulator knows too, and the revision that do is given is true of both.
func (f *Fleet) atRevision(ctx context.Context, db *database, do func(rev int64)) error {
	f.mu.Lock()
	var known []*pod
	var names []string
	for _, p := range db.pods {
		known, names = append(known, p), append(names, p.Name)
	}
	options := []client.ListOption{client.InNamespace(known[0].Namespace)}
	numbered := !slices.ContainsFunc(known, func(p *pod) bool { return p.Labels[appsv1.StatefulSetPodNameLabel] != p.Name })
	if named, err := labels.NewRequirement(appsv1.StatefulSetPodNameLabel, selection.In, names); numbered && err == nil {
		options = append(options, client.MatchingLabelsSelector{Selector: labels.NewSelector().Add(*named)})
	}
	f.mu.Unlock()

	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
	err := f.client.List(ctx, list, options...)
	now, listed := revision(list.ResourceVersion), map[string]int64{}
	for _, item := range list.Items {
		listed[item.Name] = revision(item.ResourceVersion)
	}
	if err == nil {
		err = wait.PollUntilContextCancel(ctx, time.Millisecond, true, func(context.Context) (bool, error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			if slices.ContainsFunc(known, func(p *pod) bool {
				rev, exists := listed[p.Name]
				return p.rev < rev || !exists && !p.gone && p.rev <= now
			}) {
				return false, nil
			}
			do(max(now, f.rev))
			return true, nil
		})
	}
	if err != nil && ctx.Err() == nil {
		f.reports.Doubt(fmt.Sprintf("the FE of %s could not look at its pods: %v", db.name, err))
	}
	return err
}

func revision(resourceVersion string) int64 {
	rev, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return rev
}
