"""Merging and expiry, read back with PyArrow."""

import random
import signal
import time

import pytest
from archive_helpers import (
    archive,
    configure,
    has_stopped,
    part_folders,
    read_part,
    send,
    stored,
    stored_rows,
)
from harness import faults, wait_until
from storage_paths import files_below

pytestmark = pytest.mark.both_drivers

KIND = "{name: kind, type: string}"


def files(varve):
    folder = varve.storage / "default"
    return {path: path.read_bytes() for path in files_below(folder)}


def without_nulls(value):
    if not isinstance(value, dict):
        return value
    return {name: without_nulls(member) for name, member in value.items() if member is not None}


def three_parts(varve, table=""):
    configure(varve, table)
    for n in range(3):
        archive(varve, [{"n": n}])


def paused_merge(varve, point):
    merge = varve.start("merge", env=faults(f"{point}=stop"))
    wait_until(lambda: has_stopped(merge), "the merge to pause")
    return merge


def test_a_past_day_becomes_one_sorted_part_across_partitions_and_schemas(varve):
    configure(varve, index=[KIND], top="topics: {events: {partitions: 3}}")
    chance = random.Random(4)
    for flush in range(4):
        records = [
            {
                "t": f"2025-01-{chance.choice([15, 16])}T10:{chance.randrange(30):02}:00Z",
                "kind": chance.choice(["a/b", "", "null", None, "é"]),
                f"new{flush}": n,
                "nested": {f"m{flush}": str(n)},
            }
            for n in range(200)
        ]
        archive(varve, records)
    before = [without_nulls(row) for row in stored_rows(varve)]
    index = varve.rows("table", "index", "events")
    inputs = part_folders(varve)
    written = files(varve)

    planned = varve.rows("merge", "--dry-run")
    assert [(step["action"], step["parts"]) for step in planned] == [("would merge", 4)] * 2
    assert files(varve) == written

    assert [step["day"] for step in varve.rows("merge")] == ["2025-01-15", "2025-01-16"]
    assert [without_nulls(row) for row in stored_rows(varve)] == before
    assert varve.rows("table", "index", "events") == index
    assert all((folder / "data.parquet").exists() for folder in inputs)
    for folder in part_folders(varve):
        keys = [
            (row["t"].minute // 10, row["kind"] is not None, (row["kind"] or "").encode(), row["t"])
            for row in read_part(folder)
        ]
        assert keys == sorted(keys)

    written = files(varve)
    assert varve.rows("merge") == []
    assert files(varve) == written


@pytest.mark.one_machine
def test_the_target_bounds_a_merge(varve):
    three_parts(varve)
    size = max((folder / "data.parquet").stat().st_size for folder in part_folders(varve))
    configure(varve, f"merge_target: {size}")
    assert varve.rows("merge") == []
    configure(varve, f"merge_target: {2 * size}")
    assert varve.rows("merge")[0]["parts"] == 2
    assert stored(varve, "n") == [0, 1, 2]


@pytest.mark.one_machine
def test_a_day_that_is_not_over_waits_for_more_parts(varve):
    configure(varve)
    for n in range(2):
        archive(varve, [{"n": n, "t": "2999-01-01T00:00:00Z"}])
    assert varve.rows("merge") == []
    assert [step["parts"] for step in varve.rows("merge", "--all")] == [2]


def test_two_incarnations_of_a_topic_stay_apart(varve):
    three_parts(varve)
    varve.run("topic", "delete", "events", "--yes")
    archive(varve, [{"n": 3}])
    varve.run("merge")
    assert sorted(part["rows"] for part in varve.rows("table", "parts", "events")) == [1, 3]


def test_ttl_retires_only_parts_whose_rows_are_all_older(varve):
    configure(varve, "ttl: 1h")
    now = int(time.time())
    noon = now - now % 86400 + 86400 + 43200
    shift = {"VARVE_TEST_CLOCK_SHIFT": str(noon - now)}
    archive(varve, [{"n": 0}, {"n": 1, "t": noon - 7200}])
    archive(varve, [{"n": 2, "t": noon - 7200}, {"n": 3, "t": noon - 60}])
    assert len(varve.rows("merge", "--dry-run", env=shift)) == 2
    assert stored(varve, "n") == [0, 1, 2, 3]
    assert [step["action"] for step in varve.rows("merge", env=shift)] == ["expired"] * 2
    archive(varve)
    assert stored(varve, "n") == [2, 3]
    assert varve.rows("table", "describe", "events")[0]["outcomes"][0]["expired"] == 2


@pytest.mark.parametrize("action", ["kill", "error"])
def test_a_merge_that_stops_at_any_step_loses_and_repeats_nothing(varve, action):
    three_parts(varve)
    for step in [
        "merge.reserved",
        "store.put@data.parquet",
        "store.put@index.parquet",
        "store.put@manifest.json",
        "merge.written",
        "catalog.commit",
        "catalog.commit.reply",
    ]:
        assert varve.run("merge", env=faults(f"{step}={action}"), code=None).returncode != 0, step
        assert stored(varve, "n") == [0, 1, 2], step
    assert varve.rows("merge") == []
    assert len(part_folders(varve)) == 1


def test_a_killed_expiry_is_whole_or_undone(varve):
    three_parts(varve, "ttl: 1d")
    for step, left in [("expiry.planned", 3), ("expiry.committed", 0)]:
        varve.run("merge", env=faults(f"{step}=kill"), code=-signal.SIGKILL)
        assert len(stored_rows(varve)) == left


def test_a_stalled_merge_cannot_commit_once_its_lease_is_another_jobs(varve):
    three_parts(varve)
    stalled = paused_merge(varve, "merge.written")
    [its_part] = {path.parent for path in files(varve) if path.name == "manifest.json"} - set(
        part_folders(varve)
    )
    # Takes the lease and leaves the inputs live, so that only the lease can stop the commit.
    later = {"VARVE_TEST_CLOCK_SHIFT": "3600"}
    varve.run("table", "delete", "events", "--where", "n = 9", "--yes", env=later)
    stalled.send_signal(signal.SIGCONT)
    assert stalled.wait(60) == 0
    assert its_part not in part_folders(varve)
    assert stored(varve, "n") == [0, 1, 2]


def test_a_merge_in_flight_while_its_column_is_widened_is_redone(varve):
    three_parts(varve)
    merge = paused_merge(varve, "merge.written")
    archive(varve, [{"n": 2.5}])
    merge.send_signal(signal.SIGCONT)
    assert merge.wait(60) == 0
    assert len(part_folders(varve)) == 1
    assert stored(varve, "n") == [0, 1, 2, 2.5]


def test_a_widening_catches_up_with_a_merge(varve):
    three_parts(varve)
    send(varve, [{"n": 2.5}])
    worker = varve.start("archive", "--once", env=faults("alter.written=stop"))
    wait_until(lambda: has_stopped(worker), "the archiver to pause")
    varve.run("merge")
    worker.send_signal(signal.SIGCONT)
    assert worker.wait(60) == 0
    assert [row["n"] for row in varve.query("SELECT n FROM events ORDER BY n")] == [0, 1, 2, 2.5]


def test_a_damaged_part_is_not_merged_and_holds_up_no_other_day(varve):
    configure(varve)
    for n in range(2):
        archive(varve, [{"n": n}, {"n": n, "t": "2025-01-16T00:00:00Z"}])
    damaged = part_folders(varve)[0] / "data.parquet"
    content = bytearray(damaged.read_bytes())
    content[-20] ^= 1
    damaged.write_bytes(content)
    assert str(damaged) in varve.run("merge", code=1).stderr
    assert [part["rows"] for part in varve.rows("table", "parts", "events")] == [1, 1, 2]
