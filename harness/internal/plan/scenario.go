package plan

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/expect"
	"github.com/rolldrill/rolldrill/harness/pods"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Scenario is the part of a harness.Scenario that is planned. Package harness imports this one and documents
// the fields for users, so it copies its own types into the ones in this file.
type Scenario struct {
	Profile      string
	Releases     map[string]string
	CatchUp      *metav1.Duration
	KeepValues   []string
	Setup, Steps []Step
	Invariants   []trace.Invariant
	Product      pods.Product
	Origin       Origin
}

// Step has the fields of a harness.Step. Nothing about them has been checked yet.
type Step struct {
	Operator string
	Helm     string
	Install  string
	Apply    string
	Patch    *Patch
	Delete   string
	Pause    string
	Resume   string
	Exec     *Exec
	SQL      *SQL
	Fault    *trace.FaultSpec
	Heal     string
	Leader   string
	Expect   *expect.Spec
	Do       func(context.Context, client.Client) error `json:"-"`

	Copies int
	Until  *Until
}

// Patch is a harness.Patch.
type Patch struct {
	Object string
	Merge  json.RawMessage
}

// Exec is a harness.Exec.
type Exec struct {
	Command []string
	Release string
}

// SQL is a harness.SQL.
type SQL struct {
	Cluster   string
	Statement string
}

// Until is a harness.Until.
type Until struct {
	Restarts int
}
