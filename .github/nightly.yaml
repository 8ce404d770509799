apiVersion: rolldrill/v1
kind: Matrix
scenarios: [../scenarios/prometheus/pinned-upgrade.yaml, ../scenarios/prometheus/staged-upgrade.yaml]
releases:
  - go:github.com/prometheus-operator/prometheus-operator/cmd/operator@v0.93.1
  - go:github.com/prometheus-operator/prometheus-operator/cmd/operator@v0.94.2
hops: [consecutive, rollback, same]
kubernetes: ["1.33.4", "1.34.3"]
seeds: 2
