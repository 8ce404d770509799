//go:build exhaustive

package harness_test

import (
	"testing"

	. "github.com/onsi/gomega"

	. "github.com/rolldrill/rolldrill/harness/matchers"
)

// TestHabits holds rolldrill to the right outcome for things that ordinary operators do.
func TestHabits(t *testing.T) {
	t.Parallel()
	const (
		harmless = `harmless: [port: 5672, port: 8080, name: "*.example.com", request: list nodes, exec: "queuectl *"]`
		// Its values are the container's name and the image's tag.
		secret   = "{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: login}, stringData: {user: broker, pin: 1.0.0}}"
		newImage = `[operator: new, patch: {object: Queue/shop/steady, merge: {spec: {image: "queue:3.0.0"}}}]`
		dump     = `{apiVersion: apps/v1, kind: StatefulSet,
  metadata: {namespace: shop, name: steady, ownerReferences: [{apiVersion: example.com/v1, kind: Queue, name: steady, uid: u, controller: true}]},
  spec: {replicas: 3, podManagementPolicy: Parallel, selector: {matchLabels: {queue: steady, role: broker}}, template: {
    metadata: {labels: {queue: steady, role: broker}}, spec: {containers: [{name: broker, image: "queue:1.0.0", env: [{name: MODE, value: tuned}]}]}}}}`
	)
	rolledSafely := And(Pass(), HaveField("Restarts", HaveLen(3)))
	playHabits(t, []habitCase{
		{name: "its attempts are harmless", habits: []string{"asks-around"}, invariants: quiet, profile: harmless, want: Pass()},
		{name: "one tenant fails while another polls", habits: []string{"fails", "polls"}, invariants: safe,
			want: And(BeInconclusive(), mentions("keep failing for Queue/shop/fails;"))},
		{name: "it does nothing at all", habits: []string{"does-nothing"}, invariants: "[matches-fresh, quorum]",
			want: And(Violate("matches-fresh"), mentions("shop/does-nothing", "INCONCLUSIVE  quorum"))},
		{name: "the old release rewrites a dump", habits: []string{"steady"}, objects: dump, invariants: quiet,
			want: And(BeInconclusive(), mentions("env[MODE].value"))},
		{name: "it tidies up a paused cluster", habits: []string{"tidies-when-paused"}, invariants: "[paused-untouched]",
			steps: "[pause: shop/tidies-when-paused, operator: new]", want: Violate("paused-untouched")},

		{name: "twins differ only in noise", habits: []string{"leaves-what-exists", "polls"}, invariants: "[no-restart, matches-fresh, converges]",
			want: And(Pass(), Restart())},

		{name: "it sleeps between pods for longer than they take", habits: []string{"sleeps-for-long"}, invariants: safe,
			want: And(Violate("quorum"), Uphold("converges"))},
		{name: "it sleeps between pods in real time", habits: []string{"sleeps-briefly"}, wrapped: true, invariants: safe,
			want: And(Violate("quorum"), mentions("it is not a Go program", "looked only 1s ahead"))},
		{name: "it rolls when a Job has succeeded", habits: []string{"rolls-after-a-job"}, invariants: quiet,
			want: And(Violate("no-restart"), Uphold("converges"), HaveField("Restarts", HaveLen(3)))},
		{name: "it waits for each pod within a reconcile", habits: []string{"waits-two-minutes"}, invariants: safe, want: rolledSafely},
		{name: "it polls for each pod without a pause", habits: []string{"spins"}, invariants: safe, want: rolledSafely},
		{name: "a held pod outlasts that wait", habits: []string{"waits-two-minutes"}, invariants: safe,
			steps: "[fault: {held: shop/waits-two-minutes-0, seconds: 3600}, operator: new]", want: Violate("quorum")},

		{name: "a secret is also a name and a tag", habits: []string{"steady"}, objects: secret, steps: newImage,
			invariants: `[version-path, no-restart: {allow: ["spec.containers[broker].image"]}]`, want: And(Violate("version-path"), Uphold("no-restart"))},
		{name: "it scales to zero after an unrelated write", habits: []string{"scales-to-zero"}, invariants: "[no-restart]",
			steps: "[apply: unrelated.yaml, operator: new]", want: And(Violate("no-restart"), HaveField("Restarts", HaveLen(3)))},
	})
}
