# docs/operations/alerts.md says what each means and what to do. A namespace and a job together stand for one pipeline.
groups:
  - name: ordertally
    rules:
      - alert: OrdertallyShardStuck
        expr: max by (namespace, job, shard) (ordertally_shard_stalled_seconds) > 120
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Shard {{ $labels.shard }} is making no progress"
          runbook: docs/operations/alerts.md#ordertallyshardstuck

      # A shard with no owner has no series, so the rule above cannot see it.
      - alert: OrdertallyNoShards
        expr: absent(ordertally_shard_stalled_seconds)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No aggregator reports a shard"
          runbook: docs/operations/alerts.md#ordertallynoshards

      # By shard and not by pod, since shards move. The comparisons drop NaN.
      - alert: OrdertallyLagGrowing
        expr: |
          max by (namespace, job, shard) (ordertally_lag > 10000)
            > max by (namespace, job, shard) (ordertally_lag offset 10m >= 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} is falling behind"
          runbook: docs/operations/alerts.md#ordertallylaggrowing

      - alert: OrdertallyDeadLetters
        expr: max by (namespace, job) (last_over_time(ordertally_open_dead_letters[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Dead letters are open, and are in no total"
          runbook: docs/operations/alerts.md#ordertallydeadletters

      - alert: OrdertallyBackupOld
        expr: time() - max by (namespace, job) (ordertally_backup_timestamp_seconds > 0) > 26 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The last backup is over 26 hours old"
          runbook: docs/operations/alerts.md#ordertallybackupold

      # A new pipeline has a day for its first.
      - alert: OrdertallyBackupMissing
        expr: max by (namespace, job) (ordertally_backup_timestamp_seconds) == 0
        for: 26h
        labels: {severity: warning}
        annotations:
          summary: "No backup is known"
          runbook: docs/operations/alerts.md#ordertallybackupmissing
