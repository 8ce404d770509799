apiVersion: rolldrill/v1
kind: Scenario
name: matrixone-no-fileservice
description: With no fileservice in any config, the deep merge restarts nothing.
labels: [matrixone, operator]
profile: matrixone
releases:
  old: builtin:matrixone@1
  new: builtin:matrixone@2
setup:
  - operator: old
  - apply: manifests/matrixone.yaml
steps:
  - operator: new
invariants:
  - no-restart
  - config-valid
