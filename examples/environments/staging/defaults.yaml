apiVersion: flinksync.dev/v1
kind: FlinkDefaults
spec:
  storage: s3://example-staging/flink
  jobManager:
    resource: {cpu: 0.5, memory: 1Gi}
  taskManager:
    resource: {cpu: 1, memory: 2Gi}
