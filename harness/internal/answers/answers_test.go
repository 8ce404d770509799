package answers_test

import (
	"net/url"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/rolldrill/rolldrill/harness/internal/answers"
	"github.com/rolldrill/rolldrill/harness/pods"
	"github.com/rolldrill/rolldrill/harness/profile"
)

func compile(t *testing.T, text string) (*answers.Model, []answers.Mistake) {
	t.Helper()
	p := &profile.Profile{Components: []profile.Component{{Name: "db", Container: "db"}, {Name: "router"}}}
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(text), p)).To(Succeed())
	return answers.Compile(p)
}

func model(t *testing.T, text string) *answers.Model {
	t.Helper()
	m, mistakes := compile(t, text)
	NewWithT(t).Expect(mistakes).To(BeEmpty())
	return m
}

// cluster has a pod for each name, whose component is the name's first word. A "!" before a name takes that pod down.
func cluster(t *testing.T, uid string, names ...string) pods.Cluster {
	c := pods.Cluster{Resource: &unstructured.Unstructured{}}
	resource := `{"kind": "DB", "metadata": {"name": "shop", "uid": "` + uid + `"}, "spec": {"size": 3}, "status": {"primary": "db-1"}}`
	NewWithT(t).Expect(c.Resource.UnmarshalJSON([]byte(resource))).To(Succeed())
	for _, name := range names {
		name, down := strings.CutPrefix(name, "!")
		component, _, _ := strings.Cut(name, "-")
		c.Pods = append(c.Pods, pods.Pod{Component: component, Up: !down, Joined: true, Pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: corev1.PodSpec{Containers: []corev1.Container{
				{Name: "sidecar", Image: "sidecar:9"},
				{Name: "db", Image: "registry.test:5000/db:1.2.3@sha256:00", Env: []corev1.EnvVar{{Name: "ZONE", Value: "a"}}},
			}},
		}})
	}
	return c
}

// http returns a request to port 80 of the first pod.
func http(c pods.Cluster, request, body string) pods.Call {
	method, target, _ := strings.Cut(request, " ")
	address, _ := url.Parse(target)
	return pods.Call{Pod: c.Pods[0], Port: 80, Method: method, URL: address, Body: body}
}

func TestAReplyIsComputedFromThePodItsPeersAndItsResource(t *testing.T) {
	g, c := NewWithT(t), cluster(t, "1", "db-0", "!db-1", "router-a")
	m := model(t, `
answers:
  - port: 80
    http: GET /status/(\w+)
    body: |
      {'asked': match[1], 'full': request.query.full, 'tag': pod.tag, 'zone': pod.env.ZONE, 'next': resource.spec.size + 1,
       'up': members.filter(m, m.up).map(m, m.ordinal)}
  - {port: 80, http: GET /version, body: "pod.tag + '\\n'"}`)
	g.Expect(m.Answer(c, http(c, "GET /status/all?full=yes", ""))).To(
		HaveField("Body", `{"asked":"all","full":"yes","next":4,"tag":"1.2.3","up":[0,-1],"zone":"a"}`))
	g.Expect(m.Answer(c, http(c, "GET /version", ""))).To(HaveField("Body", "1.2.3\n"))
}

func TestTheFirstAnswerThatMatchesAllOfACallIsGiven(t *testing.T) {
	g, c := NewWithT(t), cluster(t, "1", "db-0")
	m := model(t, `
answers:
  - {port: 80, http: GET /a, component: router, status: 201}
  - {port: 81, http: GET /a, status: 202}
  - {port: 80, http: POST /a|GET /a, when: "request.body == 'x'", status: 203}
  - {port: 80, http: GET /a, status: 204}
  - {exec: "ctl drain .*", status: 3}
  - {port: 80}`)
	g.Expect(m.Answer(c, http(c, "GET /a", "x"))).To(HaveField("Status", 203))
	g.Expect(m.Answer(c, http(c, "GET /a", ""))).To(HaveField("Status", 204))
	g.Expect(m.Answer(c, pods.Call{Pod: c.Pods[0], Command: []string{"ctl", "drain", "a\nb"}})).To(HaveField("Status", 3))
	for _, call := range []pods.Call{
		http(c, "GET /a/b", "x"), http(c, "POST /a/b", "x"), http(c, "PUT /a", ""),
		{Pod: c.Pods[0], Command: []string{"sudo", "ctl", "drain", "a"}}, {Pod: c.Pods[0], Port: 80, Body: "GET /a"},
	} {
		g.Expect(m.Answer(c, call)).Error().To(MatchError(pods.ErrUnanswered))
	}
}

