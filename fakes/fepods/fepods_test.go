package fepods_test

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/fe"
	"github.com/rolldrill/rolldrill/fakes/fepods"
)

const setBalance = `ADMIN SET FRONTEND CONFIG ("disable_balance" = "true")`

var firstFE = client.ObjectKey{Namespace: "db", Name: "fe-0"}

// fixture is a fleet, the pod list of its API server, and what it has reported.
type fixture struct {
	*WithT
	client.Reader
	fleet *fepods.Fleet
	// service is the one that new pods name.
	service string

	mu         sync.Mutex
	rev        int64
	listed     map[string]int64
	members    map[string]fepods.Member
	statements []fepods.Statement
}

func setUp(t *testing.T) *fixture {
	f := &fixture{WithT: NewWithT(t), service: "fe-service", listed: map[string]int64{}, members: map[string]fepods.Member{}}
	f.fleet = fepods.New(f, fepods.Reports{
		Member: func(m fepods.Member) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.members[m.Pod] = m
		},
		Statement: func(s fepods.Statement) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.statements = append(f.statements, s)
		},
		Doubt: func(doubt string) { t.Error(doubt) },
	})
	return f
}

func (f *fixture) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := into.(*metav1.PartialObjectMetadataList)
	list.ResourceVersion = fmt.Sprint(f.rev)
	for name, rev := range f.listed {
		list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: fmt.Sprint(rev)}})
	}
	return nil
}

// store changes an FE pod on the API server, and returns the function that shows the change to the fleet.
func (f *fixture) store(name string, ready bool) (observe func()) {
	const image = "starrocks/fe-ubuntu:3.3.11"
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: name},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "fe", Image: image, Env: []corev1.EnvVar{{Name: "FE_SERVICE_NAME", Value: f.service}},
		}}},
		Status: corev1.PodStatus{PodIP: "127.0.0.1", ContainerStatuses: []corev1.ContainerStatus{{
			Name: "fe", Image: image, ContainerID: name + f.service, Ready: ready, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		}}},
	})
	f.Expect(err).NotTo(HaveOccurred())
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rev++
	rev := f.rev
	f.listed[name] = rev
	return func() { f.fleet.Observe(&unstructured.Unstructured{Object: object}, rev, false) }
}

func (f *fixture) setPod(name string, ready bool) {
	observe := f.store(name, ready)
	observe()
}

func (f *fixture) lastStatement() fepods.Statement {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.statements[len(f.statements)-1]
}

