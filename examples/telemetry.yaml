# Vehicle telemetry, indexed by time window, map tile and kind of event. scripts/demo uses it.
topics:
  telemetry:
    partitions: 3
    retention.bytes: 2GB                    # for each partition; the table keeps the history

tables:
  telemetry:
    aggregation.window-seconds: 1           # short, so that the demo need not wait
    index:
      - {name: eventTime, type: timewindow, duration: 10m}
      - {name: tileId, type: heretile, zoom: 10, lat: lat, lon: lon}
      - {name: eventType, type: string}
    reject:
      - {when: "speed < 0", reason: negative speed}