func TestEachClusterHasItsOwnVariables(t *testing.T) {
	g, first, second := NewWithT(t), cluster(t, "1", "db-0"), cluster(t, "2", "db-0")
	m := model(t, `
variables: {drained: "[]", calls: "0"}
leader: {component: db}
answers:
  - port: 80
    http: POST /drain
    set: {drained: "vars.drained + [parseJSON(request.body).name]", calls: vars.calls + 1, leader: pod.name}
    body: vars.calls
  - {port: 80, http: GET /drained, body: vars.drained}`)
	g.Expect(m.Answer(first, http(first, "POST /drain", `{"name": "a"}`))).To(Equal(pods.Reply{Body: "0", Leader: "db-0"}))
	g.Expect(m.Answer(first, http(first, "POST /drain", "nonsense"))).Error().To(MatchError("the profile's answers[0].set.drained: parseJSON: not JSON"))
	g.Expect(m.Answer(first, http(first, "POST /drain", `{"name": "b"}`))).To(HaveField("Body", "1"), "a call that failed sets nothing")
	g.Expect(m.Answer(first, http(first, "GET /drained", ""))).To(HaveField("Body", `["a","b"]`))
	g.Expect(m.Answer(second, http(second, "GET /drained", ""))).To(HaveField("Body", `[]`))
}

func TestOnlyAPodThatIsUpWritesOrHasACertificate(t *testing.T) {
	m := model(t, `
certificate: pod.name + '-tls'
leader: {component: db, name: resource.status.primary}
writes:
  - {component: db, when: pod.name != leader, pod: "{'metadata': {'labels': {'role': 'replica'}}}"}
  - {when: pod.name == leader, resource: "{'status': {'seen': pod.name}}"}
answers: [{component: db, port: 80}, {component: db, port: 80, http: GET /}]`)
	NewWithT(t).Expect(m.Observe(cluster(t, "1", "db-0", "db-1", "!db-2", "router-a"))).To(Equal(pods.State{
		Leader: "db-1",
		Ports:  []pods.Port{{Pod: "db-0", Number: 80, TLSSecret: "db-0-tls"}, {Pod: "db-1", Number: 80, TLSSecret: "db-1-tls"}, {Pod: "db-2", Number: 80}},
		Writes: []pods.Write{
			{Pod: "db-0", OwnPod: true, Patch: []byte(`{"metadata":{"labels":{"role":"replica"}}}`)},
			{Pod: "db-1", Patch: []byte(`{"status":{"seen":"db-1"}}`)},
		},
	}))
}

func TestElection(t *testing.T) {
	for name, moments := range map[string][]struct{ pods, set, want string }{
		"upwards":   {{"db-0", "", "db-0"}, {"db-0 db-1", "", "db-1"}, {"db-0 db-1 db-2 router-a", "", "db-1"}},
		"downwards": {{"db-2", "", "db-2"}, {"db-1 db-2", "", "db-2"}, {"db-0 db-1 db-2", "", "db-1"}},
		"failover":  {{"db-0 db-1 db-2", "", "db-1"}, {"!db-0 db-1 db-2", "", "db-1"}, {"db-0 !db-1 db-2", "", "db-0"}, {"db-0 db-1 db-2", "", "db-0"}},
		"handover":  {{"db-0 db-1 db-2", "", "db-1"}, {"db-0 db-1 db-2", "db-2", "db-2"}, {"db-0 db-1 db-2", "", "db-2"}},
		"all down":  {{"db-0", "", "db-0"}, {"!db-0 router-a", "", ""}},
	} {
		m, leader := model(t, "leader: {component: db}"), ""
		for _, moment := range moments {
			c := cluster(t, "1", strings.Fields(moment.pods)...)
			c.Leader = leader
			if moment.set != "" {
				c.Leader = moment.set
			}
			NewWithT(t).Expect(m.Observe(c)).To(HaveField("Leader", moment.want), "%s: %s", name, moment.pods)
			leader = moment.want
		}
	}
}

