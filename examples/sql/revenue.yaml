# A SQL job on Flink's own image: there is no jar to build.
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: revenue
  namespace: streaming
spec:
  image: flink:2.1.0
  flinkVersion: "2.1"
  storage: s3://example/flink
  job:
    sqlFile: revenue.sql
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          env:
            - {name: ENABLE_BUILT_IN_PLUGINS, value: flink-s3-fs-presto-2.1.0.jar}
