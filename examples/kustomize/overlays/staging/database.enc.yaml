apiVersion: v1
kind: Secret
metadata:
    name: orders-database
stringData:
    DATABASE_PASSWORD: ENC[AES256_GCM,data:oExn/xvxaA==,iv:Rw1f5Pa+l/iqBXKRA8X2xilQpfK1/UFCcR68GalA0nM=,tag:BqQFH+gwtd40QJCXRMS3/w==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBJV28vdkNMSEU3SUY4K0t6
            QVBpVUhadEh5eWJYVlEyUXJ3K1k3OTh4aUNvCnpVRVBTU0hncWltWC84R1NhK0Nx
            VXNIRUNrK0czdWFBLzR0RGhrTkFGQmMKLS0tIHJVMGp3OU9GTDE1R2ZNeXR6VjEz
            SnBVUFZoQ051ME5lbmZ4OThLYXJNbkEKnGTK8ZsBzszHj2fuGBqvXRMhkPtqa2ru
            XCj4EAJ0m9cTq+ImfaYTMtOX3fDZBsTJbssz0OtalyzBZzZ9UhenLA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age13eg68qckn8qyux0879nrhuvrg3wafww44nj72dp4uycfx5yktpxqa6x605
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2027-01-02T03:04:35Z"
    mac: ENC[AES256_GCM,data:lw+WIMmgDu2mQY+KwY0rgp4ItO0BXOE6R0irYblOwDFirsoOf7xt273q24wGxRjKdVyUhSdmWhIRpQs5+5DIhzdPupfdzvlvky8LrpVhCyX2V8eCx6X8qByRXPYUHCGwkwgJ+AumHVnWtk6BYjym50WFsbrYG1PaCLZPuqBvsDU=,iv:UMx3J4CgPsOwbZEPRe/Gldn1Tr2jDf1W1LMRCuN0yVQ=,tag:qVeJVIfuQfqz4nQ0aiwSdw==,type:str]
    version: 3.13.1
