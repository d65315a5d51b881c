rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a shard that stays stuck, and not one that pauses
    interval: 1m
    input_series:
      - series: 'ordertally_shard_stalled_seconds{shard="0"}'
        values: 0+60x10 0x5
      - series: 'ordertally_shard_stalled_seconds{shard="1"}'
        values: 0x4 60 120 180 0x8
    alert_rule_test:
      - {eval_time: 5m, alertname: OrdertallyShardStuck, exp_alerts: []}
      - eval_time: 7m
        alertname: OrdertallyShardStuck
        exp_alerts:
          - exp_labels: {shard: "0", severity: critical}
            exp_annotations:
              summary: Shard 0 is making no progress
              runbook: docs/operations/alerts.md#ordertallyshardstuck
      - {eval_time: 12m, alertname: OrdertallyShardStuck, exp_alerts: []}

  - name: every aggregator is gone
    interval: 1m
    input_series:
      - series: 'ordertally_shard_stalled_seconds{shard="0"}'
        values: 0x10 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: OrdertallyNoShards, exp_alerts: []}
      - eval_time: 17m
        alertname: OrdertallyNoShards
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No aggregator reports a shard
              runbook: docs/operations/alerts.md#ordertallynoshards

  - name: lag that grows across a move, and not one that shrinks, is small or is unknown
    interval: 1m
    input_series:
      - series: 'ordertally_lag{shard="0",pod="x"}'
        values: 20000+1000x15 stale
      - series: 'ordertally_lag{shard="0",pod="y"}'
        values: _x16 36000+1000x15
      - series: 'ordertally_lag{shard="1"}'
        values: 900000-1000x30
      - series: 'ordertally_lag{shard="2"}'
        values: 0+10x30
      - series: 'ordertally_lag{shard="3"}'
        values: NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN
    alert_rule_test:
      - {eval_time: 20m, alertname: OrdertallyLagGrowing, exp_alerts: []}
      - eval_time: 28m
        alertname: OrdertallyLagGrowing
        exp_alerts:
          - exp_labels: {shard: "0", severity: warning}
            exp_annotations:
              summary: Shard 0 is falling behind
              runbook: docs/operations/alerts.md#ordertallylaggrowing

  - name: dead letters, until they are closed
    interval: 1m
    input_series:
      - series: 'ordertally_open_dead_letters{job="a",pod="x"}'
        values: 0x20 3x60 0x20
    alert_rule_test:
      - {eval_time: 19m, alertname: OrdertallyDeadLetters, exp_alerts: []}
      - eval_time: 80m
        alertname: OrdertallyDeadLetters
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: Dead letters are open, and are in no total
              runbook: docs/operations/alerts.md#ordertallydeadletters
      - {eval_time: 85m, alertname: OrdertallyDeadLetters, exp_alerts: []}

  - name: a backup that ages, until the next
    interval: 5m
    input_series:
      - series: 'ordertally_backup_timestamp_seconds{job="a",pod="x"}'
        values: 60x340 102000x20
      - series: 'ordertally_backup_timestamp_seconds{job="a",pod="y"}'
        values: 0x360
      - series: 'ordertally_backup_timestamp_seconds{job="b"}'
        values: 0x360
    alert_rule_test:
      - {eval_time: 25h, alertname: OrdertallyBackupOld, exp_alerts: []}
      - eval_time: 27h
        alertname: OrdertallyBackupOld
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: The last backup is over 26 hours old
              runbook: docs/operations/alerts.md#ordertallybackupold
      - {eval_time: 29h, alertname: OrdertallyBackupOld, exp_alerts: []}

  - name: no backup after a day, unless some aggregator knows of one
    interval: 5m
    input_series:
      - series: 'ordertally_backup_timestamp_seconds{job="a",pod="x"}'
        values: 60x340 102000x20
      - series: 'ordertally_backup_timestamp_seconds{job="a",pod="y"}'
        values: 0x360
      - series: 'ordertally_backup_timestamp_seconds{job="b"}'
        values: 0x360
    alert_rule_test:
      - {eval_time: 25h, alertname: OrdertallyBackupMissing, exp_alerts: []}
      - eval_time: 27h
        alertname: OrdertallyBackupMissing
        exp_alerts:
          - exp_labels: {job: b, severity: warning}
            exp_annotations:
              summary: No backup is known
              runbook: docs/operations/alerts.md#ordertallybackupmissing
