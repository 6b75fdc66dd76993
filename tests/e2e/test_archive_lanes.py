"""`archive --once` deals a large backlog's partitions out to the cores."""

import json
import os
import signal
from pathlib import Path

import pytest
from archive_helpers import TIME, archive, configure, part_folders, start_stopped
from harness import faults

pytestmark = pytest.mark.heavy

EACH = 210_000
LANES = min(len(os.sched_getaffinity(0)), 2)
KEYS = ("a", "d")  # which librdkafka's partitioner sends to different partitions of two


def send_backlog(varve, members=('"n":1', '"n":2'), each=EACH):
    configure(varve)
    varve.run("topic", "create", "events", "--partitions", "2")
    lines = (
        f'{{"t":"{TIME}","k":"{key}",{member}}}\n' * each
        for key, member in zip(KEYS, members, strict=True)
    )
    varve.run("produce", "events", varve.write("in.jsonl", "".join(lines)), "--key", "k")


def partitions(varve):
    return varve.query(
        "SELECT count(*) AS n, count(DISTINCT _offset) AS offsets, sum(n) AS total FROM events"
        " GROUP BY _partition ORDER BY total"
    )


def check_whole(varve, values=(1, 2), each=EACH):
    assert partitions(varve) == [{"n": each, "offsets": each, "total": each * v} for v in values]
    varve.run("verify")


def test_each_lane_writes_its_own_part_and_the_totals_add_up(varve):
    send_backlog(varve)
    [totals] = varve.rows("archive", "--once")
    assert (totals["rows"], totals["parts"]) == (2 * EACH, LANES)
    check_whole(varve)


@pytest.mark.heavy
def test_few_large_records_get_lanes_too(varve):
    text = "x" * 50_000
    send_backlog(varve, members=[f'"n":{n},"text":"{text}"' for n in (1, 2)], each=1500)
    archive(varve)
    assert len(part_folders(varve)) == LANES
    check_whole(varve, each=1500)


def test_a_small_backlog_stays_one_part(varve):
    send_backlog(varve, each=1000)
    archive(varve)
    assert len(part_folders(varve)) == 1
    check_whole(varve, each=1000)


def test_lanes_that_infer_different_columns_agree(varve):
    send_backlog(varve, members=('"n":1,"left":true', '"right":"r","n":2.5'))
    archive(varve)
    check_whole(varve, values=(1, 2.5))
    counts = 'SELECT count("left") AS l, count("right") AS r, count(_rest) AS rest FROM events'
    assert varve.query(counts) == [{"l": EACH, "r": EACH, "rest": 0}]


@pytest.mark.parametrize("point", ["flush.written", "flush.committed"])
def test_a_kill_with_one_lane_ahead_loses_and_repeats_nothing(varve, point):
    send_backlog(varve)
    process = start_stopped(varve, point, "archive", "--once")
    process.send_signal(signal.SIGKILL)
    process.communicate()
    archive(varve)
    check_whole(varve)


def test_a_failure_in_the_lanes_fails_the_command(varve):
    send_backlog(varve)
    failed = archive(varve, env=faults("flush.written=error:1+"), code=1)
    assert 'cannot archive table "events"' in failed.stderr
    archive(varve)
    check_whole(varve)


@pytest.mark.both_drivers
def test_lanes_keep_every_value_while_each_changes_the_schema(varve):
    """The lanes meet a fraction, a new column and rejects at different times."""

    def line(key, i):
        at = i + (EACH // 3 if key == KEYS[0] else 0)
        time = "never" if at % 50_000 == 7 else TIME
        n = 0.5 if at == EACH // 2 else 1
        return f'{{"t":"{time}","k":"{key}","n":{n},"c{at // 70_000}":{i}}}\n'

    configure(varve)
    varve.run("topic", "create", "events", "--partitions", "2")
    lines = [line(key, i) for key in KEYS for i in range(EACH)]
    varve.run("produce", "events", varve.write("in.jsonl", "".join(lines)), "--key", "k")
    [totals] = varve.rows("archive", "--once")
    kept = [json.loads(text) for text in lines if TIME in text]
    assert (totals["rows"], totals["rejects"]) == (len(kept), len(lines) - len(kept))
    names = ["n", "c0", "c1", "c2", "c3"]
    sums = ", ".join(f"sum({name}) AS {name}" for name in names)
    assert varve.query(f"SELECT {sums}, count(_rest) AS rest FROM events") == [
        {name: sum(row.get(name, 0) for row in kept) for name in names} | {"rest": 0}
    ]
    varve.run("verify")


def test_a_lane_has_one_thread_for_its_flushes(varve):
    """With one for each core, a large machine would need thousands."""
    send_backlog(varve)
    process = start_stopped(varve, "flush.written", "archive", "--once")
    names = [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/comm")]
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert 1 <= names.count("flush\n") <= LANES
