# What only a flag of `install` grants.
secrets:
  apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, patch, delete]
namespaces:
  apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, patch]
