# One flow in three environments. Compare them with: varve plan --all-envs --config THIS_FILE
topics:
  telemetry:
    partitions: 3
    retention.hours: 6
    retention.bytes: 16GB                   # for each partition; 6 hours at this rate take 14.4GB
    producer: {acks: all, enable.idempotence: true}
    expect: {rate: 2MB/s, record_bytes: 260, consumers: 3}
  enriched:
    managed: false                          # someone else's: never created or changed
    derived_from: telemetry

tables:
  telemetry:
    aggregation.window-seconds: 300
    index:
      - {name: eventTime, type: timewindow, duration: 10m}
      - {name: tileId, type: heretile, zoom: 10, lat: lat, lon: lon}
      - {name: eventType, type: string}
    ttl: 90d

environments:
  test:                                     # the embedded log, on one machine
    allotment: 5GB
    topics:
      telemetry: {retention.hours: 2, retention.bytes: 250MB, expect: {rate: 50kB/s}}
    tables:
      telemetry: {aggregation.window-seconds: 10, ttl: 7d}

  acceptance:                               # production's retention, so that it fails as that would
    allotment: 200GB
    kafka: {bootstrap.servers: "${ACCEPTANCE_KAFKA}"}
    storage: s3://lake/acceptance
    catalog: ${ACCEPTANCE_CATALOG}
    topics:
      telemetry: {replication.factor: 3, min.insync.replicas: 2}

  production:
    allotment: 200GB
    kafka: {bootstrap.servers: "${PRODUCTION_KAFKA}"}
    storage: s3://lake/production
    catalog: ${PRODUCTION_CATALOG}          # postgresql://varve:PASSWORD@db/varve
    topics:
      telemetry: {replication.factor: 3, min.insync.replicas: 2}
