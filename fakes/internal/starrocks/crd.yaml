apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: starrocksclusters.starrocks.com}
spec:
  group: starrocks.com
  names: {kind: StarRocksCluster, plural: starrocksclusters}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: &free {x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              properties:
                disasterRecovery: *free
                serviceAccount: {type: string}
                waitForFullRollout: {type: boolean}
                starRocksFeProxySpec:
                  type: object
                  # The names are those of the real resource, so that a misspelt one is caught.
                  properties: &component
                    image: {type: string}
                    replicas: {type: integer, minimum: 0}
                    resolver: {type: string}
                    affinity: *free
                    annotations: *free
                    args: *free
                    capabilities: *free
                    claims: *free
                    command: *free
                    configMapInfo: *free
                    configMaps: *free
                    hostAliases: *free
                    imagePullPolicy: *free
                    imagePullSecrets: *free
                    initContainers: *free
                    lifecycle: *free
                    limits: *free
                    livenessProbeFailureSeconds: *free
                    minReadySeconds: *free
                    nodeSelector: *free
                    persistentVolumeClaimRetentionPolicy: *free
                    podLabels: *free
                    podManagementPolicy: *free
                    readOnlyRootFilesystem: *free
                    readinessProbeFailureSeconds: *free
                    requests: *free
                    runAsNonRoot: *free
                    schedulerName: *free
                    secrets: *free
                    service: *free
                    serviceAccount: *free
                    shareProcessNamespace: *free
                    sidecars: *free
                    startupProbeFailureSeconds: *free
                    storageVolumes: *free
                    sysctls: *free
                    terminationGracePeriodSeconds: *free
                    tolerations: *free
                    topologySpreadConstraints: *free
                    updateStrategy: *free
                    upgradeHooks:
                      type: object
                      properties:
                        predefined: *free
                        timeoutSeconds: {type: integer, minimum: 1}
                        custom:
                          type: object
                          required: [configMapName]
                          properties: {configMapName: {type: string}, scriptKey: {type: string}}
                starRocksFeSpec:
                  type: object
                  properties: {<<: *component, feEnvVars: *free}
                starRocksBeSpec:
                  type: object
                  properties: {<<: *component, beEnvVars: *free}
                starRocksCnSpec:
                  type: object
                  properties: {<<: *component, cnEnvVars: *free, autoScalingPolicy: *free}
