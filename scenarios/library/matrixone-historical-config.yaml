apiVersion: rolldrill/v1
kind: Scenario
name: matrixone-historical-config
description: A forgotten fileservice list does not come back to life. With builtin:matrixone@2 alone it does.
labels: [matrixone, operator]
profile: matrixone
releases:
  old: builtin:matrixone@1
  new: builtin:matrixone@2+when-edited
setup:
  - operator: old
  - apply: manifests/matrixone.yaml
  - patch:
      object: MatrixOneCluster/default/demo
      merge:
        spec:
          logService:
            config: |
              [[fileservice]]
              name = "LOCAL"
              backend = "DISK"
              data-dir = "/store/local"

              [[fileservice]]
              name = "SHARED"
              backend = "S3"

              [fileservice.s3]
              endpoint = "http://old-minio.storage:9000"
              bucket = "old-bucket"
              key-prefix = "server/data"

              [[fileservice]]
              name = "ETL"
              backend = "DISK-ETL"
              data-dir = "/store/etl"
steps:
  - operator: new
invariants:
  - config-valid
  - no-restart
