"""Writes a fixture: data as the built Varve stores it, which every later version must open.

    build/venv/bin/python tests/e2e/fixture_writer.py NAME

Add one whenever a stored format changes, and never replace one that has been released.
"""

import io
import json
import random
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import closing
from pathlib import Path

import fastavro
import pyarrow.parquet as pq
from confluent_kafka import Producer
from harness import ROOT, Varve
from kafka_wire import Connection, batch, batches_in
from postgres_server import PostgresServer, plain_environment, program
from schema_registry import SchemaRegistry

FIXTURES = ROOT / "tests" / "fixtures"
# Iceberg's paths are absolute, so this one ends up in the fixture.
PLACE = Path("/tmp/varve-fixture")
WRITTEN_SECONDS = 1_748_779_200  # noon on 1 June 2025, by the clock that Varve is given
RESENT = {"values": [b"once", b"only"], "timestamps": [WRITTEN_SECONDS * 1000] * 2, "sequence": 0}

SETTINGS = """\
timezone: UTC
schema_registry: ${REGISTRY}
topics:
  events:
    partitions: 2
    segment.bytes: 1KiB
    retention.ms: -1
    retention.hold.groups: billing
  notes: {retention.ms: -1}
  orders: {retention.ms: -1}
  growing: {retention.ms: -1, %(growing)s}
tables:
  events:
    index:
      - {name: at, type: timewindow, duration: 1h, zone: Europe/Amsterdam, max_future: 1d}
      - {name: tile, type: heretile, zoom: 10}
      - {name: kind, type: string}
      - {name: lane, type: int}
    columns: {seen: timestamp, tags: json, count: long}
    reject: [{when: count < %(least)d, reason: too few}]
    ttl: 36500d
    snapshots: {max_count: 3}
  flags:
    topic: events
    infer: false
    keep_raw: true
    index:
      - {name: arrived, type: timewindow, field: _timestamp, duration: 1d}
      - {name: ok, type: bool}
      - {name: sender, type: string, field: _key}
      - {name: place, type: int, field: _partition}
  notes: {format: raw, start: latest}
  orders: {format: avro}
"""
ORDER = {
    "type": "record",
    "name": "Order",
    "fields": [
        {"name": "id", "type": "long"},
        {"name": "label", "type": "bytes"},
        {"name": "placed", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ],
}
TABLES = ("events", "flags", "notes", "orders", "trips")
BY_OFFSET = "ORDER BY _partition, _offset"
QUESTIONS = [
    *(f"table describe {table}" for table in TABLES),
    *(f"query 'SELECT * FROM {table} {BY_OFFSET}'" for table in TABLES),
    *(f"table {what} events" for what in ("parts", "index")),
    *(f"rejects list {table}" for table in ("events", "flags", "orders")),
    *(f"consume {topic}" for topic in ("events", "notes", "orders", "growing --from 2")),
    *(f"topic describe {topic}" for topic in ("events", "notes")),
    *(f"group describe {group}" for group in ("billing", "audit")),
    f"query --live 'SELECT * FROM events {BY_OFFSET}'",
    "query 'SELECT n FROM events WHERE tile = heretile(52.1, 4.3, 10) AND lane = 2 ORDER BY n'",
    "status",
    "logs --level audit",
]
# They go by where and when the fixture is opened.
UNSETTLED = {"path", "oldest_age_seconds", "next_run", "healthy", "problems", "pid"}


def event(n, **changes):
    record = {
        "n": n,
        "at": f"2025-05-{30 + n % 2} {8 + n % 3:02}:{n:02}:00",
        "lat": 52.1 + n % 2,
        "lon": 4.3,
        "kind": ["bus", "tram", "vélo"][n % 3],
        "lane": n % 4,
        "ok": n % 2 == 0,
        "count": 10 * n,
        "speed": n,
        "seen": "2025-05-01T00:00:00.000001Z",
        "tags": [n, {"a": None}],
        "engine": {"heat": n + 0.25, "make": "M"},
        "secret": "dropped later",
    }
    return json.dumps(record | changes).encode()


def send(server, topic, values, codec="none", partition=0):
    settings = {"compression.type": codec, "enable.idempotence": True, "linger.ms": 1000}
    producer = Producer(settings | {"bootstrap.servers": server.address})
    producer.list_topics(topic, 60)
    for n, value in enumerate(values):
        envelope = {"key": f"k{n}", "headers": [("codec", codec), ("raw", b"\xff")]} if n else {}
        when = WRITTEN_SECONDS * 1000 + n
        producer.produce(topic, value, partition=partition, timestamp=when, **envelope)
    assert producer.flush(60) == 0


def order(schema_id, n):
    body = io.BytesIO()
    fastavro.schemaless_writer(body, ORDER, {"id": n, "label": b"\x00\xff", "placed": n})
    return b"\0" + schema_id.to_bytes(4) + body.getvalue()


def trips():
    """Enough rows for a column in each of Parquet's encodings."""
    chance = random.Random(1)
    lines = (
        f"{1_700_000_000 + 7 * n},{n * 1001},{chance.uniform(10, 11)!r},stop {n % 5}\n"
        for n in range(200)
    )
    return "time,odometer,fuel,stop\n" + "".join(lines)


def fill(varve, registry):
    """Returns the id of an idempotent producer that has sent RESENT."""
    varve.run("produce", "notes", "--raw", stdin="trimmed\nbefore the start\n")
    varve.configure(SETTINGS % {"least": 0, "growing": "retention.bytes: 9MB"})
    varve.run("apply", "--yes")
    server = varve.serve()
    schema_id = registry.register(ORDER)
    for n, codec in enumerate(("none", "gzip", "snappy", "lz4", "zstd")):
        send(server, "events", [event(3 * n + i) for i in range(3)], codec, n % 2)
        varve.run("archive", "--once")
    odd = [event(20, speed=0.5), event(21, count="many"), event(22, count=-1), event(23, count=-9)]
    send(server, "events", [*odd, None, b"{broken", b"\xff\xfe"])
    send(server, "orders", [order(schema_id, 1), order(schema_id, 2), b"not Avro"])
    for value in (b"x" * 17000, b"x" * 17000, b"found by the index"):
        send(server, "growing", [value])
    with closing(Connection(server)) as connection:
        producer_id = connection.call(
            "InitProducerId", transactional_id=None, transaction_timeout_ms=1000
        ).producer_id
        assert connection.produce("notes", batch(**RESENT, producer_id=producer_id)).error_code == 0
        assert connection.commit("billing", "events", 4) == 0
        assert connection.commit("audit", "notes", 3) == 0
        trim = [{"name": "notes", "partitions": [{"partition_index": 0, "offset": 1}]}]
        connection.call("DeleteRecords", topics=trim, timeout_ms=60000)
    varve.run("archive", "--once")
    server.stop()
    return producer_id


def live_a_little(varve):
    varve.run("import", varve.write("trips.csv", trips()), "--table", "trips", "--index", "stop")
    varve.run("topic", "alter", "trips", "--set", "retention.ms=1", "--yes")
    varve.run("topic", "repartition", "growing", "--partitions", 3)
    varve.configure(SETTINGS % {"least": -5, "growing": "retention.bytes: 3MB, partitions: 3"})
    for command in (
        "rejects replay events",
        "merge",
        "table alter events --drop secret --yes",
        "table delete events --where n=4 --yes",
        "vacuum",
    ):
        varve.run(*command.split())
    unarchived = b"\n".join([event(30), event(31)])
    varve.run("produce", "events", "--raw", stdin=unarchived)


def check_variety(varve):
    encodings = set()
    for path in varve.storage.rglob("data.parquet"):
        group = pq.read_metadata(path).row_group(0)
        encodings.update(*(group.column(i).encodings for i in range(group.num_columns)))
    assert {"PLAIN", "RLE_DICTIONARY", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"} <= encodings
    types = {row["type"] for row in varve.catalog.rows("SELECT type FROM fields")}
    assert len(types) == 9, types
    assert varve.catalog.rows("SELECT 1 FROM parts WHERE retired_for = 'merge'")
    assert varve.catalog.rows("SELECT 1 FROM repartitions")
    segments = list(varve.data.glob("log/topics/events-*/*/*.log"))
    batches = [each for path in segments for each in batches_in(path.read_bytes())]
    assert {each.compression_type for each in batches} == {0, 1, 2, 3, 4}
    assert len(segments) > 2
    assert list(varve.data.glob("log/topics/growing-*/0/*.index"))
    assert list(varve.data.glob("log/topics/notes-*/0/*.start"))


def forget_this_machine(varve):
    for path in (varve.storage / "_logs").rglob("*.jsonl"):
        text = re.sub(r'"(user|host)":"[^"]*"', r'"\1":"fixture"', path.read_text())
        path.unlink()
        path.write_text(text)
    varve.catalog.execute("UPDATE leases SET machine = 'fixture'")
    varve.catalog.execute("VACUUM")


def dump_for_postgres(varve):
    """The same rows, in the tables that Varve makes there."""
    with PostgresServer(PLACE) as server:
        catalog = server.new_catalog()
        settings = varve.write("postgres.yaml", f"catalog: {catalog.url}")
        varve.run("topic", "create", "t", "--config", settings, "--data-dir", "scratch")
        names = "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY rootpage"
        statements = []
        for name in (row["name"] for row in varve.catalog.rows(names)):
            rows = json.dumps(varve.catalog.rows(f"SELECT * FROM {name}"))
            statements.append(
                f"DELETE FROM {name}; INSERT INTO {name} "
                f"SELECT * FROM json_populate_recordset(NULL::{name}, $rows${rows}$rows$)"
            )
        for statement in statements:
            catalog.execute(statement)
        command = (program("pg_dump"), "-Ox", "--inserts", "-n", catalog.schema, catalog.url)
        dump = subprocess.check_output(command, env=plain_environment(), text=True)
    kept = re.sub(r"^(--|\\|SET |SELECT pg_catalog|CREATE SCHEMA).*\n", "", dump, flags=re.M)
    return kept.replace(f"{catalog.schema}.", "")


def settled(value):
    if isinstance(value, dict):
        return {name: settled(member) for name, member in value.items() if name not in UNSETTLED}
    return [settled(item) for item in value] if isinstance(value, list) else value


def answer(varve, question):
    rows = varve.rows(*shlex.split(question))
    if question.startswith("consume"):
        rows.sort(key=lambda row: (row["partition"], row["offset"]))
    return rows


def write_answers(varve, path):
    with path.open("w") as file:
        for question in QUESTIONS:
            print(f"$ {question}", file=file)
            rows = settled(answer(varve, question))
            assert rows, question
            for row in rows:
                print(json.dumps(row, ensure_ascii=False, separators=(",", ":")), file=file)


def pack(path):
    def neutral(entry):
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        entry.mtime = WRITTEN_SECONDS
        return entry

    with tarfile.open(path, "w:xz") as archive:
        for name in ("varve.yaml", "varve-data", "trips.csv", "facts.json", "postgres.sql"):
            archive.add(PLACE / name, name, filter=neutral)


def clock_at(seconds):
    return {"VARVE_TEST_CLOCK_SHIFT": str(seconds - int(time.time()))}


def write(target):
    varve = Varve(PLACE)
    with closing(varve), closing(SchemaRegistry()) as registry:
        varve.environment = clock_at(WRITTEN_SECONDS) | {"REGISTRY": registry.url}
        producer_id = fill(varve, registry)
        live_a_little(varve)
        check_variety(varve)
        forget_this_machine(varve)
        varve.write("postgres.sql", dump_for_postgres(varve))
        varve.write("facts.json", json.dumps({"producer_id": producer_id}))
        target.mkdir()
        pack(target / "data.tar.xz")
        write_answers(varve, target / "answers.txt")


if __name__ == "__main__":
    PLACE.mkdir()
    try:
        write(FIXTURES / sys.argv[1])
    finally:
        shutil.rmtree(PLACE)
