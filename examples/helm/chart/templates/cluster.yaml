apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: {{ .Release.Name }}
spec:
  image: {{ .Values.image | quote }}
  flinkVersion: {{ .Values.flinkVersion | quote }}
  serviceAccount: flink
  taskManager:
    replicas: {{ .Values.replicas }}
  job:
    {{- toYaml .Values.job | nindent 4 }}
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          envFrom:
            - configMapRef:
                name: {{ .Release.Name }}-settings
