apiVersion: flinksync.dev/v1
kind: FlinkDefaults
spec:
  storage: s3://bucket/flink
  job: {maxParallelism: 120}
  flinkConfiguration: {kubernetes.operator.periodic.savepoint.interval: 1h}
---
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata: {name: analytics}
spec:
  image: flink:2.1
  flinkVersion: "2.1"
  taskManager: {slots: 4}
  flinkConfiguration: {parallelism.default: 2, jobmanager.scheduler: adaptive}
  flinkConfigurationFrom:
    s3.secret-key: {secretKeyRef: {name: s3, key: secret}}
---
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata: {name: application}
spec:
  flinkVersion: v1_18
  job: {jarURI: "local:///a.jar"}
---
apiVersion: flinksync.dev/v1
kind: FlinkJob
metadata: {name: clicks}
spec:
  cluster: analytics
  restartNonce: 2
  health: {restartFailed: true}
  job:
    sql: INSERT INTO b SELECT * FROM a;
  flinkConfiguration: {execution.runtime-mode: BATCH, taskmanager.numberOfTaskSlots: 2}
---
apiVersion: flink.apache.org/v1beta1
kind: FlinkSessionJob
metadata: {name: orders}
spec:
  deploymentName: analytics
  job:
    jarURI: https://example.com/orders.jar
    args: [--topic, orders]
    parallelism: 0
    upgradeMode: last-state
  flinkConfiguration:
    kubernetes.operator.user.artifacts.http.header: "Accept:application/java-archive"
    state.checkpoints.dir: s3://bucket/orders
