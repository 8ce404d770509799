apiVersion: rolldrill/v1
kind: Profile
name: matrixone
resources: [MatrixOneCluster, LogSet, DNSet, CNSet, CNPool, ProxySet]
components:
  - name: log
    selector: {matrixorigin.io/component: LogSet}
    quorum: majority
    replicas: spec.logService.replicas
  - name: tn
    selector: {matrixorigin.io/component: DNSet}
    replicas: spec.tn.replicas
  - name: cn
    selector: {matrixorigin.io/component: CNSet}
  - name: proxy
    selector: {matrixorigin.io/component: ProxySet}
    replicas: spec.proxy.replicas
# Proxy depends on Log alone, which a list of stages cannot say.
order: [[log], [tn], [cn]]
pause: {annotation: matrixorigin.io/skip-sync}
healthy: {field: "status.conditions[Ready].status", value: "True"}
config:
  - files: "*.toml"
    list: fileservice
    aliases: {s3: SHARED}
    stale:
      - {field: s3, when: backend, is: [DISK, DISK-ETL, MEM]}
      - {field: data-dir, when: backend, is: [S3, MINIO]}
companions: [builtin:kruise@1, builtin:cn-store@1]
# A store counts as up after 15 s.
readyFor: 15s
timerHorizon: 2s
safeSettings: [data-dir, service-type, matrixorigin.io/*]
