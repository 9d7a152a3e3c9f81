# An HPA keeps the TaskManagers' CPU near 70%, and the job's parallelism follows, from 4 to 20.
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: clicks
spec:
  image: registry.example.com/clicks:3.0
  flinkVersion: "2.1"
  storage: s3://example/flink
  taskManager:
    slots: 2
    resource: {cpu: 2, memory: 4Gi}
  job:
    jarURI: local:///opt/flink/usrlib/clicks.jar
    maxParallelism: 120
  autoscaling:
    minReplicas: 2
    maxReplicas: 10
    targetCPUUtilization: 70
