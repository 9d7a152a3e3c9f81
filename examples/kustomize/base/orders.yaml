apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: orders
spec:
  image: registry.example.com/orders:1.4
  flinkVersion: "2.1"
  storage: s3://example/flink
  # flinksync makes this account, since it is neither in Git nor in the namespace.
  serviceAccount: flink
  job:
    jarURI: local:///opt/flink/usrlib/orders.jar
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          envFrom:
            - configMapRef: {name: orders-settings}
            - secretRef: {name: orders-database}
