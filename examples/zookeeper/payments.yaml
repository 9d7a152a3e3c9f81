# A standby JobManager, with the leader chosen through ZooKeeper.
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: payments
spec:
  image: registry.example.com/payments:7.2
  flinkVersion: "1.20"
  storage: s3://example/flink
  highAvailability:
    type: zookeeper
    quorum: zk-0.zk:2181,zk-1.zk:2181,zk-2.zk:2181
  jobManager:
    replicas: 2
  taskManager:
    replicas: 3
  job:
    jarURI: local:///opt/flink/usrlib/payments.jar
    entryClass: com.example.Payments
    upgradeMode: last-state
  flinkConfiguration:
    execution.checkpointing.interval: 10s
