"""Workers that share Kafka, S3 and PostgreSQL take turns at jobs, and agree on columns."""

import json
import signal
from io import BytesIO
from subprocess import PIPE

import pyarrow.parquet as pq
import pytest
from archive_helpers import (
    TIME,
    archive,
    configure,
    has_stopped,
    part_folders,
    produce,
    resume,
    send,
    start_stopped,
    stored_rows,
)
from harness import faults, wait_until
from kafka_cluster import ON_KAFKA
from published import current_version, metadata, published_values
from storage_paths import files_below
from vacuum_helpers import configure_eager, folders_in_storage

pytestmark = list(ON_KAFKA)

AGES = "log_vacuum_max_age: 0s\nrejects_vacuum_max_age: 0s"


@pytest.fixture
def varve(varve_on_servers):
    return varve_on_servers


def two_parts(varve):
    configure_eager(varve, top=AGES)
    for n in range(2):
        archive(varve, [{"n": n}, "broken"])


def dies_on_another_machine(varve, point, *command):
    """From here such a death looks like slow work, so the lease stands until `leases_run_out`."""
    varve.run(*command, env=faults(f"{point}=kill"), code=-signal.SIGKILL)
    held = "UPDATE leases SET machine = 'far', expires_us = expires_us + 3.6e9 WHERE expires_us > 0"
    assert len(varve.catalog.execute(f"{held} RETURNING name").splitlines()) == 1


def leases_run_out(varve):
    varve.catalog.execute("UPDATE leases SET expires_us = 1 WHERE machine = 'far'")


def start_rivals(varve, *command):
    """Two workers, once each has been refused a lease."""
    names = {f"{varve.catalog.schema}-{number}" for number in range(2)}
    rivals = [
        varve.start(*command, "--format", "json", env={"PGAPPNAME": name}, stdout=PIPE)
        for name in names
    ]
    refused = set()

    def have_been_refused():
        assert all(rival.poll() is None for rival in rivals)
        sql = "SELECT application_name AS name FROM pg_stat_activity WHERE query = 'ROLLBACK'"
        refused.update(row["name"] for row in varve.catalog.rows(sql))
        return refused >= names

    wait_until(have_been_refused, "both to ask for the lease")
    return rivals


def test_one_worker_merges(varve):
    two_parts(varve)
    dies_on_another_machine(varve, "merge.reserved", "merge")
    rivals = start_rivals(varve, "merge")
    assert len(folders_in_storage(varve)) == 2
    leases_run_out(varve)
    assert sorted(len(resume(rival)) for rival in rivals) == [0, 1]
    assert (len(part_folders(varve)), len(folders_in_storage(varve))) == (1, 3)


def test_one_worker_publishes(varve):
    two_parts(varve)
    version = current_version(varve)
    send(varve, [{"n": 2}])
    dies_on_another_machine(varve, "publish.claimed", "archive", "--once")
    rivals = start_rivals(varve, "archive", "--once")
    assert published_values(varve) == [0, 1]
    leases_run_out(varve)
    for rival in rivals:
        resume(rival)
    assert published_values(varve) == [0, 1, 2]
    # Each attempt claims a version: the dead worker's, and one more.
    assert current_version(varve) == version + 2


@pytest.mark.parametrize(
    ("kind", "point", "finding"),
    [
        ("partitions", "vacuum.planned", "retired"),
        ("logs", "store.list@_logs", "log"),
        ("rejects", "store.list@_rejects", "rejects"),
    ],
)
def test_one_worker_runs_each_vacuum(varve, kind, point, finding):
    two_parts(varve)
    varve.run("merge")
    dies_on_another_machine(varve, point, "vacuum", kind)
    before = set(files_below(varve.storage))
    assert "of another machine until" in varve.run("vacuum", kind, code=1).stderr
    assert set(files_below(varve.storage)) >= before
    leases_run_out(varve)
    assert finding in {row["kind"] for row in varve.rows("vacuum", kind)}


def test_the_three_vacuums_do_not_wait_for_each_other(varve):
    two_parts(varve)
    paused = start_stopped(varve, "vacuum.planned", "vacuum", "partitions")
    assert varve.rows("vacuum", "rejects")
    assert varve.rows("vacuum", "logs")
    resume(paused)


def field_ids(path):
    schema = pq.read_schema(BytesIO(path.read_bytes()))
    return {field.name: int(field.metadata[b"PARQUET:field_id"]) for field in schema}


@pytest.mark.parametrize("clash", [{}, {"c": "text"}], ids=["same types", "other types"])
def test_workers_that_find_the_same_columns_give_them_the_same_ids(varve, clash):
    varve.use(session_ms=120_000)
    configure(varve, "aggregation.window-seconds: 1", top="topics: {events: {partitions: 2}}")
    workers = [varve.serve(env=faults("flush.reserve=stop")) for _ in range(2)]
    wait_until(lambda: varve.shares() == [1, 1], "a partition each")

    # Each meets the columns in its own order, and has decoded them before either takes an id.
    records = [{"a": 1, "b": 2, "c": 3}, {"c": 4, "b": 5, "a": 6} | clash]
    messages = [
        {"partition": partition, "value": json.dumps({"t": TIME} | record)}
        for partition, record in enumerate(records)
    ]
    produce(workers[0], messages)
    wait_until(lambda: all(has_stopped(worker.process) for worker in workers), "both flushes")
    for worker in workers:
        worker.process.send_signal(signal.SIGCONT)
    wait_until(lambda: len(stored_rows(varve)) == 2, "both commits")
    for worker in workers:
        worker.stop()

    published = {field["name"]: field["id"] for field in metadata(varve)["schemas"][-1]["fields"]}
    parts = [field_ids(folder / "data.parquet") for folder in folders_in_storage(varve)]
    assert len(parts) >= 2
    assert {(name, ids[name]) for ids in parts for name in "abc"} == {
        (name, published[name]) for name in "abc"
    }
    for row, record in zip(stored_rows(varve), records, strict=True):
        values = row | json.loads(row["_rest"] or "{}")
        assert {name: str(values[name]) for name in record} == {
            name: str(value) for name, value in record.items()
        }


@pytest.mark.sanitized
def test_workers_may_all_start_at_once_with_nothing_made_yet(varve):
    configure(varve, top="topics: {events: {partitions: 4}}")
    workers = [varve.start("archive", "--once", stderr=PIPE) for _ in range(6)]
    assert [(worker.communicate()[1], worker.wait()) for worker in workers] == [(b"", 0)] * 6
    archive(varve, [{"n": 0}])
    assert published_values(varve) == [0]
    varve.run("verify")
