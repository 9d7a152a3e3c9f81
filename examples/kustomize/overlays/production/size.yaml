apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: orders
spec:
  taskManager:
    replicas: 2
