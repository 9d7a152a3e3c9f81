# The lab's Ledger job: it counts with keyed state, and writes each number exactly once.
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata: {name: ledger, namespace: demo}
spec:
  image: lab.invalid/flink:2.1
  flinkVersion: "2.1"
  storage: file:///data/state
  jobManager:
    resource: {cpu: 0.1, memory: 800m}
  taskManager:
    replicas: 1
    resource: {cpu: 0.1, memory: 1024m}
  job:
    jarURI: local:///opt/flink/usrlib/ledger.jar
    entryClass: Ledger
    args: [/data/output, count]
  flinkConfiguration:
    execution.checkpointing.interval: 5s
  # The lab has one node, so a folder on it stands in for S3.
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          volumeMounts: [{name: data, mountPath: /data}]
      volumes:
        - {name: data, hostPath: {path: /var/lib/flinksync-demo}}
