GINKGO := go tool ginkgo
GOLANGCI_LINT ?= golangci-lint
COUNT ?= 1
LIBRARY := $(GINKGO) -p --tags exhaustive --timeout 60m

.PHONY: build dist demo check test test-all record test-race fuzz apidiff test-attach test-kind test-prometheus test-languages test-fe test-real test-modules bench soak lint

build:
	go build -o bin/rolldrill ./cmd/rolldrill

dist:
	hack/dist.sh

demo: build
	hack/demo.sh bin/rolldrill

# All that needs no control plane. It judges the library from stored traces.
# Every test runs each time. Linking takes longer than the tests do, so their binaries are kept for Go to reuse.
check:
	go test -count 1 -ldflags '-s -w' -o bin/tests/ ./...
	@for tool in mariadb helm chromium; do command -v $$tool >/dev/null || echo "skipped: what needs $$tool"; done

# These packages have tests that boot a control plane or a container, so they go one at a time.
LIVE = $(sort $(dir $(shell grep -rlE --include='*_test.go' '^//go:build (live|exhaustive)' .)))

# `make check`, and live runs that play each step, fault, backend path and stand-in at least once.
test: check
	go test -tags live -p 1 -count 1 -timeout 30m $(LIVE)
	@test -n "$$ROLLDRILL_FE_IMAGE" || echo "skipped: the tests that need Docker; hack/with-docker.sh make test-all runs them"
	@command -v kubectl >/dev/null || echo "skipped: what needs kubectl"

# `make test`, and every other live run on the stand-ins.
test-all: test
	go test -tags exhaustive -p 1 -count 1 -timeout 60m -skip '^TestLibrary$$' $(LIVE)
	$(LIBRARY) ./scenarios -- -test.run '^TestLibrary$$'

# Plays the library, or the cases whose names contain ONLY, and stores their traces for `make check`.
record:
	$(LIBRARY) --focus '$(or $(subst +,\+,$(ONLY)),.)' ./scenarios -- -test.run '^TestLibrary$$' -record

# The race detector, on the unit tests and on live runs that between them use every part of a run.
test-race:
	go test -race -count 1 ./harness/internal/... ./fakes/... ./clusters/binaries ./cmd/rolldrill/internal/...
	go test -race -tags live,exhaustive -p 1 -count 1 -timeout 30m ./harness ./scenarios \
		-run 'FollowsTheProcedure|FEsInPods|TestSample/(hanging_statement|tool_fails|passing_fault)'

# Fuzzes each target in turn, or those whose names match ONLY. `make check` runs them all on a fixed set of inputs.
FUZZTIME ?= 30s
fuzz:
	@grep -rE --include='*_test.go' -o '^func Fuzz\w+' . | sed -E 's|/[^/]*:func | |' | grep -E ' .*$(ONLY)' | while read -r package target; do \
		echo "$$package $$target"; go test "$$package" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) || exit; \
	done

# Fails if an importable name of the last release is gone or has changed.
RELEASED := bfa910a
apidiff:
	hack/apidiff.sh $(RELEASED)

# The library and its flaws, through the attach backend.
test-attach:
	go test -tags real -count 1 -parallel 6 -timeout 60m -v -run TestAttachedLibrary ./scenarios

# One safe and one unsafe upgrade on kind, with the stand-in image for every pod. It needs privileged containers.
STAND_IN := rolldrill-stand-in:local=starrocks/fe-ubuntu:3.3.0,starrocks/be-ubuntu:3.3.0,starrocks/cn-ubuntu:3.3.0
test-kind: build
	hack/stand-in-image.sh
	bin/rolldrill run operator-upgrade --backend kind --load $(STAND_IN) --fe pods --out rolldrill-out/kind-safe
	bin/rolldrill run operator-upgrade --backend kind --load $(STAND_IN) --nodes 3 --out rolldrill-out/kind-unsafe \
		--release new=builtin:starrocks@2+new-prestop; test $$? = 1

# The real prometheus-operator, built from its Go module. The first run takes minutes.
test-prometheus:
	go test -tags real -count $(COUNT) -timeout 60m -v -run TestPrometheus ./scenarios

# Our own operators on the Java Operator SDK and on kopf. It needs a JDK, Maven and Python.
test-languages:
	hack/languages.sh bin/languages
	ROLLDRILL_RELEASES="$(CURDIR)/bin/languages" go test -tags real -count $(COUNT) -timeout 0 -v -run 'TestLanguages$(ONLY)' ./scenarios

# The contract suite and a hook scenario on the real FE image, which is pulled.
FE_IMAGE ?= starrocks/fe-ubuntu:3.3.11
test-fe:
	docker pull $(FE_IMAGE)
	ROLLDRILL_FE_IMAGE=$(FE_IMAGE) go test -tags live,exhaustive -count 1 -timeout 30m -v ./clusters/fecontainer ./cmd/rolldrill -run 'Contract|Scripts/fe-container'

# Real operators, from a folder laid out as <product>/<version>/{operator,manifests/}.
test-real:
	@test -d "$(ROLLDRILL_RELEASES)" || { echo "set ROLLDRILL_RELEASES to a folder of releases; see docs/development.md" >&2; exit 2; }
	ROLLDRILL_RELEASES="$$(cd "$(ROLLDRILL_RELEASES)" && pwd)" go test -tags real -count $(COUNT) -timeout 0 -v -run 'TestReal$(ONLY)' ./scenarios

# Builds Kubernetes from Go modules, the last resort of provisioning.
test-modules:
	go test -tags real -count 1 -timeout 0 -v -run TestBuildFromModules ./clusters/binaries

# Against plain envtest, on the real StarRocks operator. See docs/performance.md.
bench: COUNT = 3
bench:
	@test -d "$(ROLLDRILL_RELEASES)" || { echo "set ROLLDRILL_RELEASES to a folder of releases; see docs/development.md" >&2; exit 2; }
	ROLLDRILL_RELEASES="$$(cd "$(ROLLDRILL_RELEASES)" && pwd)" go test -tags real -run '^$$' -bench '$(or $(ONLY),.)' -benchtime $(COUNT)x -timeout 0 ./scenarios

RUNS ?= 100
soak: build
	go test -c -tags exhaustive -o bin/habits.test ./harness
	hack/soak.sh bin/rolldrill bin/habits.test $(RUNS)

# The linter's cache holds the paths of files, so each checkout needs its own.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	go vet -tags live,exhaustive,real ./...
	$(GOLANGCI_LINT) run
