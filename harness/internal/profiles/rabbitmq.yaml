apiVersion: rolldrill/v1
kind: Profile
name: rabbitmq
resources: [RabbitmqCluster]
components:
  - name: server
    selector: {app.kubernetes.io/component: rabbitmq}
    container: rabbitmq
    quorum: majority
    replicas: spec.replicas
healthy: {field: "status.conditions[AllReplicasReady].status", value: "True"}
pause: {label: rabbitmq.com/pauseReconciliation, value: "true"}
answers:
  - exec: (ba)?sh -c (rabbitmqctl enable_feature_flag|rabbitmq-queues rebalance|rabbitmq-plugins set) .*
  - exec: sh -c cat /etc/pod-info/skipPreStopChecks
    body: pod.labels[?'skipPreStopChecks'].orValue('')
  - port: 15672
    http: GET /api/overview
    body: "{'rabbitmq_version': pod.tag.split('-')[0]}"
  - port: 15672
    http: GET /api/deprecated-features/used
    body: "[]"
  # A node is critical if the others that are up would not be a majority.
  - port: 15672
    http: GET /api/health/checks/node-is-quorum-critical
    when: cel.bind(nodes, members.filter(m, !m.gone), size(nodes) > 1 && size(nodes.filter(m, m.up)) - 1 <= size(nodes) / 2)
    status: 503
    body: "{'status': 'failed', 'reason': 'a quorum queue would lose its majority'}"
  - port: 15672
    http: GET /api/health/checks/node-is-quorum-critical
    body: "{'status': 'ok'}"
harmless:
  - {port: 15671, reason: the management API over TLS only feeds the status}
# The operator restarts a cluster when these files change, so a folder must have them as they were.
safeSettings: [enabled_plugins, additionalPlugins, operatorDefaults.conf, RABBITMQ_NODENAME]
