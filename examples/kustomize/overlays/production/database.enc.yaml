apiVersion: v1
kind: Secret
metadata:
    name: orders-database
stringData:
    DATABASE_PASSWORD: ENC[AES256_GCM,data:nSuitNdgPw==,iv:q3e/49oChF0/+1BYEU2Jp4L5VMw3azy1ydgyBe65BLY=,tag:A2sBOIO/h3ubdqTn1QPgQQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBmQzlDN25lMWZ3ZHdzMEp6
            UzdsODI5bE10cDRsMUxtc3V6ZTJINDRKd0ZrClZlSTNIL1F2SFJwcWpoeURYc2ts
            UTdVTXY5ZTNpQndmejVPVUhvOHBTdVUKLS0tIGt5d3lGOVR5TWJZNWVQeUVHYTJJ
            NEdYbndDQWt3YkMxTytSRGN3Q0hlOW8K3YqBrkIPjkH9/ZiOgKAjWwe6MtXPCbxk
            qIsilvnQrpKov8SE/2lR4pR4R2OyT7aYUzU65dkf18sirlz1gUINLw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1en4ve5aa4rm7d3nrsep5kjwapnnvf0k0fz47y7g6aqynf08z9gcs46d9fg
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2027-01-02T03:04:35Z"
    mac: ENC[AES256_GCM,data:VMN3EnZFrzHJoZjlG8c755jiHT5+8DTDUWDRHF8AZy9ffuXjtpX8bZuERKQVUmZwofx4pOHORTyaRZiIrxJWYYA9ENVl5PA+RnQltpjFq+UY1IL15cYoqjfztwx7e9WqV67C+/ZchuUpQzxla+M5uyzaZJKLnLkwUf7xyWQ0zB0=,iv:vqJLKAcbxx328UjqC3gxyfdzEWuoSH7QCdY6FoLeUpw=,tag:OohwHT61QorXOGI4oH6EjQ==,type:str]
    version: 3.13.1
