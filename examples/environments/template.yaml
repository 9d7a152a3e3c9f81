apiVersion: flinksync.dev/v1
kind: FlinkTemplate
metadata:
  name: kafka-job
parameters:
  TAG:
    type: string
    required: true
    description: The tag of the job's image.
  TOPIC:
    type: string
    required: true
  REPLICAS:
    type: integer
    default: 1
    minimum: 1
    maximum: 60
  MONITORED:
    type: boolean
    default: false
    description: Adds a Service at which Prometheus finds the pods' metrics.
spec:
  image: registry.example.com/${{ cluster.name }}:${{ params.TAG }}
  flinkVersion: "2.1"
  taskManager:
    replicas: ${{ params.REPLICAS }}
    slots: 2
  job:
    jarURI: local:///opt/flink/usrlib/job.jar
    args: [--topic, "${{ params.TOPIC }}"]
    maxParallelism: 120
  flinkConfiguration:
    metrics.reporter.prom.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
manifests:
  - $if: ${{ params.MONITORED }}
    apiVersion: v1
    kind: Service
    metadata:
      name: ${{ cluster.name }}-metrics
    spec:
      clusterIP: None
      selector:
        app.kubernetes.io/instance: ${{ cluster.name }}
      ports:
        - {name: metrics, port: 9249}
