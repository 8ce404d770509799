apiVersion: rolldrill/v1
kind: Profile
name: starrocks
resources: [StarRocksCluster, StarRocksWarehouse]
components:
  - name: fe
    selector: {app.kubernetes.io/component: fe}
    quorum: majority
    replicas: spec.starRocksFeSpec.replicas
    image: spec.starRocksFeSpec.image
  - name: be
    selector: {app.kubernetes.io/component: be}
    replicas: spec.starRocksBeSpec.replicas
    image: spec.starRocksBeSpec.image
  - name: cn
    selector: {app.kubernetes.io/component: cn}
    replicas: spec.starRocksCnSpec.replicas
    image: spec.starRocksCnSpec.image
  - name: fe-proxy
    selector: {app.kubernetes.io/component: fe-proxy}
order: [[be, cn], [fe]]
timerHorizon: 3s
alwaysWrites: true
