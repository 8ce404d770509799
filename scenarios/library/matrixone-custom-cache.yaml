apiVersion: rolldrill/v1
kind: Scenario
name: matrixone-custom-cache
description: The operator's cache table still replaces the user's, so nothing restarts.
labels: [matrixone, operator]
profile: matrixone
releases:
  old: builtin:matrixone@1
  new: builtin:matrixone@2
setup:
  - operator: old
  - apply: manifests/matrixone.yaml
  - patch:
      object: MatrixOneCluster/default/demo
      merge:
        spec:
          tn:
            config: |
              [[fileservice]]
              name = "S3"

              [fileservice.cache]
              memory-capacity = "8GiB"
              remote-cache-enabled = true
              disk-min-evict-interval = "7m"
steps:
  - operator: new
invariants:
  - no-restart
  - config-valid
