# What `restTLS` adds to a JobManager's pod. Only the init container sees the Secret.
initContainer:
  name: flinksync-tls
  image: ${{ image }}
  imagePullPolicy: ${{ pullPolicy }}
  command:
    - bash
    - -c
    - exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -XX:TieredStopAtLevel=1 "$@"
    - java
    - -classpath
    - /flinksync/config/flinksync-companion.jar
    - flinksync.Stores
    - /flinksync/secret
    - /flinksync/tls
  resources: ${{ resources }}
  securityContext: ${{ securityContext }}
  terminationMessagePolicy: FallbackToLogsOnError
  volumeMounts:
    - {name: flinksync-config, mountPath: /flinksync/config}
    - {name: flinksync-tls-secret, mountPath: /flinksync/secret, readOnly: true}
    - {name: flinksync-tls, mountPath: /flinksync/tls}
volumes:
  - name: flinksync-tls-secret
    secret:
      secretName: ${{ secret }}
  - {name: flinksync-tls, emptyDir: {medium: Memory}}
volumeMount: {name: flinksync-tls, mountPath: /flinksync/tls, readOnly: true}
