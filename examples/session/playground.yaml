# A spec without a job is a session cluster. Jobs are submitted to it through playground-rest:8081.
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: playground
spec:
  image: flink:2.1
  flinkVersion: "2.1"
  taskManager:
    replicas: 2
    slots: 4
