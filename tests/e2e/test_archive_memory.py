"""One budget, whatever the keys, days, columns or tables."""

import datetime
import http.client
import re
import signal
import subprocess
from pathlib import Path

import pytest
from archive_helpers import (
    TIME,
    archive,
    configure,
    has_stopped,
    part_folders,
    resume,
    send,
    start_stopped,
)
from harness import json_lines, wait_until
from sanitizers import IS_SANITIZED

pytestmark = pytest.mark.heavy

BUDGET = "archive_memory: 16MiB"
LIMIT_MIB = 16 + 64


def memory_mib(process, kind):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{kind}:\s*(\d+) kB", status)[1]) / 1024


def check_peak(process, limit_mib=LIMIT_MIB):
    """The kernel's figure after exit would include Python's memory from before the exec."""
    # The sanitizers' own memory is many times the budget.
    assert IS_SANITIZED or memory_mib(process, "VmHWM") < limit_mib


def archive_within_budget(varve, records):
    send(varve, records)
    worker = varve.start("archive", "--once", env={"VARVE_TEST_FAULTS": "archive.done=stop"})
    wait_until(lambda: has_stopped(worker), "the archiver", seconds=240)
    check_peak(worker)
    worker.send_signal(signal.SIGCONT)
    assert worker.wait(60) == 0


def test_a_key_for_each_record(varve):
    configure(varve, index=["{name: device, type: string}"], top=BUDGET)
    archive_within_budget(varve, [{"device": f"device-{n}"} for n in range(50_000)])
    assert varve.value("SELECT count(DISTINCT device) FROM events") == 50_000
    assert len(part_folders(varve)) <= 3


@pytest.mark.parametrize("step_days", [20, pytest.param(1, marks=pytest.mark.slow)])
def test_a_backfill_across_ten_years(varve, step_days):
    configure(varve, top=BUDGET)
    days = [datetime.date(2015, 1, 1) + datetime.timedelta(n) for n in range(0, 3653, step_days)]
    archive_within_budget(
        varve, [{"t": f"{day}T{hour}:00:00Z"} for hour in (10, 11) for day in days]
    )
    assert sorted(folder.parent.name for folder in part_folders(varve)) == list(map(str, days))


def test_a_thousand_columns_that_come_late(varve):
    configure(varve, top=BUDGET)
    wide = {f"f{i}": i for i in range(900)}
    archive_within_budget(varve, [{"n": n} for n in range(40_000)] + [wide] + [{"n": 0}] * 10_000)
    assert varve.query("SELECT count(*) AS n, sum(f899) AS last FROM events") == [
        {"n": 50_001, "last": 899}
    ]


def test_more_text_and_rejects_than_fit(varve):
    configure(varve, top=BUDGET)
    archive_within_budget(
        varve, [{"t": TIME if n % 2 else None, "text": f"{n:0100000}"} for n in range(1200)]
    )
    assert varve.value("SELECT count(DISTINCT text) FROM events") == 600


def test_tables_share_the_budget(varve):
    names = [f"t{i}" for i in range(8)]
    tables = ", ".join(f"{name}: {{topic: events}}" for name in names)
    varve.configure(f"{BUDGET}\ntables: {{{tables}}}")
    varve.run(
        "produce", "events", stdin=json_lines({"n": n, "text": f"{n:01000}"} for n in range(12_000))
    )
    server = varve.serve()
    flushed = "SELECT " + " AND ".join(f"EXISTS (SELECT 1 FROM {name})" for name in names)
    wait_until(lambda: varve.value(flushed), "every table to flush for lack of memory")
    check_peak(server.process)
    server.stop()
    varve.run("archive", "--once")
    for name in names:
        assert varve.query(f"SELECT count(*) AS n, count(DISTINCT n) AS once FROM {name}") == [
            {"n": 12_000, "once": 12_000}
        ]


def test_a_server_keeps_no_heap_for_each_thread_that_has_worked(varve):
    configure(varve)
    archive(varve, [{"n": 0}])
    server = varve.serve()
    connections = [http.client.HTTPConnection(server.http, timeout=60) for _ in range(12)]
    sizes = []
    for connection in connections:  # each stays open, and so has a thread of its own
        connection.request("POST", "/v1/query", "SELECT length(hex(randomblob(400000)) || 'x')")
        assert b"800001" in connection.getresponse().read()
        sizes.append(memory_mib(server.process, "RssAnon"))
    assert IS_SANITIZED or sizes[-1] - sizes[0] < 6, sizes


@pytest.mark.slow
def test_live_rows_replay_and_restore(varve):
    """Each goes through more than twice what the process may take."""
    records = [{"n": n, "pad": f"{n}" + "x" * 100_000} for n in range(2000)]
    configure(varve, top=BUDGET)
    send(varve, records)
    sql = "SELECT pad FROM events"
    query = varve.start("query", "--live", sql, "--format", "json", stdout=subprocess.PIPE)
    for _ in range(1900):
        assert query.stdout.readline()
    check_peak(query)
    assert len(query.stdout.readlines()) == 100
    assert query.wait(60) == 0

    configure(varve, "reject: [{when: 'n >= 0', reason: not yet}]", top=BUDGET)
    archive(varve)
    configure(varve, top=BUDGET)
    replay = start_stopped(varve, "publish.hint", "rejects", "replay", "events")
    check_peak(replay)
    assert resume(replay)[0]["replayed"] == 2000

    restore = start_stopped(varve, "restore.record", "restore", "events", "--to", "again", hit=2000)
    check_peak(restore, 160)
    assert resume(restore)[0]["acknowledged"] == 2000
