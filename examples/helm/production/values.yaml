replicas: 2
settings:
  BROKERS: kafka.example.com:9092
