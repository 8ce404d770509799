apiVersion: rolldrill/v1
kind: Scenario
name: matrixone-extra-entries
description: Entries that the merge now keeps restart each pod once, within every budget.
labels: [matrixone, operator]
profile: matrixone
releases:
  old: builtin:matrixone@1
  new: builtin:matrixone@2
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
