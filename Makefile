GINKGO := go tool ginkgo
GOLANGCI_LINT ?= golangci-lint
COUNT ?= 1

.PHONY: build dist demo test test-prometheus test-fe test-real test-modules bench soak lint

build:
	go build -o bin/rolldrill ./cmd/rolldrill

dist:
	hack/dist.sh

demo: build
	hack/demo.sh bin/rolldrill

# Packages go one at a time: each test that plays a scenario boots a control plane.
test:
	go test -p 1 -count 1 -timeout 60m -skip '^TestLibrary$$' ./...
	$(GINKGO) -p --timeout 60m ./scenarios -- -test.run '^TestLibrary$$'
	@test -n "$$ROLLDRILL_FE_IMAGE" || echo "skipped: the tests that need Docker; hack/with-docker.sh make test runs them"
	@for tool in mariadb helm kubectl chromium; do command -v $$tool >/dev/null || echo "skipped: what needs $$tool"; done

# The real prometheus-operator, built from its Go module. The first run takes minutes.
test-prometheus:
	go test -tags real -count $(COUNT) -timeout 60m -v -run TestPrometheus ./scenarios

# The contract suite and a hook scenario on the real FE image, which is pulled.
FE_IMAGE ?= starrocks/fe-ubuntu:3.3.11
test-fe:
	docker pull $(FE_IMAGE)
	ROLLDRILL_FE_IMAGE=$(FE_IMAGE) go test -count 1 -timeout 30m -v ./clusters/fecontainer ./cmd/rolldrill -run 'Contract|Scripts/fe-container'

# Real operators, from a folder laid out as <product>/<version>/{operator,manifests/}.
test-real:
	@test -d "$(ROLLDRILL_RELEASES)" || { echo "set ROLLDRILL_RELEASES to a folder of releases; see docs/development.md" >&2; exit 2; }
	ROLLDRILL_RELEASES="$$(cd "$(ROLLDRILL_RELEASES)" && pwd)" go test -tags real -count $(COUNT) -timeout 0 -v -run 'TestReal$(ONLY)' ./scenarios

# Builds Kubernetes from Go modules, the last resort of provisioning.
test-modules:
	go test -tags real -count 1 -timeout 0 -v -run TestBuildFromModules ./clusters/binaries

# Against plain envtest, on the real StarRocks operator. See docs/performance.md.
bench:
	@test -d "$(ROLLDRILL_RELEASES)" || { echo "set ROLLDRILL_RELEASES to a folder of releases; see docs/development.md" >&2; exit 2; }
	ROLLDRILL_RELEASES="$$(cd "$(ROLLDRILL_RELEASES)" && pwd)" go test -tags real -run '^$$' -bench '$(or $(ONLY),.)' -benchtime $(COUNT)x -timeout 0 ./scenarios

RUNS ?= 100
soak: build
	hack/soak.sh bin/rolldrill $(RUNS)

lint:
	go vet -tags real ./...
	$(GOLANGCI_LINT) run
