# Of the JobManagers or the TaskManagers. What is written here wins over the user's pod template.
apiVersion: apps/v1
kind: Deployment
metadata: ${{ metadata }}
spec:
  replicas: ${{ replicas }}
  strategy:
    $if: ${{ isJobManager }}
    type: Recreate
  selector:
    matchLabels: ${{ selector }}
  template:
    metadata:
      labels:
        app: ${{ cluster }}
        component: ${{ component }}
        $splice: ${{ pod.labels }}
      annotations: ${{ pod.annotations }}
    spec:
      serviceAccountName: ${{ pod.serviceAccount }}
      initContainers:
        - $splice: ${{ pod.initContainers }}
        # Secret values go into a copy of the configuration in memory. Flink gets it read-only,
        # since the image's entry point would rewrite a copy that it can write to.
        - $if: ${{ copy }}
          name: flinksync-configure
          image: ${{ image }}
          imagePullPolicy: ${{ main.pullPolicy }}
          command: [bash, /flinksync/config/configure.sh, /flinksync/config, /flinksync/merged]
          args: ${{ copy.arguments }}
          env: ${{ copy.variables }}
          resources: ${{ resources }}
          securityContext: ${{ main.securityContext }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: flinksync-config, mountPath: /flinksync/config}
            - {name: flinksync-merged, mountPath: /flinksync/merged}
            # The runtime cannot make a mount point in a read-only folder, so it makes them here,
            # each as the file or the folder that its mount needs.
            - $if: ${{ copy.mountPoints }}
              name: flinksync-merged
              mountPath: /flinksync/mount-points
            - $splice: ${{ copy.mountPoints }}
        # Once the main container runs, the job's code is known to be there.
        - $if: ${{ checkedFile }}
          name: flinksync-check
          image: ${{ image }}
          imagePullPolicy: ${{ main.pullPolicy }}
          command:
            - bash
            - -c
            - >-
              [[ -f $0 && -r $0 ]] ||
              { echo "the job's file $0 is missing or unreadable; check job.jarURI and the image";
              exit 1; }
            - ${{ checkedFile }}
          env: ${{ main.env }}
          resources: ${{ resources }}
          securityContext: ${{ main.securityContext }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: ${{ main.volumeMounts }}
      containers:
        - name: flink-main-container
          image: ${{ image }}
          imagePullPolicy: ${{ main.pullPolicy }}
          command: ${{ command }}
          args: ${{ arguments }}
          env:
            - {name: FLINKSYNC_POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: FLINKSYNC_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: FLINKSYNC_POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            # The image, or a ConfigMap under envFrom, may name another folder.
            - {name: FLINK_CONF_DIR, value: /opt/flink/conf}
            - $splice: ${{ main.env }}
          ports: ${{ main.ports }}
          resources: ${{ resources }}
          readinessProbe:
            $if: ${{ needsReadinessProbe }}
            httpGet:
              path: /config
              port: ${{ restPort }}
            periodSeconds: 2
            timeoutSeconds: 5
          # Holds off the user's liveness probe, which may ask for a job, while the JobManager waits.
          startupProbe:
            $if: ${{ needsStartupProbe }}
            exec:
              command:
                - bash
                - -c
                - >-
                  cd /flinksync/run && [[ ! -e warm || -e used || -e later ]] &&
                  true <"/dev/tcp/$FLINKSYNC_POD_IP/$0"
                - ${{ restPortText }}
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 2147483647
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: ${{ configVolume }}
              mountPath: /opt/flink/conf
              readOnly: true
            - {$if: "${{ isJobManager }}", name: flinksync-gate, mountPath: /flinksync/gate}
            - {$if: "${{ isJobManager }}", name: flinksync-run, mountPath: /flinksync/run}
            - $splice: ${{ main.volumeMounts }}
          $splice: ${{ main.rest }}
        - $splice: ${{ pod.sidecars }}
      volumes:
        - name: flinksync-config
          configMap:
            name: ${{ configName }}
        - {$if: "${{ copy }}", name: flinksync-merged, emptyDir: {medium: Memory}}
        - $if: ${{ isJobManager }}
          name: flinksync-gate
          configMap:
            name: ${{ gateName }}
        - {$if: "${{ isJobManager }}", name: flinksync-run, emptyDir: {}}
        - $splice: ${{ pod.volumes }}
      $splice: ${{ pod.rest }}
