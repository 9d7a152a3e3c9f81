apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: ${{ metadata }}
spec:
  scaleTargetRef:
    apiVersion: flinksync.dev/v1
    kind: FlinkCluster
    name: ${{ cluster }}
  minReplicas: ${{ autoscaling.minReplicas }}
  maxReplicas: ${{ autoscaling.maxReplicas }}
  metrics: ${{ autoscaling.metrics }}
  # Each rescale restarts the job, which then runs hot while it catches up. The windows outlast
  # that, so that one rescale does not cause the next.
  behavior:
    scaleUp:
      $if: ${{ needsScaleUp }}
      stabilizationWindowSeconds: 180
      selectPolicy: Max
      policies:
        - {type: Percent, value: 100, periodSeconds: 300}
    scaleDown:
      $if: ${{ needsScaleDown }}
      stabilizationWindowSeconds: 600
      selectPolicy: Max
      policies:
        - {type: Percent, value: 50, periodSeconds: 600}
    $splice: ${{ autoscaling.behavior }}
