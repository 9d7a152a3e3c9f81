# Runs an example that comes with Flink's image.
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: example
spec:
  taskManager:
    replicas: 1
    slots: 2
  job:
    jarURI: local:///opt/flink/examples/streaming/StateMachineExample.jar
    # Once defaults.yaml has storage, remove this line, and upgrades keep the job's state.
    upgradeMode: stateless
