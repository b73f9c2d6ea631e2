rule_files:
  - alerts.yml

evaluation_interval: 1m

tests:
  - name: one controller of two is enough
    interval: 1m
    input_series:
      - series: 'up{job="troupe", instance="a"}'
        values: 1x4 0x10
      - series: 'up{job="troupe", instance="b"}'
        values: 0x14
    alert_rule_test:
      - alertname: TroupeControllerDown
        eval_time: 4m
        exp_alerts: []
      - alertname: TroupeControllerDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No Troupe controller answers, so nothing is scaled, replaced or measured.

  - name: down, short of replicas, and asleep are three things
    interval: 1m
    input_series:
      - series: 'troupe_deployment_target_replicas{application="shop", deployment="Down"}'
        values: 2x20
      - series: 'troupe_deployment_replicas{application="shop", deployment="Down", state="RUNNING"}'
        values: 0x20
      - series: 'troupe_deployment_replicas{application="shop", deployment="Down", state="PENDING"}'
        values: 2x20
      - series: 'troupe_deployment_target_replicas{application="shop", deployment="Short"}'
        values: 3x20
      - series: 'troupe_deployment_replicas{application="shop", deployment="Short", state="RUNNING"}'
        values: 1x20
      - series: 'troupe_deployment_target_replicas{application="shop", deployment="Asleep"}'
        values: 0x20
      - series: 'troupe_deployment_replicas{application="shop", deployment="Asleep", state="RUNNING"}'
        values: 0x20
    alert_rule_test:
      - alertname: TroupeDeploymentDown
        eval_time: 1m
        exp_alerts: []
      - alertname: TroupeDeploymentDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop, deployment: Down }
            exp_annotations:
              summary: shop/Down has no running replica.
      - alertname: TroupeReplicasMissing
        eval_time: 10m
        exp_alerts: []
      - alertname: TroupeReplicasMissing
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop, deployment: Short }
            exp_annotations:
              summary: shop/Short is 2 short of its target replicas.

  - name: one crash is no crash loop
    interval: 1m
    input_series:
      - series: 'troupe_replica_restarts_total{application="shop", deployment="Looping", reason="crashed"}'
        values: 0+1x10
      - series: 'troupe_replica_restarts_total{application="shop", deployment="Once", reason="crashed"}'
        values: 0x4 1x5
    alert_rule_test:
      - alertname: TroupeReplicasRestarting
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop, deployment: Looping }
            exp_annotations:
              summary: Replicas of shop/Looping keep being replaced.

  - name: server errors and overload count, and clients' mistakes do not
    interval: 1m
    input_series:
      - series: 'troupe_http_requests_total{application="shop", status="200"}'
        values: 0+70x15
      - series: 'troupe_http_requests_total{application="shop", status="500"}'
        values: 0+10x15
      - series: 'troupe_http_requests_total{application="shop", status="503"}'
        values: 0+20x15
      - series: 'troupe_http_requests_total{application="blog", status="400"}'
        values: 0+100x15
      - series: 'troupe_grpc_requests_total{application="shop", status="OK"}'
        values: 0+75x15
      - series: 'troupe_grpc_requests_total{application="shop", status="INTERNAL"}'
        values: 0+25x15
      - series: 'troupe_grpc_requests_total{application="blog", status="INVALID_ARGUMENT"}'
        values: 0+100x15
    alert_rule_test:
      - alertname: TroupeHttpErrors
        eval_time: 3m
        exp_alerts: []
      - alertname: TroupeHttpErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop }
            exp_annotations:
              summary: shop fails 10% of its HTTP requests.
      - alertname: TroupeSheddingLoad
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop }
            exp_annotations:
              summary: shop turns away 20% of its HTTP requests.
      - alertname: TroupeGrpcErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop }
            exp_annotations:
              summary: shop fails 25% of its gRPC calls.

  - name: a long queue is fine if it moves fast
    interval: 1m
    input_series:
      - series: 'troupe_deployment_queued_requests{application="shop", deployment="Slow"}'
        values: 50x15
      - series: 'troupe_deployment_requests_total{application="shop", deployment="Slow"}'
        values: 0+600x15
      - series: 'troupe_deployment_queued_requests{application="shop", deployment="Fast"}'
        values: 50x15
      - series: 'troupe_deployment_requests_total{application="shop", deployment="Fast"}'
        values: 0+60000x15
    alert_rule_test:
      - alertname: TroupeQueueBacklog
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop, deployment: Slow }
            exp_annotations:
              summary: Calls to shop/Slow wait over a second for a replica.

  - name: one slow moment is no blocked event loop
    interval: 1m
    input_series:
      - series: 'troupe_replica_event_loop_delay_seconds{application="shop", deployment="Blocked", replica="a"}'
        values: 3x15
      - series: 'troupe_replica_event_loop_delay_seconds{application="shop", deployment="Loading", replica="b"}'
        values: 0x10 9 0x3
    alert_rule_test:
      - alertname: TroupeEventLoopBlocked
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop, deployment: Blocked }
            exp_annotations:
              summary: shop/Blocked blocks its event loop for over a second at a time.

  - name: a rare job's one failure counts, and a busy one's does not
    interval: 1m
    input_series:
      - series: 'troupe_jobs_finished_total{application="shop", deployment="Mail", method="rare", status="failed"}'
        values: 0x5 1x30
      - series: 'troupe_jobs_finished_total{application="shop", deployment="Mail", method="rare", status="succeeded"}'
        values: 0x36
      - series: 'troupe_jobs_finished_total{application="shop", deployment="Mail", method="rare", status="cancelled"}'
        values: 0+100x36
      - series: 'troupe_jobs_finished_total{application="shop", deployment="Mail", method="busy", status="failed"}'
        values: 0x5 1x30
      - series: 'troupe_jobs_finished_total{application="shop", deployment="Mail", method="busy", status="succeeded"}'
        values: 0+100x36
    alert_rule_test:
      - alertname: TroupeJobsFailing
        eval_time: 4m
        exp_alerts: []
      - alertname: TroupeJobsFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop, deployment: Mail, method: rare }
            exp_annotations:
              summary: shop/Mail.rare fails 100% of its jobs.
      - alertname: TroupeJobsFailing
        eval_time: 25m
        exp_alerts: []

  - name: jobs that are long, quick, for later or of a deleted application have not stalled
    interval: 1m
    input_series:
      - series: 'troupe_deployment_target_replicas{application="shop", deployment="Mail"}'
        values: 0x15
      - series: 'troupe_jobs{application="shop", deployment="Mail", method="stalled", status="queued"}'
        values: 7x15
      - series: 'troupe_jobs{application="shop", deployment="Mail", method="stalled", status="running"}'
        values: 0x15
      - series: 'troupe_job_wait_seconds_count{application="shop", deployment="Mail", method="stalled"}'
        values: 40x15
      - series: 'troupe_jobs{application="shop", deployment="Mail", method="never", status="queued"}'
        values: 1x15
      - series: 'troupe_jobs{application="shop", deployment="Mail", method="long", status="queued"}'
        values: 7x15
      - series: 'troupe_jobs{application="shop", deployment="Mail", method="long", status="running"}'
        values: 1x15
      - series: 'troupe_jobs{application="shop", deployment="Mail", method="quick", status="queued"}'
        values: 7x15
      - series: 'troupe_jobs{application="shop", deployment="Mail", method="quick", status="running"}'
        values: 0x15
      - series: 'troupe_job_wait_seconds_count{application="shop", deployment="Mail", method="quick"}'
        values: 0+50x15
      - series: 'troupe_jobs{application="shop", deployment="Mail", method="later", status="queued"}'
        values: 0x15
      - series: 'troupe_jobs{application="shop", deployment="Mail", method="later", status="scheduled"}'
        values: 7x15
      - series: 'troupe_jobs{application="deleted", deployment="Mail", method="send", status="queued"}'
        values: 7x15
    alert_rule_test:
      - alertname: TroupeJobsStalled
        eval_time: 4m
        exp_alerts: []
      - alertname: TroupeJobsStalled
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop, deployment: Mail, method: stalled }
            exp_annotations:
              summary: "Nothing takes the due jobs of shop/Mail.stalled: 7 waiting."
          - exp_labels: { severity: critical, application: shop, deployment: Mail, method: never }
            exp_annotations:
              summary: "Nothing takes the due jobs of shop/Mail.never: 1 waiting."
