"""table alter, table delete and table drop."""

import json
import signal
import subprocess

import pytest
from archive_helpers import (
    TIME,
    archive,
    configure,
    has_stopped,
    part_folders,
    produce,
    send,
    stored,
    stored_rows,
)
from harness import faults, json_lines, wait_until
from storage_paths import files_below

pytestmark = pytest.mark.both_drivers

NEXT_DAY = "2025-01-16T00:00:00Z"


def change(varve, command, *arguments, **options):
    return varve.rows("table", command, "events", *arguments, "--yes", **options)


def rests(varve):
    return [rest and json.loads(rest) for rest in stored(varve, "_rest")]


def paused(varve, point, *arguments):
    process = varve.start(*arguments, env=faults(f"{point}=stop"))
    wait_until(lambda: has_stopped(process), point)
    return process


def import_events(varve, records):
    file = varve.write("in.jsonl", json_lines({"t": TIME} | r for r in records) + "broken\n")
    varve.run("import", file, "--table", "events", "--time", "t")


def table_files(varve):
    storage = varve.storage
    folders = (storage / "default" / "events", storage / "_rejects" / "default" / "events")
    return [path for folder in folders for path in files_below(folder)]


def test_a_retype_exchanges_values_with_rest_and_back(varve):
    configure(varve)
    archive(varve, [{"v": 7}, {"v": "007", "_key": 1}, {"v": True}, {"v": [1]}, {}])
    archive(varve, [{"other": 1}])
    before = stored_rows(varve)
    untouched = part_folders(varve)[1]

    [plan] = varve.rows("table", "alter", "events", "--retype", "v=string", "--dry-run")
    assert (plan["converted"], plan["from_rest"], plan["to_rest"], plan["parts"]) == (1, 2, 0, 1)
    varve.run("table", "alter", "events", "--retype", "v=string", code=2)
    assert stored_rows(varve) == before

    assert change(varve, "alter", "--retype", "v=string") == [plan]
    assert stored(varve, "v") == ["7", "007", "true", None, None, None]
    assert rests(varve) == [None, {"_key": 1}, None, {"v": [1]}, None, None]
    assert {"field": "v", "count": 1} in varve.rows("table", "describe", "events")[0]["rescued"]
    assert untouched in part_folders(varve)

    change(varve, "alter", "--retype", "v=long")
    assert stored(varve, "v") == [7, None, None, None, None, None]
    assert rests(varve)[:4] == [None, {"v": "007", "_key": 1}, {"v": "true"}, {"v": [1]}]


@pytest.mark.one_machine
def test_a_nested_column_is_retyped_in_its_place(varve):
    configure(varve)
    archive(varve, [{"d": {"a": 1, "b": 1}}, {"d": {"a": "x", "b": "y"}}, {"d": {"a": "z"}}])
    change(varve, "alter", "--retype", "d.a=json")
    assert varve.query('SELECT "d.a" AS a FROM events') == [{"a": a} for a in ("1", '"x"', '"z"')]
    assert rests(varve) == [None, {"d": {"b": "y"}}, None]
    change(varve, "alter", "--retype", "d.a=bool")
    assert rests(varve) == [{"d": {"a": 1}}, {"d": {"a": "x", "b": "y"}}, {"d": {"a": "z"}}]


@pytest.mark.one_machine
def test_no_number_is_rounded_and_no_time_cut_short(varve):
    configure(varve)
    fine = "2025-01-15T10:00:00.123456789Z"
    archive(varve, [{"v": 2**53 + 1, "at": fine}, {"v": 2**62}])
    change(varve, "alter", "--retype", "v=double")
    change(varve, "alter", "--retype", "at=timestamp")
    assert rests(varve) == [{"v": 2**53 + 1, "at": fine}, None]
    change(varve, "alter", "--retype", "v=long")
    assert stored(varve, "v") == [2**53 + 1, 2**62]


@pytest.mark.one_machine
def test_a_dropped_column_leaves_the_files_and_rest(varve):
    configure(varve)
    archive(varve, [{"n": 1, "d": {"a": 1}}, {"n": 2, "d": {"a": "x"}}])
    assert change(varve, "alter", "--drop", "d.a")[0]["dropped"] == 2
    assert [("d" in row, row["_rest"], row["n"]) for row in stored_rows(varve)] == [
        (False, None, 1),
        (False, None, 2),
    ]
    archive(varve, [{"d": "anew"}])
    assert [row["d"] for row in varve.query("SELECT d FROM events")] == [None, None, "anew"]


@pytest.mark.one_machine
def test_what_cannot_be_altered_is_refused(varve):
    configure(varve, "columns: {v: long}")
    archive(varve, [{"v": 1, "speed": 1, "d": {"a": 1}}])
    for arguments, code, cause in [
        (["--drop", "t"], 2, "index"),
        (["--retype", "_offset=string"], 2, "Varve's own"),
        (["--retype", "d=json"], 2, "struct"),
        (["--retype", "speed=float"], 2, "float"),
        (["--retype", "v=string"], 2, "declared"),
        (["--drop", "sped"], 1, '"speed"'),
        ([], 2, "--retype"),
    ]:
        assert cause in varve.run("table", "alter", "events", *arguments, "--yes", code=code).stderr
    configure(varve, "columns: {v: string}")
    assert "--retype v=string" in varve.run("archive", "--once", code=2).stderr
    change(varve, "alter", "--retype", "v=string")
    archive(varve, [{"v": "x"}])
    assert stored(varve, "v") == ["1", "x"]


def test_an_imported_tables_new_type_is_declared(varve):
    import_events(varve, [{"v": 1.0}])
    change(varve, "alter", "--retype", "v=long")
    archive(varve, [{"v": 1.5}])
    assert rests(varve) == [None, {"v": 1.5}]


