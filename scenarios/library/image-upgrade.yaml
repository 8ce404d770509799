apiVersion: rolldrill/v1
kind: Scenario
name: image-upgrade
description: New images reach BE and CN before FE, one pod at a time.
labels: [starrocks, image]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - apply: manifests/starrocks-3.4.yaml
invariants:
  - order
  - quorum
  - max-unavailable
  - restart-once
  - spec-untouched
  - converges
