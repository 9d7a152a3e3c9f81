apiVersion: v1
kind: ConfigMap
metadata: ${{ metadata }}
data: ${{ files }}