// connect returns a client of the only cluster.
func (f *fixture) connect(t *testing.T) *sql.DB {
	addresses := f.fleet.Expose(t.Context())
	db, err := sql.Open("mysql", "root@tcp("+addresses["db/fe-service"]+")/")
	f.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestMembersFollowTheirPods(t *testing.T) {
	f := setUp(t)
	for _, name := range []string{"fe-0", "fe-1", "fe-2"} {
		f.setPod(name, true)
	}
	f.Expect(f.members["fe-0"].Leader).To(BeTrue())

	f.setPod("fe-0", false)
	f.Expect(f.members["fe-0"]).To(And(HaveField("Registered", true), HaveField("Alive", false)))
	f.Expect(f.members["fe-1"]).To(And(HaveField("Leader", true), HaveField("Rev", int64(4))))

	f.Expect(f.fleet.Exec(t.Context(), "the test", firstFE, setBalance)).To(MatchError(ContainSubstring("set config for fe[fe-0")))
	f.Expect(f.lastStatement().Partial).To(BeTrue())
	f.Expect(f.members["fe-2"].By).To(Equal("the test"))
	f.Expect(f.members["fe-2"].Settings).To(Equal(map[string]string{"tablet_sched_disable_balance": "true"}), "only the change is reported")
}

func TestLeadIsReported(t *testing.T) {
	f := setUp(t)
	f.setPod("fe-0", true)
	f.setPod("fe-1", true)
	f.Expect(f.fleet.Lead(t.Context(), client.ObjectKey{Namespace: "db", Name: "fe-1"})).To(Succeed())
	f.Expect(f.members["fe-1"].Leader).To(BeTrue())
	f.Expect(f.members["fe-0"].Leader).To(BeFalse())
	f.Expect(f.fleet.Lead(t.Context(), client.ObjectKey{Namespace: "db", Name: "fe-9"})).To(MatchError("no FE runs in a pod of that name"))
}

func TestAnElectionIsHeldInAFleetThatIsProbed(t *testing.T) {
	f := setUp(t)
	f.fleet.Probed = true
	for _, name := range []string{"fe-0", "fe-1"} {
		f.setPod(name, true)
	}
	f.setPod("fe-0", false)
	f.setPod("fe-0", true)
	f.Expect(f.members).To(HaveEach(HaveField("Leader", false)))

	pending, _, err := f.fleet.Pending(t.Context())
	f.Expect(pending, err).To(ConsistOf(HaveField("Verb", "electing a leader of")))
	f.Expect(pending[0].Apply(t.Context())).To(Succeed())
	f.Expect(f.members["fe-0"].Leader).To(BeTrue())
}

func TestAnFEWithItsMetadataStaysInItsClusterUnderANewService(t *testing.T) {
	f := setUp(t)
	f.setPod("fe-0", true)
	f.setPod("fe-1", true)
	f.service = "renamed"
	f.setPod("fe-1", true)
	f.Expect(f.members).To(HaveEach(And(HaveField("Database", "db/fe-service"), HaveField("Alive", true))))
}

func TestAStatementWaitsForPodChangesThatItsSenderMayHaveSeen(t *testing.T) {
	f := setUp(t)
	f.setPod("fe-0", true)
	observe := f.store("fe-0", true)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	f.Expect(f.fleet.Exec(ctx, "the test", firstFE, "SHOW FRONTENDS")).To(MatchError(context.DeadlineExceeded))

	observe()
	f.Expect(f.fleet.Exec(t.Context(), "the test", firstFE, "SHOW FRONTENDS")).To(Succeed())
	f.Expect(f.lastStatement().Rev).To(BeEquivalentTo(2))
}

func TestAFaultFailsOnlyMatchingStatementsOfClients(t *testing.T) {
	f := setUp(t)
	f.setPod("fe-0", true)
	db := f.connect(t)
	fault := &fepods.Fault{Statement: regexp.MustCompile("ADMIN SET")}
	f.fleet.SetFault(fault, true)
	f.Expect(db.Exec("SHOW FRONTENDS")).Error().NotTo(HaveOccurred())
	f.Expect(f.fleet.Exec(t.Context(), "the test", firstFE, setBalance)).To(Succeed())
	f.Expect(fault.Fired.Load()).To(BeFalse())

	f.Expect(db.Exec(setBalance)).Error().To(MatchError(ContainSubstring("injected fault")))
	f.Expect(f.lastStatement()).To(And(HaveField("Code", 1064), HaveField("Unsupported", false)))
	f.Expect(fault.Fired.Load()).To(BeTrue())

	f.fleet.SetFault(fault, false)
	f.Expect(db.Exec(setBalance)).Error().NotTo(HaveOccurred())
}

func TestAnExternalFEAnswersInPlaceOfTheSimulator(t *testing.T) {
	f := setUp(t)
	external := fe.Start(t, fe.Config{})
	disconnect, err := f.fleet.Redirect(t.Context(), external.Addr)
	f.Expect(err).NotTo(HaveOccurred())
	defer disconnect()
	f.setPod("fe-0", true)

	f.Expect(f.fleet.Exec(t.Context(), "the test", firstFE, setBalance)).To(Succeed())
	f.Expect(external.Statements()).To(ContainElement(setBalance))
	f.Expect(f.members).To(ConsistOf(And(HaveField("Host", external.Addr), HaveField("By", "the test"))))

	f.Expect(f.fleet.Exec(t.Context(), "the test", firstFE, "ROLL DRILL")).NotTo(Succeed())
	f.Expect(f.lastStatement().Unsupported).To(BeTrue())
}

func TestTheFEInAPodAnswersThroughAPortForward(t *testing.T) {
	f := setUp(t)
	inPod := fe.Start(t, fe.Config{})
	f.fleet.Forward(func(context.Context, client.ObjectKey, string) (string, error) { return inPod.Addr, nil })
	f.setPod("fe-0", true)

	f.Expect(f.fleet.Exec(t.Context(), "the test", firstFE, setBalance)).To(Succeed())
	f.Expect(inPod.Statements()).To(ContainElement(setBalance))
	f.Expect(f.members).To(BeEmpty())
}

func TestAFleetGoesOnFromASnapshotWithoutChangingIt(t *testing.T) {
	original := setUp(t)
	original.setPod("fe-0", true)
	original.Expect(original.connect(t).ExecContext(t.Context(), setBalance)).Error().NotTo(HaveOccurred())
	restore := fepods.Snapshot(original.fleet)

	for range 2 {
		other := setUp(t)
		other.rev, other.listed = original.rev, maps.Clone(original.listed)
		restore(other.fleet)
		db := other.connect(t)
		var value, ignored string
		row := db.QueryRowContext(t.Context(), `ADMIN SHOW FRONTEND CONFIG LIKE "tablet_sched_disable_balance"`)
		other.Expect(row.Scan(&ignored, &ignored, &value, &ignored, &ignored, &ignored)).To(Succeed())
		other.Expect(value).To(Equal("true"))
		other.Expect(db.ExecContext(t.Context(), strings.Replace(setBalance, "true", "false", 1))).Error().NotTo(HaveOccurred())
	}
}
