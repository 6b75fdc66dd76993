"""What `serve` does by itself, and `varve status`."""

import signal
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest
from archive_helpers import archive, configure, has_stopped, part_folders, reasons, send
from harness import free_port, wait_until
from server_controls import reload

JOBS = ["partition_vacuum", "log_vacuum", "rejects_vacuum"]


def at(moment):
    """The environment of a process whose clock starts at `moment`."""
    shift = datetime.fromisoformat(moment).timestamp() - time.time()
    return {"VARVE_TEST_CLOCK_SHIFT": str(int(shift)), "TZ": "UTC"}


def status(varve, env=None):
    [report] = varve.rows("status", env=env)
    return report


def next_runs(varve, env):
    return [schedule.get("next_run", "")[:16] for schedule in status(varve, env)["schedules"]]


def runs(varve):
    with closing(sqlite3.connect(varve.data / "catalog.db")) as catalog:
        return sorted(job for (job,) in catalog.execute("SELECT job FROM job_runs"))


def test_next_runs_follow_the_zone_and_its_clock_changes(varve):
    clock = at("2041-03-30T12:00Z")
    assert next_runs(varve, clock) == ["2041-03-31T01:00", "2041-03-31T04:00", "2041-03-31T00:00"]
    amsterdam = ["2041-03-31T00:00", "2041-03-31T02:00", "2041-03-30T23:00"]
    assert next_runs(varve, clock | {"TZ": "Europe/Amsterdam"}) == amsterdam
    varve.configure("timezone: Europe/Amsterdam\nrejects_vacuum_schedule: off")
    assert next_runs(varve, clock | {"TZ": "Asia/Tokyo"}) == [*amsterdam[:2], ""]
    assert not varve.data.exists()


@pytest.mark.slow
def test_a_vacuum_runs_when_its_time_comes(varve):
    varve.serve(env=at("2041-01-10T03:00Z")).stop()
    server = varve.serve(env=at("2041-01-10T03:59:58Z"))
    wait_until(lambda: "ran log_vacuum" in server.log(), "the run")
    assert runs(varve) == ["log_vacuum"]
    schedule = status(varve, at("2041-01-10T05:00Z"))["schedules"][1]
    assert (schedule["last_run"][:15], schedule["outcome"]) == ("2041-01-10T04:0", "ok")
    assert schedule["next_run"].startswith("2041-01-11T04:00")


def test_a_reload_brings_a_new_schedule(varve):
    varve.serve(env=at("2041-01-10T03:10Z")).stop()
    server = varve.serve(env=at("2041-01-10T03:30Z"))
    varve.configure("rejects_vacuum_schedule: 15 4 * * *\ntimezone: Europe/Amsterdam")
    reload(server)
    wait_until(lambda: "ran rejects_vacuum" in server.log(), "the run that is now due")
    assert runs(varve) == ["rejects_vacuum"]


def test_missed_runs_are_made_up_once_unless_they_are_off(varve):
    configure(varve, top="log_vacuum_schedule: off")
    archive(varve, ["{"], env=at("2041-01-10T12:00Z"))
    varve.serve(env=at("2041-01-10T12:00Z")).stop()
    later = at("2041-01-20T12:00Z")
    assert next_runs(varve, later) == ["2041-01-11T01:00", "", "2041-01-11T00:00"]
    server = varve.serve(env=later)
    wait_until(lambda: "ran rejects_vacuum" in server.log(), "the last of the runs")
    server.stop()
    assert reasons(varve) == []
    varve.serve(env=later).stop()
    assert runs(varve) == ["partition_vacuum", "rejects_vacuum"]
    assert next_runs(varve, later) == ["2041-01-21T01:00", "", "2041-01-21T00:00"]


def test_a_failed_run_is_shown_and_does_not_stop_the_others(varve):
    varve.serve(env=at("2041-01-10T12:00Z")).stop()
    later = at("2041-01-11T12:00Z")
    server = varve.serve(env=later | {"VARVE_TEST_FAULTS": "store.list@_logs=error:1+"})
    wait_until(lambda: "ran rejects_vacuum" in server.log(), "the last of the runs")
    server.stop()
    report = status(varve, later)
    assert [schedule["outcome"] for schedule in report["schedules"]] == ["ok", "failed", "ok"]
    assert "the last log_vacuum failed" in report["problems"][0]["message"]
    assert runs(varve) == sorted(JOBS)
    varve.run("vacuum", "logs", env=later)
    assert status(varve, later)["healthy"]


