"""`rejects replay`: each record lands once, and the others stay whole."""

import json
import signal

import pytest
from archive_helpers import (
    TIME,
    archive,
    configure,
    part_folders,
    produce,
    reasons,
    resume,
    send,
    start_stopped,
    stored,
    stored_rows,
)
from storage_paths import remove_tree

pytestmark = pytest.mark.both_drivers

REPLAY = ("rejects", "replay", "events")
STRICT = "reject: [{when: 'n >= 1', reason: too many}]"
LENIENT = "reject: [{when: 'n >= 4', reason: far too many}]"


def replay(varve, *flags):
    [row] = varve.rows(*REPLAY, *flags)
    return row["replayed"], row["still_rejected"]


def reject_files(varve):
    return set((varve.storage / "_rejects").rglob("*.jsonl"))


def lines_of(paths):
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


@pytest.fixture
def fixed(varve):
    """Row 0 is archived. Of the rejects, in two files, 1 to 3 now pass and 4 does not."""
    configure(varve, STRICT)
    archive(varve, [{"n": 0}, {"n": 1}, {"n": 4}, {"n": 2, "t": "2025-01-16T00:00:00Z"}])
    archive(varve, [{"n": 3}])
    configure(varve, LENIENT)
    # Storing a new definition opens the log, which a frozen replay must not own.
    archive(varve)
    return varve


def check_replayed_once(varve):
    assert stored(varve, "n") == [0, 1, 2, 3]
    assert reasons(varve) == ["far too many"]
    assert varve.catalog.rows("SELECT replayed FROM outcomes") == [{"replayed": 3}]
    varve.run("verify")
    metadata = varve.storage / "default" / "events" / "metadata"
    version = (metadata / "version-hint.text").read_text().strip()
    published = json.loads((metadata / f"v{version}.metadata.json").read_text())
    assert published["snapshots"][-1]["summary"]["total-records"] == "4"


def test_a_dry_run_then_a_replay_then_nothing(fixed):
    files = reject_files(fixed)
    assert replay(fixed, "--dry-run") == (3, 1)
    assert (stored(fixed, "n"), reject_files(fixed)) == ([0], files)
    assert replay(fixed) == (3, 1)
    check_replayed_once(fixed)
    assert "now rows 3, still rejected 1" in fixed.run("logs").stdout
    before = part_folders(fixed), reject_files(fixed)
    assert replay(fixed) == (0, 1)
    assert (part_folders(fixed), reject_files(fixed)) == before


@pytest.mark.parametrize(
    "fault",
    [
        "replay.reserved=kill",
        "flush.part=kill",
        "store.put@_rejects=kill",
        "replay.written=kill",
        "catalog.commit@replay=kill",
        "catalog.commit.reply@replay=kill",
        "replay.committed=kill",
        "publish.files=kill",
        "store.put@_rejects=full",
        "catalog.commit.reply@replay=error",
    ],
)
def test_a_failure_at_each_step(fixed, fault):
    code = -signal.SIGKILL if fault.endswith("kill") else 1
    fixed.run(*REPLAY, env={"VARVE_TEST_FAULTS": fault}, code=code)
    assert (len(stored_rows(fixed)), len(reasons(fixed))) in [(1, 4), (4, 1)]
    replay(fixed)
    check_replayed_once(fixed)


@pytest.mark.one_machine
def test_the_vacuum_goes_by_the_first_rejection(fixed):
    def after(days):
        return {"VARVE_TEST_CLOCK_SHIFT": str(days * 86400)}

    fixed.run(*REPLAY, env=after(5))
    fixed.run("vacuum", "rejects", env=after(6))
    assert reasons(fixed) == ["far too many"]
    fixed.run("vacuum", "rejects", env=after(8))
    assert (reasons(fixed), reject_files(fixed)) == ([], set())
    fixed.run("verify")


@pytest.mark.parametrize("lost", [0, 1])
def test_a_lost_part_is_repaired_after_a_replay(fixed, lost):
    """Once the part that was archived first, and once one that the replay wrote."""
    [first] = part_folders(fixed)
    replay(fixed)
    remove_tree([first, part_folders(fixed)[-1]][lost])
    fixed.run("vacuum", "partitions")
    check_replayed_once(fixed)


