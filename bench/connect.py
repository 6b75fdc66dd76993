"""Turn one Kafka topic into an Iceberg table with Varve, and with Iceberg's Kafka Connect sink."""

import itertools
import json
import os
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType
from kafka_client import Topic
from measure import VARVE, Cost, report_costs, report_goals, run, scratch_directory, summarise
from pyiceberg.table import StaticTable
from samples import Sample, make_parser, make_sample, table_settings
from servers import JARS, Server, ask_http, free_address, java, kafka_server, write_properties

TOPIC = "telemetry"
COMMIT_MS = 5000
ICEBERG_TYPES = {"boolean": "boolean", "bigint": "long", "double": "double"}


def iceberg_type(
    kind: DuckDBPyType, time_keys: Sequence[str] | None, ids: Iterator[int]
) -> str | dict[str, Any]:
    """Return a type as Iceberg's metadata has it. `time_keys` lead on to the event time."""
    if time_keys == []:
        return "timestamptz"
    if kind.id not in ("struct", "list"):
        return ICEBERG_TYPES.get(kind.id, "string")
    members = {}
    for name, member in kind.children:
        assert isinstance(member, DuckDBPyType)
        keys = time_keys[1:] if time_keys and time_keys[0] == name else None
        members[name] = iceberg_type(member, keys, ids)
    if kind.id == "list":
        element = {"element-id": next(ids), "element": members["child"], "element-required": False}
        return {"type": "list"} | element
    fields = [
        {"id": next(ids), "name": n, "type": t, "required": False} for n, t in members.items()
    ]
    return {"type": "struct", "fields": fields}


def create_table(sample: Sample, table: Path) -> None:
    """Give the sink an explicit schema, so that it neither infers one nor drops a late field."""
    ids = itertools.count(1)
    row = duckdb.struct_type({name: duckdb.sqltype(kind) for name, kind in sample.columns.items()})
    metadata = {
        "format-version": 2,
        "table-uuid": str(uuid.uuid4()),
        "location": str(table),
        "last-sequence-number": 0,
        "last-updated-ms": int(time.time() * 1000),
        "schemas": [iceberg_type(row, sample.time_keys, ids)],
        "current-schema-id": 0,
        "last-column-id": next(ids) - 1,
        "partition-specs": [{"spec-id": 0, "fields": []}],
        "default-spec-id": 0,
        "last-partition-id": 999,
        "sort-orders": [{"order-id": 0, "fields": []}],
        "default-sort-order-id": 0,
        "properties": {"write.parquet.compression-codec": "zstd"},
    }
    (table / "metadata").mkdir(parents=True)
    (table / "metadata/v1.metadata.json").write_text(json.dumps(metadata))
    (table / "metadata/version-hint.text").write_text("1")


def committed_rows(table: Path) -> int:
    """Return the rows of the newest snapshot. A metadata file appears whole, by a rename."""
    files = (table / "metadata").glob("v*.metadata.json")
    newest = max(files, key=lambda file: int(file.name[1:].partition(".")[0]))
    snapshots = json.loads(newest.read_text()).get("snapshots")
    return int(snapshots[-1]["summary"]["total-records"]) if snapshots else 0


def data_files(table: Path) -> list[Path]:
    """Return the files that an Iceberg reader finds in a table."""
    tasks = StaticTable.from_metadata(str(table)).scan().plan_files()
    return [Path(task.file.file_path.removeprefix("file:")) for task in tasks]


def connect_worker(directory: Path, kafka: Server, max_heap: str) -> Server:
    """Return a standalone worker that has the sink as a plugin, and no connector yet."""
    directory.mkdir()
    address = free_address()
    settings = write_properties(
        directory / "worker.properties",
        {
            "bootstrap.servers": kafka.address,
            "listeners": f"http://{address}",
            "plugin.path": JARS / "plugins",
            "plugin.discovery": "service_load",
            "offset.storage.file.filename": directory / "offsets",
            "key.converter": "org.apache.kafka.connect.converters.ByteArrayConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter.schemas.enable": "false",
            # A task that has read everything hears of a commit only this often.
            "offset.flush.interval.ms": 500,
            "consumer.max.poll.records": 5000,
        },
    )
    main_class = "org.apache.kafka.connect.cli.ConnectStandalone"
    command = java("connect", "-Xms256M", f"-Xmx{max_heap}", main_class, settings)
    return Server("Kafka Connect", command, directory, address)


