"""Shared by the archiver's tests, which read its files with PyArrow rather than with Varve."""

import json
import signal
import textwrap
from io import BytesIO
from pathlib import Path
from subprocess import PIPE

import pyarrow.parquet as pq
from confluent_kafka import Producer
from harness import json_lines, wait_until

TIME = "2025-01-15T10:00:00Z"
TIMEWINDOW = "{name: t, type: timewindow, duration: 10m}"


def configure(varve, table="", index=(), top="", timewindow=TIMEWINDOW):
    """Configure the table `events`. `table` and `top` are more YAML at those levels."""
    attributes = ", ".join([timewindow, *index])
    settings = textwrap.indent(textwrap.dedent(table), "    ")
    varve.configure(f"{top}\ntables:\n  events:\n    index: [{attributes}]\n{settings}\n")


def send(varve, records):
    """Produce dicts, which get a time if they lack one, or lines as they are."""
    lines = (r + "\n" if isinstance(r, str) else json_lines([{"t": TIME} | r]) for r in records)
    varve.run("produce", "events", "--raw", stdin="".join(lines).encode(errors="surrogateescape"))


def archive(varve, records=(), **options):
    if records:
        send(varve, records)
    return varve.run("archive", "--once", **options)


def produce(server, messages, **settings):
    """Send confluent-kafka messages, each a dict of `produce`'s arguments."""
    failures = []
    producer = Producer({"bootstrap.servers": server.address} | settings)
    for message in messages:
        producer.produce("events", **message, on_delivery=lambda error, _: failures.append(error))
    assert producer.flush(60) == 0
    assert not any(failures)


def part_folders(varve, table="events"):
    return [varve.locate(part["path"]) for part in varve.rows("table", "parts", table)]


def read_part(folder):
    return pq.ParquetFile(BytesIO((folder / "data.parquet").read_bytes())).read().to_pylist()


def stored_rows(varve, table="events"):
    """Every live row, in the topic's order."""
    rows = [row for folder in part_folders(varve, table) for row in read_part(folder)]
    return sorted(rows, key=lambda row: (row["_partition"], row["_offset"]))


def stored(varve, column):
    return [row.get(column) for row in stored_rows(varve)]


def reasons(varve):
    return [reject["reason"] for reject in varve.rows("rejects", "list", "events")]


def has_stopped(process):
    """Whether a `stop` fault has frozen the process."""
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def start_stopped(varve, point, *arguments, hit=1):
    """Start a command and wait until it has frozen at a fault point."""
    process = varve.start(
        *arguments,
        "--format",
        "json",
        env={"VARVE_TEST_FAULTS": f"{point}=stop:{hit}"},
        stdout=PIPE,
    )
    wait_until(lambda: has_stopped(process) or process.poll() is not None, point, seconds=240)
    assert process.poll() is None, f"it never came to {point}"
    return process


def resume(process):
    """Let a frozen command finish, and return its rows."""
    process.send_signal(signal.SIGCONT)
    stdout, _ = process.communicate(timeout=240)
    assert process.returncode == 0
    return [json.loads(line) for line in stdout.splitlines()]
