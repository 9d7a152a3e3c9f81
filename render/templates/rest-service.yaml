apiVersion: v1
kind: Service
metadata:
  annotations: ${{ service.annotations }}
  $splice: ${{ metadata }}
spec:
  type: ${{ service.type }}
  selector:
    app.kubernetes.io/component: jobmanager
    $splice: ${{ selector }}
  ports:
    - name: rest
      port: ${{ restPort }}
      appProtocol: ${{ restProtocol }}
