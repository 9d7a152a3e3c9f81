apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations: ${{ ingress.annotations }}
  $splice: ${{ metadata }}
spec:
  ingressClassName: ${{ ingress.className }}
  tls: ${{ ingress.tls }}
  rules:
    - host: ${{ ingress.host }}
      http:
        paths:
          - path: ${{ ingress.path }}
            pathType: ImplementationSpecific
            backend:
              service:
                name: ${{ cluster }}-rest
                port:
                  number: ${{ restPort }}
