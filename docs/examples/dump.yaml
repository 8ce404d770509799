# A shortened dump of a cluster of the StarRocks stand-in. One of its three pods is not ready.
apiVersion: starrocks.com/v1
kind: StarRocksCluster
metadata: {name: orders, namespace: shop, uid: 496c25d8-0998-4676-bb29-2612c0f74a89}
spec:
  starRocksFeSpec:
    image: starrocks/fe-ubuntu:3.3.0
    replicas: 3
    feEnvVars:
      - {name: MYSQL_PWD, value: correct-horse-battery}
      - {name: REGION, value: north-harbour}
    storageVolumes:
      - {name: fe-meta, mountPath: /opt/starrocks/fe/meta, storageSize: 10Gi}
status: {phase: reconciling}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders-fe
  namespace: shop
  uid: b32ba131-b881-4fb0-9f52-c4f90a2a1bff
  labels: {app.kubernetes.io/component: fe, app.kubernetes.io/instance: orders, app.kubernetes.io/version: "1"}
  ownerReferences:
    - {apiVersion: starrocks.com/v1, kind: StarRocksCluster, name: orders, controller: true, uid: 496c25d8-0998-4676-bb29-2612c0f74a89}
spec:
  replicas: 3
  serviceName: orders-fe-search
  podManagementPolicy: Parallel
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app.kubernetes.io/component: fe, app.kubernetes.io/instance: orders}
  template:
    metadata:
      labels: {app.kubernetes.io/component: fe, app.kubernetes.io/instance: orders}
      annotations: {starrocks.com/placement-hash: 74234e98af}
    spec:
      containers:
        - name: fe
          image: starrocks/fe-ubuntu:3.3.0
          env:
            - {name: COMPONENT_NAME, value: fe}
            - {name: FE_SERVICE_NAME, value: orders-fe-service}
            - {name: CONFIGMAP_MOUNT_PATH, value: /etc/starrocks/fe/conf}
            - {name: MYSQL_PWD, value: correct-horse-battery}
            - {name: REGION, value: north-harbour}
          lifecycle:
            preStop:
              exec: {command: [/opt/starrocks/fe_prestop.sh]}
          readinessProbe:
            httpGet: {path: /api/health, port: 8030}
          volumeMounts:
            - {name: fe-meta, mountPath: /opt/starrocks/fe/meta}
  volumeClaimTemplates:
    - metadata: {name: fe-meta}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
status:
  replicas: 3
  readyReplicas: 2
  updatedReplicas: 3
  currentRevision: orders-fe-67858fb94f
  updateRevision: orders-fe-67858fb94f
---
apiVersion: v1
kind: Pod
metadata:
  name: orders-fe-0
  namespace: shop
  labels: {app.kubernetes.io/component: fe, app.kubernetes.io/instance: orders, controller-revision-hash: orders-fe-67858fb94f}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: orders-fe, controller: true, uid: b32ba131-b881-4fb0-9f52-c4f90a2a1bff}
spec:
  containers:
    - {name: fe, image: "starrocks/fe-ubuntu:3.3.0"}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "False"}
---
apiVersion: v1
kind: Pod
metadata:
  name: orders-fe-1
  namespace: shop
  labels: {app.kubernetes.io/component: fe, app.kubernetes.io/instance: orders, controller-revision-hash: orders-fe-67858fb94f}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: orders-fe, controller: true, uid: b32ba131-b881-4fb0-9f52-c4f90a2a1bff}
spec:
  containers:
    - {name: fe, image: "starrocks/fe-ubuntu:3.3.0"}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Pod
metadata:
  name: orders-fe-2
  namespace: shop
  labels: {app.kubernetes.io/component: fe, app.kubernetes.io/instance: orders, controller-revision-hash: orders-fe-67858fb94f}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: orders-fe, controller: true, uid: b32ba131-b881-4fb0-9f52-c4f90a2a1bff}
spec:
  containers:
    - {name: fe, image: "starrocks/fe-ubuntu:3.3.0"}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Service
metadata:
  name: orders-fe-service
  namespace: shop
  labels: {app.kubernetes.io/component: fe, app.kubernetes.io/instance: orders}
  ownerReferences:
    - {apiVersion: starrocks.com/v1, kind: StarRocksCluster, name: orders, controller: true, uid: 496c25d8-0998-4676-bb29-2612c0f74a89}
spec:
  selector: {app.kubernetes.io/component: fe, app.kubernetes.io/instance: orders}
  ports:
    - {name: query, port: 9030}
    - {name: http, port: 8030}
