"""A data directory with something for each part of the console to show."""

import json
import subprocess
import sys

from confluent_kafka import Producer
from harness import ROOT

ROWS = 12_000
# If any of it were parsed as HTML there would be an element of this class, and a request.
MARKUP = "<img class=injected src=/injected onerror=alert(1)></td><script>alert(2)</script>&amp;"
SETTINGS = f"""
allotment: 100MB
partition_vacuum_grace: 0s
topics:
  telemetry:
    partitions: 3
    retention.hours: 24
    retention.bytes: 600kB
    segment.bytes: 100kB
    retention.hold.groups: billing
    producer: {{compression.type: none, batch.size: 30000}}
  notes: {{partitions: 1}}
tables:
  telemetry:
    aggregation.window-seconds: 3600
    snapshots: {{max_count: 1}}
    index:
      - {{name: eventTime, type: timewindow, duration: 10m}}
      - {{name: tileId, type: heretile, zoom: 10, lat: lat, lon: lon}}
  notes:
    aggregation.window-seconds: 3600
    columns: {{n: long}}
    reject:
      - {{when: "n < 0", reason: "{MARKUP}"}}
"""


def telemetry_lines(rows, hours=6):
    command = [sys.executable, ROOT / "bench" / "gen_telemetry.py"]
    options = ["--rows", str(rows), "--hours", str(hours)]
    return subprocess.check_output([*command, *options], text=True).splitlines(keepends=True)


def send_notes(server):
    """Five rows and four rejects, with markup wherever a producer can put it."""
    producer = Producer({"bootstrap.servers": server.address})
    values = [
        {"n": 1, "text": MARKUP, MARKUP: "a field's name"},
        {"n": 2, "text": "=cmd|calc", "big": 9007199254740993},
        {"n": MARKUP, "text": "rescued"},
        {"n": 3, "text": "a\u202eb\u001b[31m"},
        {"n": 4, "text": "long " * 40, "big": 9007199254740995},
        {"n": -1, "text": MARKUP},
        {"n": -2},
    ]
    texts = [json.dumps(value, ensure_ascii=False) for value in values]
    for value in [*texts, MARKUP, b"\xff\xfe\x00"]:
        producer.produce("notes", value, key=MARKUP, headers={MARKUP: MARKUP})
    assert producer.flush(60) == 0


def fill(varve, server):
    """Merged flushes and a later one; `billing` holds the topic past its size limit."""
    lines = telemetry_lines(ROWS)
    send_notes(server)
    for start in range(0, ROWS, ROWS // 3):
        if start == 2 * ROWS // 3:
            varve.run("merge", "telemetry")
        part = "".join(lines[start : start + ROWS // 3])
        varve.run("produce", "telemetry", "--key", "vehicleId", stdin=part)
        varve.run("archive", "--once")
    for group, topic, offset in (
        ("billing", "telemetry", 0),
        ("alerts", "telemetry", 3000),
        (MARKUP, "notes", 2),
    ):
        varve.run("group", "reset", group, "--topic", topic, "--to", offset, "--yes")
    varve.run("vacuum", "logs")
