apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: orders
  namespace: staging
spec:
  template: kafka-job
  parameters:
    TAG: "1.5"
    TOPIC: orders
