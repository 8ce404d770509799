apiVersion: rolldrill/v1
kind: Scenario
name: operator-upgrade
description: A new operator release leaves a running cluster alone.
labels: [starrocks, operator]
profile: starrocks
releases:
  old: builtin:starrocks@1
  new: builtin:starrocks@2
setup:
  - operator: old
  - apply: manifests/starrocks-3.3.yaml
steps:
  - operator: new
invariants:
  - no-restart
  - quorum
  - spec-untouched
  - objects-survive
  - no-rejected-writes
  - converges
