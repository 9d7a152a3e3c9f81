apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: orders
  namespace: production
spec:
  template: kafka-job
  parameters:
    TAG: "1.4"
    TOPIC: orders
    REPLICAS: 6
    MONITORED: true
