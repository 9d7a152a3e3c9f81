resources:
  - orders.yaml
configMapGenerator:
  - name: orders-settings
    envs: [settings.env]
