apiVersion: starrocks.com/v1
kind: StarRocksCluster
metadata:
  name: sr
  namespace: default
spec:
  starRocksFeSpec:
    feEnvVars:
      - name: ADMIN_PASSWORD
        valueFrom:
          secretKeyRef:
            key: password
            name: sr-root
    image: starrocks/fe-ubuntu:3.3.0
    replicas: 3
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: fe
    app.kubernetes.io/instance: sr
  name: sr-fe-search
  namespace: default
  ownerReferences:
    - apiVersion: starrocks.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: StarRocksCluster
      name: sr
      uid: 609b66bd-3fa5-472e-8efc-490d07d63ef2
spec:
  clusterIP: None
  internalTrafficPolicy: Cluster
  ports:
    - name: query
      port: 9030
      protocol: TCP
      targetPort: 9030
    - name: http
      port: 8030
      protocol: TCP
      targetPort: 8030
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/component: fe
    app.kubernetes.io/instance: sr
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: fe
    app.kubernetes.io/instance: sr
  name: sr-fe-service
  namespace: default
  ownerReferences:
    - apiVersion: starrocks.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: StarRocksCluster
      name: sr
      uid: 609b66bd-3fa5-472e-8efc-490d07d63ef2
spec:
  internalTrafficPolicy: Cluster
  ports:
    - name: query
      port: 9030
      protocol: TCP
      targetPort: 9030
    - name: http
      port: 8030
      protocol: TCP
      targetPort: 8030
  selector:
    app.kubernetes.io/component: fe
    app.kubernetes.io/instance: sr
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  annotations:
    starrocks.com/hash: 2f5dcd7b76
  labels:
    app.kubernetes.io/component: fe
    app.kubernetes.io/instance: sr
    app.kubernetes.io/version: "1"
  name: sr-fe
  namespace: default
  ownerReferences:
    - apiVersion: starrocks.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: StarRocksCluster
      name: sr
      uid: 609b66bd-3fa5-472e-8efc-490d07d63ef2
spec:
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    whenScaled: Retain
  podManagementPolicy: Parallel
  replicas: 3
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app.kubernetes.io/component: fe
      app.kubernetes.io/instance: sr
  serviceName: sr-fe-search
  template:
    metadata:
      annotations:
        starrocks.com/placement-hash: 74234e98af
      labels:
        app.kubernetes.io/component: fe
        app.kubernetes.io/instance: sr
    spec:
      containers:
        - env:
            - name: COMPONENT_NAME
              value: fe
            - name: FE_SERVICE_NAME
              value: sr-fe-service
            - name: CONFIGMAP_MOUNT_PATH
              value: /etc/starrocks/fe/conf
            - name: ADMIN_PASSWORD
              valueFrom:
                secretKeyRef:
                  key: password
                  name: sr-root
          image: starrocks/fe-ubuntu:3.3.0
          imagePullPolicy: IfNotPresent
          lifecycle:
            preStop:
              exec:
                command:
                  - /opt/starrocks/fe_prestop.sh
          name: fe
          readinessProbe:
            failureThreshold: 3
            httpGet:
              path: /api/health
              port: 8030
              scheme: HTTP
            periodSeconds: 10
            successThreshold: 1
            timeoutSeconds: 1
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
  updateStrategy:
    type: OnDelete
---
apiVersion: v1
data:
  password: cmVkYWN0ZWQwYTNjYTZlYg==
kind: Secret
metadata:
  name: sr-root
  namespace: default
type: Opaque
