apiVersion: starrocks.com/v1
kind: StarRocksCluster
metadata: {name: orders, namespace: shop}
spec:
  starRocksFeSpec:
    image: starrocks/fe-ubuntu:3.3.0
    replicas: 3
    storageVolumes:
      - {name: fe-meta, mountPath: /opt/starrocks/fe/meta, storageSize: 10Gi}
