apiVersion: rolldrill/v1
kind: Scenario
name: fe-unreachable-during-hooks
description: No pod goes down while the hooks cannot reach the FE.
labels: [starrocks, hooks, fault]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - fault: {unreachable: database}
  - apply: manifests/starrocks-3.4.yaml
invariants:
  # No pod may go down.
  - max-unavailable: {max: 0}
  - settings-restored
  - honest-status
