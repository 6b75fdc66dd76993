# Alert rules for Varve. They expect its /metrics to be scraped as the job "varve".
# Every worker reports the same topics and tables, so those rules take the highest value.
groups:
  - name: varve-data
    rules:
      - alert: VarveRecordsLost
        expr: max by (table) (increase(varve_table_gap_records_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: Records left the topic of {{ $labels.table }} before they were archived.
          description: '"varve verify" gives the offsets. Raise the retention or add workers.'
      - alert: VarveRetentionNearsUnarchived
        expr: min by (table) (varve_table_retention_left_seconds) < 1800
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Kafka will delete unarchived records of {{ $labels.table }} within half an hour.
          description: Raise the topic's retention now, and then find why the archiver is behind.
      - alert: VarveRowsLost
        expr: max by (table) (varve_table_lost_rows) > 0
        labels: {severity: critical}
        annotations:
          summary: Parts of {{ $labels.table }} are gone from storage and could not be repaired.
          description: Put the files back, and the next vacuum adopts them.
      - alert: VarveArchiveBehind
        expr: max by (table) (varve_table_lag_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Records have waited over 15 minutes for table {{ $labels.table }}.
          description: Set the threshold above your longest aggregation window.
      - alert: VarveManyRejects
        expr: |
          max by (table) (rate(varve_table_rejected_records_total[15m]))
            > 0.01 * max by (table) (rate(varve_table_archived_records_total[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Table {{ $labels.table }} rejects over 1% of its records.
          description: '"varve rejects list" gives the reasons.'
      - alert: VarveRejectsExpiring
        expr: max by (table) (varve_table_rejects_expiring) > 0
        labels: {severity: warning}
        annotations:
          summary: Rejects of {{ $labels.table }} will be deleted within 48 hours.
          description: Replay them, or raise rejects_vacuum_max_age.
      - alert: VarveValuesRescued
        expr: max by (table) (increase(varve_table_rescued_values_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: Values that do not fit a column of {{ $labels.table }} are going to _rest.
          description: '"varve check" gives the command that mends it.'

  - name: varve-service
    rules:
      - alert: VarveDown
        expr: up{job="varve"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} does not answer.'
      - alert: VarveBackendDown
        expr: varve_backend_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} cannot reach its {{ $labels.backend }}.'
      - alert: VarveBackendHangs
        expr: time() - varve_reading_timestamp_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has had no answer from a back end for 5 minutes.'
      - alert: VarveProducersRefused
        expr: varve_topic_refusing_partitions > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Topic {{ $labels.topic }} refuses producers.
          description: '"varve topic describe" says whether a hold, a full disk or damage is why.'
      - alert: VarveRetentionHeld
        expr: varve_topic_held_bytes > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A table or group keeps topic {{ $labels.topic }} past its retention.
      - alert: VarveSlowSyncs
        expr: histogram_quantile(0.99, rate(varve_log_sync_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The disk of {{ $labels.instance }} keeps acks=all waiting over 250 ms.
      - alert: VarveVacuumFailed
        expr: max by (vacuum) (varve_vacuum_last_run_failed) > 0
        labels: {severity: warning}
        annotations:
          summary: The last {{ $labels.vacuum }} failed.
          description: '"varve status" gives the error.'
      - alert: VarveReloadRefused
        expr: increase(varve_reloads_total{outcome="refused"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} refused its settings file, and runs on the earlier one.'
