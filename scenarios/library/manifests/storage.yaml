apiVersion: storage.example.com/v1alpha1
kind: StorageCluster
metadata:
  name: a
  annotations: {legacy.example.com/read-ahead: 4Mi}
spec: {nodes: 1, image: "storage:1.0", tuning: {queueDepth: 64}}
---
apiVersion: storage.example.com/v1alpha1
kind: StorageCluster
metadata: {name: a-b}
spec: {nodes: 1, image: "storage:1.0"}
---
apiVersion: storage.example.com/v1alpha1
kind: StoragePool
metadata: {name: b-c}
spec: {cluster: a}
---
apiVersion: storage.example.com/v1alpha1
kind: StoragePool
metadata: {name: c}
spec: {cluster: a-b}
---
apiVersion: storage.example.com/v1alpha1
kind: StoragePool
metadata: {name: archive-of-the-accounting-department-for-the-years-before-the-merger}
spec: {cluster: a}
