apiVersion: rolldrill/v1
kind: Profile
name: sample
resources: [StarRocksCluster]
clusterLabel: app.kubernetes.io/instance
components:
  - name: fe
    selector: {app.kubernetes.io/component: fe}
    quorum: majority
    maxUnavailable: 50%
    container: fe
    replicas: spec.starRocksFeSpec.replicas
    image: spec.starRocksFeSpec.image
  - name: be
    selector: {app.kubernetes.io/component: be}
    maxUnavailable: 1
order: [[be], [fe]]
timerHorizon: 1s
alwaysWrites: true
