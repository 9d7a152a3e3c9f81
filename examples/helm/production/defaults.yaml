# Defaults apply to what a chart renders, as to any spec.
apiVersion: flinksync.dev/v1
kind: FlinkDefaults
spec:
  storage: s3://example-production/flink
