apiVersion: flinksync.dev/v1
kind: FlinkDefaults
spec:
  storage: s3://example-production/flink
  jobManager:
    replicas: 2
    resource: {cpu: 1, memory: 2Gi}
  taskManager:
    resource: {cpu: 2, memory: 4Gi}
  savepoints: {every: 6h, keep: 5}
  podDisruptionBudget: {maxUnavailable: 1}
  flinkConfigurationFrom:
    s3.access-key: {secretKeyRef: {name: s3, key: access-key}}
    s3.secret-key: {secretKeyRef: {name: s3, key: secret-key}}
