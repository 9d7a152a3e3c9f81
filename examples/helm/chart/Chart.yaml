apiVersion: v2
name: flink-job
version: 1.0.0
