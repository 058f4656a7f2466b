# Prometheus rules. The chart puts the name of its release's job in the place of JOB.
groups:
  - name: belay
    rules:
      - alert: BelayHasNoLeader
        expr: (sum(belay_leader{job="JOB"}) or vector(0)) < 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the controller leads, so no workflow makes progress.
          description: Read the controller's log, and check that it can reach the API server and renew its Lease.
      - alert: BelayIsOverloaded
        expr: sum by (namespace) (belay_queue_depth{job="JOB", queue="capacity"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workflows in {{ $labels.namespace }} keep waiting for the controller.
          description: Give the controller more CPU or a higher qps, or split the load among several controllers.
      - alert: BelayApiErrors
        expr: sum by (reason) (rate(belay_api_errors_total{job="JOB", reason!="denied"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Requests to the API server keep failing ({{ $labels.reason }}).
          description: Check the API server and its admission webhooks. Workflows wait, and lose nothing meanwhile.
      - alert: BelayCronRunsFail
        expr: sum by (namespace) (increase(belay_cron_runs_total{job="JOB", result="failed"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A CronWorkflow in {{ $labels.namespace }} cannot create its runs.
          description: The conditions in its status say why.
      - alert: BelayArchiveIsBehind
        expr: sum(belay_workflows_awaiting_archive{job="JOB"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Finished workflows keep waiting for the archive.
          description: The controller's log says why. None of them is deleted meanwhile, so they add up in the cluster.
