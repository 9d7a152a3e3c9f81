image: registry.example.com/jobs:1.4
flinkVersion: "2.1"
replicas: 1
# Laid into the spec as it is.
job: {}
# Become variables of the pods.
settings: {}
