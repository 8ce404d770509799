apiVersion: rolldrill/v1
kind: Scenario
name: upgrade-hooks
description: Tablet scheduling is off for an upgrade, and then back as it was.
labels: [starrocks, image, hooks]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - apply: manifests/starrocks-3.4.yaml
invariants:
  - hooks
  - settings-restored
  - version-path
  - spec-untouched
  - converges
