apiVersion: v1
kind: ConfigMap
metadata: ${{ metadata }}
data: ${{ files }}
binaryData:
  $if: ${{ companion }}
  flinksync-companion.jar: ${{ companion }}
