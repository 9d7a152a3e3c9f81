# TaskManagers and the agent find the JobManager here, before it is ready too.
apiVersion: v1
kind: Service
metadata: ${{ metadata }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: ${{ selector }}
  ports:
    - name: rest
      port: ${{ restPort }}
