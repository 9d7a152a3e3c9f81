# The agent patches the data in, so applying this again neither opens nor closes the gate.
apiVersion: v1
kind: ConfigMap
metadata: ${{ metadata }}
