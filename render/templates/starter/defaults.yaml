# Applies to every cluster in this folder and below it.
apiVersion: flinksync.dev/v1
kind: FlinkDefaults
spec:
  image: flink:2.1
  flinkVersion: "2.1"
  jobManager:
    resource: {cpu: 0.5, memory: 1Gi}
  taskManager:
    resource: {cpu: 1, memory: 2Gi}
  # Where checkpoints, savepoints and HA data go. A job that keeps its state needs this.
  # storage: s3://bucket/flink