def test_two_at_once(fixed):
    slower = start_stopped(fixed, "replay.written", *REPLAY)
    assert replay(fixed) == (3, 1)
    assert resume(slower)[0]["replayed"] == 0
    check_replayed_once(fixed)


def test_a_column_widens_under_a_replay(fixed):
    slower = start_stopped(fixed, "replay.written", *REPLAY)
    archive(fixed, [{"n": 0.5}])
    assert resume(slower)[0]["replayed"] == 3
    assert fixed.value("SELECT sum(n) FROM events") == 6.5


@pytest.mark.one_machine
def test_records_stay_whole_and_as_old_as_they_were(varve):
    configure(varve, STRICT, top="topics: {events: {partitions: 2}}")
    server = varve.serve()
    headers = [("a", b"\xff\x00"), ("a", None), ("b", b""), ("c", b'"\n')]
    shared = {"key": b"\xfe", "headers": headers, "timestamp": 1234, "partition": 1}
    values = [json.dumps({"t": TIME, "n": n}) for n in (0, 1, 4)] + [b"\xff\xfe", b""]
    unread = {"value": values[0], "headers": [("varve.input.error", "bad line")], "key": b""}
    produce(server, [shared | {"value": value} for value in values] + [unread])
    server.stop()
    archive(varve)
    old_files = reject_files(varve)

    configure(varve, LENIENT, top="topics: {events: {partitions: 2}}")
    [row] = varve.rows(*REPLAY, env={"VARVE_TEST_CLOCK_SHIFT": str(3 * 86400)})
    assert (row["replayed"], row["still_rejected"]) == (1, 4)
    direct, replayed = stored_rows(varve)
    assert replayed == direct | {"n": 1, "_offset": replayed["_offset"]}
    expected = [
        line | {"reason": line["reason"].replace("too many", "far too many")}
        for line in lines_of(old_files)
        if line.get("data") != values[1]
    ]
    [new_file] = reject_files(varve) - old_files
    assert lines_of([new_file]) == expected
    assert {new_file.parent} == {path.parent for path in old_files}
    assert "bad line" in reasons(varve)


@pytest.mark.one_machine
def test_times_that_needed_a_format(varve):
    configure(varve)
    archive(varve, [{"t": "01/02/2025 10:00", "v": 0.5, "car": {"w": 1}}, {"v": 1, "t": None}])
    configure(
        varve, timewindow="{name: t, type: timewindow, duration: 10m, format: '%d/%m/%Y %H:%M'}"
    )
    assert replay(varve) == (1, 1)
    assert varve.query('SELECT t, v, "car.w" FROM events') == [
        {"t": "2025-02-01T10:00:00.000000Z", "v": 0.5, "car.w": 1}
    ]


@pytest.mark.slow
@pytest.mark.one_machine
def test_more_than_memory_holds_with_a_widening_at_the_end(varve):
    configure(varve, STRICT)
    bulk = [{"n": 1 + 3 * (i % 2), "v": i, "pad": f"{i}" + "x" * 100_000} for i in range(240)]
    archive(varve, [{"n": 0, "v": 1}, *bulk, {"n": 1, "v": 0.5}])
    configure(varve, LENIENT, top="archive_memory: 16MiB")
    varve.run(*REPLAY, env={"VARVE_TEST_FAULTS": "replay.written=kill:2"}, code=-signal.SIGKILL)
    assert replay(varve) == (121, 120)
    assert stored(varve, "v") == [1, *range(0, 240, 2), 0.5]
    assert replay(varve) == (0, 120)


def test_incarnations_keep_their_own_parts(varve):
    configure(varve, STRICT)
    archive(varve, [{"n": 1}])
    varve.run("topic", "delete", "events", "--yes")
    send(varve, [{"n": 2}])
    archive(varve)
    configure(varve)
    assert replay(varve) == (2, 0)
    assert len(part_folders(varve)) == 2


@pytest.mark.parametrize("damage", ["flipped", "missing"])
def test_a_damaged_file_does_not_hold_up_the_others(fixed, damage):
    path = max(reject_files(fixed), key=lambda path: path.stat().st_size)
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes().replace(b"too many", b"too mamy"))
    assert path.name in fixed.run(*REPLAY, code=1).stderr
    assert stored(fixed, "n") == [0, 3]
