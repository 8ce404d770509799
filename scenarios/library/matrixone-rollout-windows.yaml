apiVersion: rolldrill/v1
kind: Scenario
name: matrixone-rollout-windows
description: Log, TN, CN and Proxy roll one after another. With builtin:matrixone@2 alone they overlap.
labels: [matrixone, operator]
profile: matrixone
releases:
  old: builtin:matrixone@1
  new: builtin:matrixone@2+in-order
setup:
  - operator: old
  - apply: manifests/matrixone-fileservice.yaml
steps:
  - operator: new
invariants:
  - no-overlap: {across: components}
  - order