def archive_with_sink(worker: Server, kafka: Server, sample: Sample) -> Cost:
    """Run a new connector until its table has every row."""
    name = f"t{uuid.uuid4().hex}"
    table = worker.directory / "default" / name
    create_table(sample, table)
    Topic(kafka, f"control-{name}").create({})
    connector = {
        "connector.class": "org.apache.iceberg.connect.IcebergSinkConnector",
        "topics": TOPIC,
        "tasks.max": 1,
        "iceberg.tables": f"default.{name}",
        "iceberg.catalog.type": "hadoop",
        "iceberg.catalog.warehouse": str(worker.directory),
        # Spares it a checksum file beside each one that it writes.
        "iceberg.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
        "iceberg.control.topic": f"control-{name}",
        "iceberg.control.commit.interval-ms": COMMIT_MS,
        "iceberg.control.commit.timeout-ms": COMMIT_MS,
    }
    os.sync()
    cpu_start, wall_start = worker.cpu_seconds(), time.perf_counter()
    status, answer = ask_http(worker.address, "PUT", f"/connectors/{name}/config", connector)
    if status != 201:
        sys.exit(f"Kafka Connect refused the connector: {answer}")

    def has_all() -> bool:
        # Asking the worker for its status would cost it CPU time.
        if "Task is being killed" in (log := worker.log.read_text()):
            sys.exit(f"the sink failed:\n{log}")
        return committed_rows(table) >= sample.rows

    worker.wait_until(has_all, "commit every row", pause_seconds=0.1)
    cpu_seconds, wall_seconds = worker.cpu_seconds() - cpu_start, time.perf_counter() - wall_start
    peak_mib = worker.memory_mib("VmHWM")
    ask_http(worker.address, "DELETE", f"/connectors/{name}")
    files = data_files(table)
    sample.check({"The sink": files})
    return Cost(cpu_seconds, wall_seconds, peak_mib, sum(file.stat().st_size for file in files))


def archive_with_varve(directory: Path, kafka: Server, sample: Sample) -> Cost:
    """Archive the topic into a new data directory."""
    directory.mkdir()
    cluster = f"kafka: {{bootstrap.servers: '{kafka.address}'}}\n"
    (directory / "varve.yaml").write_text(cluster + table_settings(sample.index))
    os.sync()
    done = run([VARVE, "archive", "--once"], directory)
    files = data_files(directory / "varve-data/archive/default/telemetry")
    sample.check({"Varve": files})
    return done.cost_of(files)


def judge(varve: Cost, sink: Cost) -> bool:
    """Print the goals, and return whether both are met."""
    speed = sink.cpu_seconds / varve.cpu_seconds
    memory = varve.peak_mib / sink.peak_mib
    goals = (
        (f"rate per CPU second: {speed:.2f} times the sink's (at least 10)", speed >= 10),
        (f"peak memory: {memory:.2f} times the sink's (at most 0.25)", memory <= 0.25),
    )
    return report_goals(goals)


def main() -> int:
    """Warm the worker, then run each program in turn, several times over."""
    parser = make_parser(__doc__, rows=2_000_000, runs=3)
    parser.add_argument("--warmups", type=int, default=1, help="uncounted runs of the sink (1)")
    parser.add_argument("--heap", default="2G", help="the worker's -Xmx (2G, as in its script)")
    args = parser.parse_args()
    with scratch_directory() as scratch:
        sample = make_sample(args, scratch)
        with kafka_server(scratch / "kafka") as kafka:
            topic = Topic(kafka, TOPIC, batch_bytes=256 << 10)
            topic.create({})
            topic.produce(sample.path.read_bytes().splitlines())
            with connect_worker(scratch / "connect", kafka, args.heap) as worker:
                worker.await_http(worker.address, "/health")
                for _ in range(args.warmups):
                    archive_with_sink(worker, kafka, sample)
                varve, sink = [], []
                for number in range(args.runs):
                    varve.append(archive_with_varve(scratch / f"varve-{number}", kafka, sample))
                    sink.append(archive_with_sink(worker, kafka, sample))
        report_costs(sample.size_bytes, {"Varve": summarise(varve), "the sink": summarise(sink)})
    return 0 if judge(summarise(varve), summarise(sink)) else 1


if __name__ == "__main__":
    sys.exit(main())
