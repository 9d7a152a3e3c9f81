# Prometheus alert rules for flinksync. For the Prometheus operator, put "groups" under the spec of
# a PrometheusRule. Scrape with honor_labels, or "namespace" is the agent's and not the cluster's.
#
# A rule about a cluster aggregates by namespace and name, so that its alert lives on when the
# standby takes over.
groups:
  - name: flinksync-clusters
    rules:
      - alert: FlinkClusterDown
        expr: max by (namespace, name) (flinksync_cluster_phase{phase=~"Blocked|Failed"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} is stopped, and waits for a person"
          description: "See: flinksync status {{ $labels.name }} -n {{ $labels.namespace }}"

      - alert: FlinkClusterUnhealthy
        expr: max by (namespace, name) (flinksync_cluster_phase{phase="Unhealthy"}) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has been unhealthy for 10 minutes"

      - alert: FlinkCommitFailed
        expr: max by (namespace, name) (flinksync_cluster_commit_failed) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The last commit to {{ $labels.namespace }}/{{ $labels.name }} was not applied"

      - alert: FlinkCommitLagging
        expr: >
          max by (namespace, name) (
            flinksync_cluster_commit_lag_seconds > 1800
              unless flinksync_cluster_commit_failed == 1
              unless flinksync_cluster_held == 1
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} is over 30 minutes behind Git"

      - alert: FlinkCertificateExpiring
        expr: max by (namespace, name) (flinksync_cluster_certificate_expiring) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A certificate for {{ $labels.namespace }}/{{ $labels.name }} expires soon"

      - alert: FlinkClusterDrifted
        expr: >
          max by (namespace, name) (
            flinksync_cluster_drifted == 1 unless flinksync_cluster_held == 1
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} was changed outside Git"

      - alert: FlinkCheckpointOverdue
        expr: >
          max by (namespace, name) (
            flinksync_cluster_checkpoint_age_seconds
              > 3 * flinksync_cluster_checkpoint_interval_seconds + 600
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} completes no checkpoints"

      - alert: FlinkSavepointOverdue
        expr: >
          max by (namespace, name) (
            flinksync_cluster_savepoint_age_seconds
              > 2 * flinksync_cluster_savepoint_interval_seconds
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has missed a periodic savepoint"

      - alert: FlinkJobFallsBehind
        expr: >
          max by (namespace, name) (
            flinksync_cluster_lag_seconds > flinksync_cluster_max_lag_seconds
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} stays further behind than its maxLag"

      - alert: FlinkClusterLeftOnHold
        expr: max by (namespace, name) (flinksync_cluster_held) == 1
        for: 12h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has been on hold for 12 hours"

  - name: flinksync-agent
    rules:
      - alert: FlinksyncAbsent
        expr: absent(flinksync_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No flinksync agent is being scraped; the jobs run on, unwatched

      - alert: FlinksyncHasNoLeader
        expr: max by (agent) (flinksync_leader) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No process of the agent {{ $labels.agent }} holds the Lease"

      - alert: FlinksyncCannotReadGit
        expr: max by (agent) (flinksync_git_up) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The agent {{ $labels.agent }} cannot read its repository"

      - alert: FlinksyncSpecErrors
        expr: max by (agent) (flinksync_spec_errors) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The branch that the agent {{ $labels.agent }} follows has errors"

      # Flink fails to answer during every start, and its jobs have alerts of their own above.
      - alert: FlinksyncRequestsFailing
        expr: >
          sum by (job, target) (rate(flinksync_request_errors_total{target!~"flink|git"}[10m]))
            / sum by (job, target) (rate(flinksync_requests_total[10m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over a fifth of flinksync's requests to {{ $labels.target }} fail"
