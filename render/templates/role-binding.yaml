apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: ${{ metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ${{ metadata.name }}
subjects:
  - kind: ServiceAccount
    name: ${{ account }}
    namespace: ${{ metadata.namespace }}
