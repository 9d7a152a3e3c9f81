# Kubernetes HA keeps its leaders and its pointers to state in ConfigMaps.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: ${{ metadata }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
