# The least that runs a job. It keeps no state through upgrades, so it needs no storage.
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: state-machine
spec:
  image: flink:2.1
  flinkVersion: "2.1"
  job:
    jarURI: local:///opt/flink/examples/streaming/StateMachineExample.jar
    upgradeMode: stateless