func TestAValueOfTheWrongTypeIsAnErrorThatNamesTheField(t *testing.T) {
	g, c := NewWithT(t), cluster(t, "1", "db-0")
	m := model(t, `answers: [{port: 80, http: GET /a, when: resource.spec.size}, {port: 80, http: GET /b, body: resource.spec.absent}]`)
	g.Expect(m.Answer(c, http(c, "GET /a", ""))).Error().To(MatchError("the profile's answers[0].when gives int; want bool"))
	g.Expect(m.Answer(c, http(c, "GET /b", ""))).Error().To(MatchError("the profile's answers[1].body: no such key: absent"))
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		`answers: [{port: 80, http: GET /, body: pod.nmae}]`:      "answers[0].body: undefined field 'nmae', at line 1, column 4",
		`answers: [{port: 80, http: GET /, body: "{'a': "}]`:      "answers[0].body: Syntax error",
		`answers: [{port: 80, http: GET /, when: pod.name}]`:      "answers[0].when: the expression gives string; want bool",
		`answers: [{port: 80, http: "GET /("}]`:                   "answers[0].http: error parsing regexp",
		`answers: [{port: 80, http: /status}]`:                    `answers[0].http: "/status": want the method first`,
		`answers: [{http: GET /}]`:                                "answers[0]: want either port and http, or exec",
		`answers: [{port: 80, exec: ls}]`:                         "answers[0]: want either port and http, or exec",
		`answers: [{port: 80, body: "1"}]`:                        "answers[0]: want http too",
		`answers: [{port: 70000}]`:                                "answers[0].port: 70000",
		`answers: [{port: 80, http: GET /, status: 1}]`:           "answers[0].status: 1: want an HTTP status",
		`answers: [{exec: ls, status: 500}]`:                      "answers[0].status: 500: want an exit status",
		`answers: [{exec: ls, component: bd}]`:                    `answers[0].component: unknown component "bd"`,
		`answers: [{exec: ls, set: {count: "1"}}]`:                `answers[0].set.count: "count" is not among`,
		`answers: [{exec: ls, set: {leader: pod.name}}]`:          "answers[0].set.leader: only an elected leader",
		`variables: {a: pod.name}`:                                "variables.a: undeclared reference to 'pod'",
		`variables: {a: ""}`:                                      "variables.a: want a CEL expression",
		`variables: {a: 1/0}`:                                     "variables.a: the profile's variables.a: division by zero",
		`variables: {leader: "''"}`:                               "variables.leader: the leader is no variable",
		`leader: {component: db, name: pod.name}`:                 "leader.name: undeclared reference to 'pod'",
		`leader: {name: "'a'"}`:                                   "leader: name the component",
		"leader: {component: db}\ndatabase: starrocks":            "leader: the database elects",
		`certificate: "1"`:                                        "certificate: the expression gives int; want string",
		`writes: [{component: db}]`:                               "writes[0]: want either resource or pod",
		`writes: [{resource: "'text'"}]`:                          "writes[0].resource: the expression gives string; want map",
		`writes: [{pod: "{}", when: request.body == 'anything'}]`: "writes[0].when: undeclared reference to 'request'",
	} {
		_, mistakes := compile(t, text)
		var got []string
		for _, mistake := range mistakes {
			got = append(got, mistake.Path+": "+mistake.Message)
		}
		NewWithT(t).Expect(got).To(HaveExactElements(HavePrefix(want)), text)
	}
}

func TestAModelGoesOnFromASnapshotWithoutChangingIt(t *testing.T) {
	const counting = `
variables: {calls: "0"}
answers: [{port: 80, http: POST /count, set: {calls: vars.calls + 1}, body: vars.calls}, {port: 80, http: POST /keep, set: {calls: vars.calls}}]`
	g, c, original := NewWithT(t), cluster(t, "1", "db-0"), model(t, counting)
	g.Expect(original.Answer(c, http(c, "POST /count", ""))).To(HaveField("Body", "0"))
	restore := original.Snapshot()
	g.Expect(original.Answer(c, http(c, "POST /count", ""))).To(HaveField("Body", "1"))

	for range 2 {
		other := model(t, counting)
		restore(other)
		g.Expect(other.Answer(c, http(c, "POST /keep", ""))).Error().NotTo(HaveOccurred())
		g.Expect(other.Edits()).To(BeZero())
		g.Expect(other.Answer(c, http(c, "POST /count", ""))).To(HaveField("Body", "1"))
		g.Expect(other.Edits()).To(BeEquivalentTo(1))
	}
}

func TestModelsCanReadTheListsOfOneSnapshotAtOnce(t *testing.T) {
	const listing = `
variables: {seen: "{'names': ['a']}"}
answers: [{port: 80, http: POST /add, set: {seen: "{'names': vars.seen.names + ['b']}"}}, {port: 80, http: GET /seen, body: vars.seen}]`
	g, c, original := NewWithT(t), cluster(t, "1", "db-0"), model(t, listing)
	g.Expect(original.Answer(c, http(c, "POST /add", ""))).Error().NotTo(HaveOccurred())
	restore := original.Snapshot()

	var readers sync.WaitGroup
	for range 2 {
		other := model(t, listing)
		restore(other)
		readers.Go(func() {
			g.Expect(other.Answer(c, http(c, "GET /seen", ""))).To(HaveField("Body", `{"names":["a","b"]}`))
		})
	}
	readers.Wait()
}
