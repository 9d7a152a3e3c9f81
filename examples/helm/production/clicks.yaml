apiVersion: flinksync.dev/v1
kind: FlinkChart
metadata:
  name: clicks
  namespace: analytics
spec:
  chart: ../chart
  valueFiles: [values.yaml]
  values:
    job:
      jarURI: local:///opt/flink/usrlib/clicks.jar
    settings:
      TOPIC: clicks
