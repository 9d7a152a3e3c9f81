# A session cluster with two jobs. Each job is upgraded, rolled back and reported by itself.
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: analytics
spec:
  image: registry.example.com/analytics:3.1
  flinkVersion: "2.1"
  storage: s3://example/flink
  taskManager:
    replicas: 2
    slots: 4
  flinkConfiguration:
    jobmanager.scheduler: adaptive  # so that its jobs are rescaled in place
---
# Its jar is in the cluster's image.
apiVersion: flinksync.dev/v1
kind: FlinkJob
metadata:
  name: page-views
spec:
  cluster: analytics
  job:
    jarURI: local:///opt/flink/jobs/page-views.jar
    parallelism: 4
    maxParallelism: 120
---
# Its jar is fetched, so a new version needs no new image and leaves the other job alone.
apiVersion: flinksync.dev/v1
kind: FlinkJob
metadata:
  name: funnels
spec:
  cluster: analytics
  job:
    jarURI: https://artifacts.example.com/funnels/funnels-1.8.jar
    args: [--window, 10m]
    parallelism: 2
    maxParallelism: 120
  flinkConfiguration:
    execution.checkpointing.interval: 20s
