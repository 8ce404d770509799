GINKGO := go tool ginkgo
GOLANGCI_LINT ?= golangci-lint
COUNT ?= 1

.PHONY: build demo test test-real test-modules lint

build:
	go build -o bin/rolldrill ./cmd/rolldrill

demo: build
	hack/demo.sh bin/rolldrill

# Packages go one at a time: each test that plays a scenario boots a control plane.
test:
	go test -p 1 -count 1 -timeout 60m $$(go list ./... | grep -v '/scenarios$$')
	$(GINKGO) -p --timeout 60m ./scenarios

# Real operators, from a folder laid out as <product>/<version>/{operator,manifests/}.
test-real:
	@test -d "$(ROLLDRILL_RELEASES)" || { echo "set ROLLDRILL_RELEASES to a folder of releases; see docs/development.md" >&2; exit 2; }
	ROLLDRILL_RELEASES="$$(cd "$(ROLLDRILL_RELEASES)" && pwd)" go test -tags real -count $(COUNT) -timeout 0 -v -run 'TestReal$(ONLY)' ./scenarios

# Builds Kubernetes from Go modules, the last resort of provisioning.
test-modules:
	go test -tags real -count 1 -timeout 0 -v -run TestBuildFromModules ./clusters/binaries

lint:
	go vet -tags real ./...
	$(GOLANGCI_LINT) run
