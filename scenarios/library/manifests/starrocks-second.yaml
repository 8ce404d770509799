apiVersion: starrocks.com/v1
kind: StarRocksCluster
metadata: {name: sr2}
spec:
  starRocksFeSpec: {image: "starrocks/fe-ubuntu:3.3.0", replicas: 3}
  starRocksBeSpec: {image: "starrocks/be-ubuntu:3.3.0", replicas: 3}
  starRocksCnSpec: {image: "starrocks/cn-ubuntu:3.3.0", replicas: 2}
