apiVersion: rolldrill/v1
kind: Scenario
name: operator-restart
description: Restarting the same release leaves a running cluster alone.
labels: [starrocks, operator]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - operator: new
invariants:
  - no-restart