def test_serve_merges_and_expires_by_itself(varve):
    configure(varve, "ttl: 3650d")
    for n in range(3):
        archive(varve, [{"n": n, "t": "2040-01-01T00:00:00Z"}, {"t": "2001-01-01T00:00:00Z"}])
    varve.serve(env=at("2041-01-10T12:00Z"))
    wait_until(lambda: len(part_folders(varve)) == 1, "one part")
    assert varve.query("SELECT n FROM events ORDER BY n") == [{"n": 0}, {"n": 1}, {"n": 2}]
    wait_until(lambda: status(varve)["tables"][0]["unpublished"] == 0, "the snapshot")


def test_status_counts_and_works_while_storage_is_down(varve):
    configure(varve)
    start = at("2041-01-10T12:00Z")
    archive(varve, [{"n": 1}, {"n": [2]}, "{", "}"], env=start)
    send(varve, [{"n": 3}] * 3)
    report = status(varve, start)
    [table] = report["tables"]
    expected = {
        "rows": 2,
        "lag": 3,
        "rejects": 2,
        "expiring": 0,
        "rescued_values": 1,
        "unpublished": 0,
    }
    assert {name: table[name] for name in expected} == expected
    assert (report["healthy"], report["storage"]) == (True, "up")

    assert status(varve, at("2041-01-15T23:00Z"))["healthy"]
    [problem] = status(varve, at("2041-01-16T01:00Z"))["problems"]
    assert "2 of its rejects will be deleted unreplayed, from 2041-01-18T00" in problem["message"]

    storage = varve.data / "archive"
    storage.rename(varve.data / "away")
    varve.configure("tables: {another: {}}")
    report = status(varve, start)
    assert (report["healthy"], report["storage"], report["tables"]) == (False, "down", [table])
    assert "- storage is down" in varve.run("status").stdout
    assert not storage.exists()


def test_status_shows_unpublished_commits_and_lost_rows(varve):
    configure(varve)
    archive(varve, [{"n": 1}, {"n": 2}])
    varve.run("topic", "delete", "events", "--yes")
    [folder] = part_folders(varve)
    archive(varve, [{"n": 3}], env={"VARVE_TEST_FAULTS": "catalog.commit.reply=kill"}, code=None)
    assert status(varve)["tables"][0]["unpublished"] > 0
    (folder / "data.parquet").unlink()
    varve.run("vacuum", "partitions", code=1)
    report = status(varve)
    assert (report["healthy"], report["tables"][0]["lost_rows"]) == (False, 2)


@pytest.mark.slow
def test_two_servers_on_one_catalog_share_the_runs(varve):
    varve.configure("catalog: varve-data/catalog.db\nstorage: varve-data/archive")
    varve.serve(env=at("2041-01-10T12:00Z")).stop()
    later = at("2041-01-11T12:00Z")
    faults = {"VARVE_TEST_FAULTS": "store.list@_logs=stop"}
    addresses = [f"127.0.0.1:{free_port()}" for _ in range(2)]
    first = varve.start(
        "serve", "--listen", addresses[0], "--http", addresses[1], env=later | faults
    )
    wait_until(lambda: has_stopped(first), "the log vacuum")
    second = varve.serve(env=later | {"VARVE_DATA_DIR": "second"})
    wait_until(lambda: varve.rows("logs", "--grep", "data in second"), "its first second")
    assert runs(varve) == ["partition_vacuum"]
    first.send_signal(signal.SIGCONT)
    wait_until(lambda: len(runs(varve)) >= len(JOBS), "the other runs")
    second.stop()
    assert runs(varve) == sorted(JOBS)


@pytest.mark.slow
def test_a_run_that_a_crash_cut_short_is_made_up(varve):
    varve.serve(env=at("2041-01-10T03:00Z")).stop()
    later = at("2041-01-10T05:00Z")
    addresses = ("--listen", f"127.0.0.1:{free_port()}", "--http", f"127.0.0.1:{free_port()}")
    faults = {"VARVE_TEST_FAULTS": "store.list@_logs=kill"}
    varve.run("serve", *addresses, env=later | faults, code=-signal.SIGKILL)
    assert runs(varve) == []
    varve.serve(env=later)
    assert wait_until(lambda: runs(varve), "the run") == ["log_vacuum"]
