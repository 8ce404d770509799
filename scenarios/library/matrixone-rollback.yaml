apiVersion: rolldrill/v1
kind: Scenario
name: matrixone-rollback
description: Going back to the old merge restarts each pod once more, within every budget.
labels: [matrixone, operator]
profile: matrixone
releases:
  old: builtin:matrixone@2
  new: builtin:matrixone@1
setup:
  - operator: old
  - apply: manifests/matrixone-fileservice.yaml
steps:
  - operator: new
invariants:
  - restart-once
  - quorum
  - max-unavailable
  - max-unavailable: {component: cn, max: 0}
  - config-valid
  - converges
