# Alert rules for Troupe. docs/observability.md says what to do about each.
# Test a change with: promtool test rules deploy/alerts.test.yml
groups:
  - name: troupe
    rules:
      # A standby's scrape succeeds only while some controller leads, so one that is up is enough.
      - alert: TroupeControllerDown
        expr: absent(up{job="troupe"} == 1)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No Troupe controller answers, so nothing is scaled, replaced or measured.

      # A deployment that has scaled to zero has a target of zero, and is left alone.
      - alert: TroupeDeploymentDown
        expr: |
          max by (application, deployment) (troupe_deployment_target_replicas) > 0
          unless on (application, deployment) troupe_deployment_replicas{state="RUNNING"} > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.application }}/{{ $labels.deployment }} has no running replica."

      - alert: TroupeReplicasMissing
        expr: |
          max by (application, deployment) (troupe_deployment_target_replicas)
          - max by (application, deployment) (troupe_deployment_replicas{state="RUNNING"} > 0)
          > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.application }}/{{ $labels.deployment }} is {{ $value }} short of its target replicas."

      - alert: TroupeReplicasRestarting
        expr: sum by (application, deployment) (increase(troupe_replica_restarts_total[10m])) > 3
        labels:
          severity: warning
        annotations:
          summary: "Replicas of {{ $labels.application }}/{{ $labels.deployment }} keep being replaced."

      # Counted at the proxy: a replica's own error count includes the client's mistakes.
      - alert: TroupeHttpErrors
        expr: |
          sum by (application) (rate(troupe_http_requests_total{status=~"5..", status!="503"}[5m]))
          / sum by (application) (rate(troupe_http_requests_total[5m]))
          > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.application }} fails {{ $value | humanizePercentage }} of its HTTP requests."

      - alert: TroupeGrpcErrors
        expr: |
          sum by (application) (rate(troupe_grpc_requests_total{status=~"INTERNAL|UNKNOWN|UNAVAILABLE|DEADLINE_EXCEEDED"}[5m]))
          / sum by (application) (rate(troupe_grpc_requests_total[5m]))
          > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.application }} fails {{ $value | humanizePercentage }} of its gRPC calls."

      - alert: TroupeSheddingLoad
        expr: |
          sum by (application) (rate(troupe_http_requests_total{status="503"}[5m]))
          / sum by (application) (rate(troupe_http_requests_total[5m]))
          > 0.01
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.application }} turns away {{ $value | humanizePercentage }} of its HTTP requests."

      # By Little's law, the queue's length over the rate at which it is served is the wait.
      - alert: TroupeQueueBacklog
        expr: |
          sum by (application, deployment) (avg_over_time(troupe_deployment_queued_requests[2m]))
          / sum by (application, deployment) (rate(troupe_deployment_requests_total[2m]))
          > 1
          and on (application, deployment) troupe_deployment_queued_requests > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Calls to {{ $labels.application }}/{{ $labels.deployment }} wait over a second for a replica."

      - alert: TroupeEventLoopBlocked
        expr: max by (application, deployment) (troupe_replica_event_loop_delay_seconds) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.application }}/{{ $labels.deployment }} blocks its event loop for over a second at a time."

      # A job counts as failed only once it has no retry left.
      - alert: TroupeJobsFailing
        expr: |
          sum by (application, deployment, method) (rate(troupe_jobs_finished_total{status="failed"}[15m]))
          / sum by (application, deployment, method) (rate(troupe_jobs_finished_total{status!="cancelled"}[15m]))
          > 0.05
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.application }}/{{ $labels.deployment }}.{{ $labels.method }} fails {{ $value | humanizePercentage }} of its jobs."

      # A backlog is no fault while attempts run or begin. Short ones can fall between two scrapes, so
      # both are checked. A deleted application has no target, and its jobs are meant to wait.
      - alert: TroupeJobsStalled
        expr: |
          max by (application, deployment, method) (troupe_jobs{status="queued"}) > 0
          and on (application, deployment) troupe_deployment_target_replicas
          unless on (application, deployment, method) troupe_jobs{status="running"} > 0
          unless on (application, deployment, method) rate(troupe_job_wait_seconds_count[5m]) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Nothing takes the due jobs of {{ $labels.application }}/{{ $labels.deployment }}.{{ $labels.method }}: {{ $value }} waiting."
