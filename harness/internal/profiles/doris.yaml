apiVersion: rolldrill/v1
kind: Profile
name: doris
resources: [DorisCluster, DorisDisaggregatedCluster]
# The operator sends SQL only to drop members before it scales in. That is not harmless, and nothing here answers it.
components:
  # All FEs count as voters, though those beyond electionNumber are observers. The operator may run
  # more of them than spec.feSpec.replicas says, so that field is not named.
  - name: fe
    selector: {app.kubernetes.io/component: fe}
    resource: DorisCluster
    quorum: majority
    image: spec.feSpec.image
  - name: be
    selector: {app.kubernetes.io/component: be}
    resource: DorisCluster
    replicas: spec.beSpec.replicas
    image: spec.beSpec.image
  - name: cn
    selector: {app.kubernetes.io/component: cn}
    resource: DorisCluster
    image: spec.cnSpec.image
  - name: broker
    selector: {app.kubernetes.io/component: broker}
    resource: DorisCluster
    replicas: spec.brokerSpec.replicas
    image: spec.brokerSpec.image
  - name: meta-service
    selector: {app.doris.disaggregated.type: ms}
    resource: DorisDisaggregatedCluster
    replicas: spec.metaService.replicas
    image: spec.metaService.image
  - name: disaggregated-fe
    selector: {app.doris.disaggregated.type: fe}
    resource: DorisDisaggregatedCluster
    quorum: majority
    image: spec.feSpec.image
  - name: compute
    selector: {app.doris.disaggregated.type: compute}
    resource: DorisDisaggregatedCluster
order: [[meta-service], [be, cn, compute], [fe, disaggregated-fe]]
startOrder: [[meta-service], [fe, disaggregated-fe], [be, cn, broker, compute]]
# A DorisCluster has no one field for its health.
healthy: {field: status.clusterHealth.health, value: green}
safeSettings: [uniqueId, USER]
