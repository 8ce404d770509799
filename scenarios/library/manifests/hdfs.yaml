apiVersion: hdfs.stackable.tech/v1alpha1
kind: HdfsCluster
metadata: {name: a}
spec:
  image: {productVersion: 3.3.4}
  clusterConfig: {zookeeperConfigMapName: a-znode}
  journalNodes: {roleGroups: {default: {replicas: 3}}}
  nameNodes: {roleGroups: {default: {replicas: 2}}}
  dataNodes: {roleGroups: {default: {replicas: 2}}}
---
apiVersion: hdfs.stackable.tech/v1alpha1
kind: HdfsCluster
metadata: {name: b}
spec:
  image: {productVersion: 3.3.4}
  clusterConfig: {zookeeperConfigMapName: b-znode, dfsReplication: 2}
  journalNodes: {roleGroups: {default: {replicas: 3}}}
  nameNodes: {roleGroups: {default: {replicas: 2}}}
  dataNodes: {roleGroups: {default: {replicas: 2}, extra: {replicas: 1}}}
