namespace: orders-staging
resources:
  - ../../base
  - namespace.yaml
  - database.enc.yaml
configMapGenerator:
  - name: orders-settings
    behavior: merge
    literals: [TOPIC=orders-sample]
