"""`query --live` gives what a query after the next flush will."""

import threading

import pytest
from archive_helpers import TIME, archive, configure, part_folders, resume, send, start_stopped
from harness import wait_until

COUNTS = "SELECT count(*) AS n, count(DISTINCT n) AS different, max(n) AS last FROM events"


def live(varve, sql):
    return varve.rows("query", "--live", sql)


def check_as_after_flush(varve, *queries):
    """Return the live results, which the same queries must give once all is archived."""
    parts = part_folders(varve)
    results = [live(varve, sql) for sql in queries]
    assert part_folders(varve) == parts
    archive(varve)
    # As text, since Python holds 1 equal to 1.0.
    assert repr([varve.query(sql) for sql in queries]) == repr(results)
    return results


def numbered(first, end):
    return [{"n": n} for n in range(first, end)]


def test_live_rows_follow_the_archived_ones(varve):
    rule = "reject: [{when: 'n < 0', reason: negative}]"
    configure(varve, rule, ["{name: kind, type: string}"], "topics: {events: {partitions: 3}}")
    archive(varve, [{"n": 1, "kind": "a"}, {"n": 2, "kind": "b"}])
    send(varve, [{"n": 3, "kind": "a", "car": {"speed": 5}}, "{", {"n": -1, "no": 1}, {"n": "x"}])
    assert varve.value("SELECT count(*) FROM events") == 2
    rows, fast, kind, *_ = check_as_after_flush(
        varve,
        "SELECT * FROM events ORDER BY n",
        'SELECT n FROM events WHERE "car.speed" > 1',
        f"SELECT n FROM events WHERE kind = 'a' AND t = '{TIME}' ORDER BY n",
        'SELECT n FROM events WHERE "car.speed" IS NULL OR n = 3 ORDER BY n',
        "SELECT a.n, b.n FROM events a JOIN events b ON b.n = a.n + 1 ORDER BY 1",
        "SELECT count(*) FROM events WHERE t > '2030-01-01'",
    )
    assert [row["n"] for row in rows] == [None, 1, 2, 3]
    assert "no" not in rows[0]
    assert (fast, kind) == ([{"n": 3}], [{"n": 1}, {"n": 3}])
    assert len(live(varve, "SELECT * FROM events")) == 4


def test_a_fraction_widens_archived_and_live_values(varve):
    configure(varve)
    archive(varve, [{"v": 7}, {"v": -3}])
    send(varve, [{"v": 1, "w": 1}, {"v": 0.5, "w": 1.5}])
    halves, above, _ = check_as_after_flush(
        varve,
        "SELECT v / 2 AS half, w FROM events ORDER BY _offset",
        "SELECT v FROM events WHERE v > 0.7 ORDER BY v",
        "SELECT v FROM events WHERE v IN (-3, 0.5) ORDER BY v",
    )
    assert [row["half"] for row in halves] == [3.5, -1.5, 0.5, 0.25]
    assert above == [{"v": 1}, {"v": 7}]


def test_a_column_that_cannot_widen_keeps_its_fractions_in_rest(varve):
    configure(varve, "columns: {declared: long}")
    archive(varve, [{"old": 2**53 + 1}])
    send(varve, [{"new": 2**53 + 1}, {"old": 0.5, "new": 0.5, "declared": 0.5}])
    [rows] = check_as_after_flush(varve, "SELECT old, new, _rest FROM events ORDER BY _offset")
    assert rows[2] == {"old": None, "new": None, "_rest": '{"old":0.5,"new":0.5,"declared":0.5}'}


def test_columns_change_after_rows_have_been_set_aside(varve):
    configure(varve)
    bulk = [{"n": n, "pad": f"{n}" + "x" * 100_000} for n in range(200)]
    send(varve, [{"big": 2**53 + 1}, *bulk, {"n": 0.5, "big": 0.5, "late": True}])
    [[row], [big], [paired]] = check_as_after_flush(
        varve,
        "SELECT count(*) AS c, sum(n / 2) AS s, count(late) AS l, count(_rest) AS r FROM events",
        "SELECT big FROM events WHERE big > 0",
        "SELECT count(*) AS c FROM events a JOIN events b ON a.n = b.n",
    )
    assert row == {"c": 202, "s": sum(range(200)) / 2 + 0.25, "l": 1, "r": 1}
    assert (big, paired) == ({"big": 2**53 + 1}, {"c": 201})


@pytest.mark.parametrize("point", ["live.positions", "live.snapshot"])
def test_a_flush_in_the_middle_of_a_query(varve, point):
    configure(varve, "aggregation.window-seconds: 3600")
    archive(varve, numbered(0, 10))
    varve.serve()
    send(varve, numbered(10, 20))
    query = start_stopped(varve, point, "query", "--live", COUNTS)
    archive(varve)
    assert varve.value("SELECT count(*) FROM events") == 20
    assert resume(query) == [{"n": 20, "different": 20, "last": 19}]


def test_records_that_are_flushed_and_deleted_in_the_middle_of_a_query(varve):
    configure(varve, "aggregation.window-seconds: 3600")
    varve.serve()
    send(varve, numbered(0, 20))
    query = start_stopped(varve, "live.snapshot", "query", "--live", COUNTS)
    archive(varve)
    varve.run("topic", "alter", "events", "--set", "retention.ms=1", "--yes")
    wait_until(lambda: not varve.run("consume", "events", "--from", "earliest").stdout, "retention")
    assert resume(query) == [{"n": 20, "different": 20, "last": 19}]


def test_no_row_twice_or_missed_while_flushes_go_on(varve):
    configure(varve, "aggregation.window-seconds: 3600\ncolumns: {n: long}")
    varve.serve()
    sent = [0]

    def send_and_flush():
        for end in range(100, 900, 100):
            send(varve, numbered(end - 100, end))
            sent[0] = end
            archive(varve)

    writer = threading.Thread(target=send_and_flush)
    writer.start()
    while writer.is_alive():
        at_least = sent[0]
        [row] = live(varve, COUNTS)
        assert row["n"] == row["different"] >= at_least
        assert row["last"] == (row["n"] - 1 if row["n"] else None)
    assert sent == [800]


def test_a_topic_that_is_gone_or_made_again(varve):
    varve.run("import", varve.write("a.jsonl", f'{{"t":"{TIME}","n":0}}\n'), "--table", "events")
    varve.run("topic", "delete", "events", "--yes")
    assert live(varve, COUNTS)[0]["n"] == 1
    send(varve, numbered(1, 3))
    assert live(varve, COUNTS) == [{"n": 3, "different": 3, "last": 2}]


def test_a_temporary_directory_that_is_missing(varve):
    configure(varve)
    send(varve, numbered(0, 1))
    env = {"TMPDIR": str(varve.directory / "absent")}
    assert "TMPDIR" in varve.run("query", "--live", COUNTS, env=env, code=1).stderr
