# For "promtool test rules": two workers report each table, and only the table in trouble alerts.
rule_files: [../../examples/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'varve_table_gap_records_total{table="a",instance="1"}', values: 0x4 7x5}
      - {series: 'varve_table_gap_records_total{table="a",instance="2"}', values: 0x4 7x5}
      - {series: 'varve_table_gap_records_total{table="b",instance="1"}', values: 3x10}
      - {series: 'varve_table_retention_left_seconds{table="a"}', values: 7200-60x10}
      - {series: 'varve_table_retention_left_seconds{table="b"}', values: 1700-60x10}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 8m
        exp_samples:
          - labels: 'ALERTS{alertname="VarveRecordsLost",alertstate="firing",severity="critical",table="a"}'
            value: 1
          - labels: 'ALERTS{alertname="VarveRetentionNearsUnarchived",alertstate="firing",severity="critical",table="b"}'
            value: 1
