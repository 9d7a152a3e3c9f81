apiVersion: v1
kind: ServiceAccount
metadata:
  annotations: ${{ accountAnnotations }}
  $splice: ${{ metadata }}
