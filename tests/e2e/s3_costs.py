"""Counts the S3 requests and catalog writes behind docs/production.md, on MinIO and PostgreSQL.

Run it after scripts/test: build/venv/bin/python tests/e2e/s3_costs.py
"""

import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT, Varve, json_lines, wait_until
from postgres_server import PostgresServer
from s3_lake import lake_of
from s3_server import S3Server

sys.path.append(str(ROOT / "bench"))
from samples import TELEMETRY_INDEX

FLUSHES = 10
KEPT_SNAPSHOTS = 3
HEAD_ROWS = 330_000
COUNTED_TABLES = ("parts", "ledger", "reject_files", "reservations")


def kind_of(request):
    if request.operation == "DeleteObjects":
        return "keys"
    names = ("/data", "/metadata", "_rejects", "_logs", "_varve.json")
    return next((name.strip("/") for name in names if name in request.path), "listing")


class Meter:
    def __init__(self, lake, catalog):
        self.lake, self.catalog = lake, catalog

    def catalog_totals(self):
        counts = "".join(f", (SELECT count(*) FROM {name}) AS {name}" for name in COUNTED_TABLES)
        [row] = self.catalog.rows(
            "SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint AS write_transactions,"
            f" pg_current_wal_insert_lsn() - '0/0' AS wal_bytes {counts}"
        )
        return Counter(row)

    @contextmanager
    def step(self, title, times=1):
        before, cpu_before = self.catalog_totals(), cpu_seconds()
        self.lake.proxy.take_counts()
        yield
        requests, cpu = list(self.lake.proxy.requests), cpu_seconds() - cpu_before
        costs = Counter(f"{request.operation} {kind_of(request)}" for request in requests)
        for request in requests:
            costs[f"bytes sent {kind_of(request)}"] += int(request.headers.get("content-length", 0))
        costs.update(self.catalog_totals())
        costs.subtract(before)
        if times == 1:
            costs["CPU seconds"] = cpu
        print(f"\n{title}")
        for name, count in sorted(costs.items()):
            if count:
                print(f"  {name:36}{count / times:16,.2f}", flush=True)


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def metered(directory, s3, postgres, settings):
    directory.mkdir()
    varve, catalog = Varve(directory), postgres.new_catalog()
    with lake_of(varve, s3) as lake:
        varve.driver_settings += f"catalog: {catalog.url}\npartition_vacuum_grace: 0s\n"
        varve.configure(settings)
        try:
            yield Meter(lake, catalog)
        finally:
            varve.close()


def count_small_flushes(meter):
    """In one running archiver, once a snapshot expires for each that is made."""
    lake, varve = meter.lake, meter.lake.varve
    varve.run("archive", "--once")
    archiver = varve.start("archive", stderr=subprocess.DEVNULL)

    def flush(last_request):
        seen = len(lake.proxy.requests)

        def is_published():
            names = (f"{r.operation} {Path(r.path).name}" for r in lake.proxy.requests[seen:])
            return "PutObject manifest.json" in names and last_request in names

        direct = lake.server.environment()
        varve.run("produce", "events", stdin=json_lines([{"n": 1}]), env=direct)
        wait_until(is_published, "a snapshot")

    for _ in range(KEPT_SNAPSHOTS + 2):
        flush("PutObject version-hint.text")
    flush("DeleteObjects lake")
    with meter.step(f"a flush and its snapshot, the mean of {FLUSHES}", FLUSHES):
        for _ in range(FLUSHES):
            flush("DeleteObjects lake")
    with meter.step("an idle minute"):
        time.sleep(60)
    archiver.terminate()
    archiver.wait()
    with meter.step(f"merge of {len(varve.rows('table', 'parts', 'events'))} small parts"):
        varve.run("merge", "--all")
    varve.configure("tables: {events: {snapshots: {max_count: 1}}}")
    varve.run("merge")
    with meter.step("vacuum of those parts"):
        varve.run("vacuum", "partitions")


def write_sample(path):
    """The head of the benchmarks' sample, which is slow to make, six times and two hours apart."""
    head = ROOT / "build" / "telemetry-head.jsonl"
    if not head.exists():
        command = (sys.executable, ROOT / "bench" / "gen_telemetry.py", "--rows=2000000")
        with subprocess.Popen(command, stdout=subprocess.PIPE) as generator:
            head.write_bytes(b"".join(itertools.islice(generator.stdout, HEAD_ROWS)))
            generator.kill()
    lines = head.read_bytes()
    with path.open("wb") as sample:
        for hour in range(12, 24, 2):
            moved = lines.replace(b"-15T10:", b"-15T%d:" % hour)
            sample.write(moved.replace(b"-15T09:", b"-15T%d:" % (hour - 1)))
    return path


def count_the_sample(meter):
    varve = meter.lake.varve
    sample = write_sample(varve.directory / "sample.jsonl")
    varve.run("produce", "telemetry", sample)
    with meter.step(f"archive of {sample.stat().st_size:,} bytes of JSON"):
        varve.run("archive", "--once")
    for part in varve.rows("table", "parts", "telemetry"):
        print(f"  a part of {part['rows']:,} rows and {part['bytes']:,} bytes")
    manifests = [r for r in meter.lake.proxy.requests if r.method == "PUT" and "day-" in r.path]
    print("  the day's manifests:", [int(r.headers["content-length"]) for r in manifests])
    with meter.step("merge"):
        varve.run("merge")
    [busiest] = varve.query(
        "SELECT tileId, timewindow(eventTime, '10m') AS start FROM telemetry"
        " GROUP BY 1, 2 ORDER BY count(*) DESC LIMIT 1"
    )
    where = "tileId = {tileId} AND timewindow(eventTime, '10m') = '{start}'".format(**busiest)
    with meter.step("query of the busiest window and tile"):
        varve.run("query", f"SELECT * FROM telemetry WHERE {where}")
    with meter.step("vacuum"):
        varve.run("vacuum", "partitions")


def main():
    small = f"""tables:
      events: {{aggregation.window-seconds: 0.001, snapshots: {{max_count: {KEPT_SNAPSHOTS}}}}}"""
    large = f"""tables:
      telemetry:
        index: {json.dumps(TELEMETRY_INDEX)}
        snapshots: {{max_count: 1}}
        aggregation.window-seconds: 3600"""
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as name:
        directory = Path(name)
        with S3Server(directory / "s3") as s3, PostgresServer(directory) as postgres:
            with metered(directory / "small", s3, postgres, small) as meter:
                count_small_flushes(meter)
            with metered(directory / "large", s3, postgres, large) as meter:
                count_the_sample(meter)


if __name__ == "__main__":
    main()
