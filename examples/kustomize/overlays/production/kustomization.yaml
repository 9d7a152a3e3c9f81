namespace: orders-production
resources:
  - ../../base
  - namespace.yaml
  - database.enc.yaml
patches:
  - path: size.yaml
