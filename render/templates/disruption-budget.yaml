apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: ${{ metadata }}
spec:
  selector:
    matchLabels: ${{ selector }}
  $splice: ${{ budget }}
