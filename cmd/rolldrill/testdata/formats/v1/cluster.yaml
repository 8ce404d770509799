apiVersion: starrocks.com/v1
kind: StarRocksCluster
metadata: {name: sr}
spec:
  starRocksFeSpec: {image: "starrocks/fe-ubuntu:3.3.0", replicas: 2}
  starRocksBeSpec:
    image: starrocks/be-ubuntu:3.3.0
    storageVolumes: [{name: data, storageSize: 1Gi, mountPath: /data}]