def test_a_running_archiver_notices_and_the_alter_catches_up(varve):
    configure(varve, "aggregation.window-seconds: 1")
    archive(varve, [{"v": 1}])
    server = varve.serve()

    def add(value):
        count = len(stored_rows(varve))
        produce(server, [{"value": json.dumps({"t": TIME, "v": value})}])
        wait_until(lambda: len(stored_rows(varve)) > count, "a flush")

    arguments = ("table", "alter", "events", "--retype", "v=string", "--yes")
    alter = paused(varve, "alter.written", *arguments)
    add("meanwhile")
    alter.send_signal(signal.SIGCONT)
    assert alter.wait(60) == 0
    add("after")
    server.stop()
    assert stored(varve, "v") == ["1", "meanwhile", "after"]


def test_delete_rewrites_only_the_parts_with_such_rows(varve):
    configure(varve, index=["{name: kind, type: string}"])
    archive(varve, [{"n": n, "kind": "ab"[n % 2], "rowid": 0, "_rowid_": 0} for n in range(20)])
    archive(varve, [{"n": 20, "kind": "a"}, {"n": 21, "kind": "b", "t": NEXT_DAY}])
    untouched = part_folders(varve)[-1]
    where = ("--where", "kind = 'a' AND n > (SELECT min(n) FROM events) OR n = 7")
    [plan] = varve.rows("table", "delete", "events", *where, "--dry-run")
    assert plan == {"table": "events", "rows": 11, "parts_rewritten": 1, "parts_emptied": 1}
    varve.run("table", "delete", "events", *where, code=2)
    assert len(stored_rows(varve)) == 22

    assert change(varve, "delete", *where) == [plan]
    archive(varve)
    assert stored(varve, "n") == [0, 1, 3, 5, 9, 11, 13, 15, 17, 19, 21]
    assert [key["rows"] for key in varve.rows("table", "index", "events")] == [1, 9, 1]
    assert varve.rows("table", "describe", "events")[0]["outcomes"][0]["deleted"] == 11
    assert untouched in part_folders(varve)


@pytest.mark.one_machine
def test_a_bad_condition_deletes_nothing(varve):
    configure(varve)
    archive(varve, [{"n": 1}])
    for where in ["", '"nn" = "nn"', "1) UNION SELECT (0", "1; DROP TABLE events", "t > 'today'"]:
        assert varve.run(
            "table", "delete", "events", "--where", where, "--yes", code=None
        ).returncode
    assert stored(varve, "n") == [1]


@pytest.mark.parametrize(
    ("command", "arguments", "after"),
    [("alter", ["--retype", "n=string"], list("0123")), ("delete", ["--where", "n % 2"], [0, 2])],
)
def test_a_killed_change_is_whole_or_undone(varve, command, arguments, after):
    configure(varve)
    archive(varve, [{"n": 0}, {"n": 1}, {"n": 2, "t": NEXT_DAY}, {"n": 3, "t": NEXT_DAY}])
    steps = [f"{command}.{step}" for step in ("reserved", "part", "written")]
    for step in [*steps, "catalog.commit", f"{command}.committed"]:
        assert stored(varve, "n") == [0, 1, 2, 3]
        change(varve, command, *arguments, env=faults(f"{step}=kill"), code=-signal.SIGKILL)
    assert stored(varve, "n") == after


def test_drop_removes_a_table_and_its_topic_and_frees_the_name(varve):
    import_events(varve, [{"n": 1}])
    varve.run("import", "in.jsonl", "--table", "events_2", "--time", "t")
    before = table_files(varve)
    [plan] = varve.rows("table", "drop", "events", "--dry-run")
    varve.run("table", "drop", "events", code=2)
    assert table_files(varve) == before

    assert change(varve, "drop") == [plan]
    assert table_files(varve) == []
    topics = {topic["topic"] for topic in varve.rows("topic", "list")}
    assert topics & {"events", "events_2"} == {"events_2"}
    assert len(stored_rows(varve, "events_2")) == 1
    import_events(varve, [{"n": 1}])
    assert stored(varve, "n") == [1]


def test_drop_keeps_a_topic_that_is_not_the_tables_alone(varve):
    import_events(varve, [{"n": 1}])
    varve.configure("tables: {second: {topic: events}}")
    varve.run("archive", "--once")
    assert change(varve, "drop")[0]["deleted_topic"] is None
    varve.configure("")
    assert varve.rows("table", "drop", "second", "--yes")[0]["deleted_topic"] is None
    assert "events" in [topic["topic"] for topic in varve.rows("topic", "list")]


def test_a_killed_drop_is_finished_by_the_next(varve):
    import_events(varve, [{"n": 1}])
    for step in ["drop.committed", "store.delete@data.parquet", "drop.files", "drop.topic"]:
        change(varve, "drop", env=faults(f"{step}=kill"), code=-signal.SIGKILL)
        assert varve.rows("table", "list") == []
    again = varve.run("import", "in.jsonl", "--table", "events", "--time", "t", code=1)
    assert "varve table drop events" in again.stderr
    change(varve, "drop")
    assert table_files(varve) == []
    import_events(varve, [{"n": 2}])
    assert stored(varve, "n") == [2]


def test_a_flush_in_flight_leaves_nothing_in_a_dropped_table(varve):
    import_events(varve, [{"n": 1}])
    send(varve, [{"n": 2}, "broken"])
    varve.start("consume", "events", "--follow", stdout=subprocess.PIPE).stdout.readline()
    worker = paused(varve, "flush.reserved", "archive", "--once")
    change(varve, "drop")
    worker.send_signal(signal.SIGCONT)
    worker.wait(60)
    assert table_files(varve) == []
