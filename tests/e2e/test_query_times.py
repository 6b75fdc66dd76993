"""A comparison with a time is one of instants, or it is refused."""

import pytest
from harness import Varve, json_lines

TEN = "'2025-01-15 10:00'"
TEXT_AT_TEN = f"WITH w(ts) AS (VALUES ({TEN}))"


@pytest.fixture(scope="module")
def hours(tmp_path_factory):
    """A row for each hour from 08:00 to 12:00."""
    varve = Varve(tmp_path_factory.mktemp("hours"))
    rows = [{"ts": f"2025-01-15T{h:02}:00:00Z", "h": h, "code": f"{h:02}"} for h in range(8, 13)]
    varve.run("import", varve.write("f", json_lines(rows)), "--table", "t", "--index", "code")
    yield varve
    varve.close()


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        (f"coalesce(ts, '') > {TEN}", 2),
        (f"coalesce(ts, '') > datetime({TEN})", 2),
        ("coalesce(nullif(ts, ts), 'never') = 'never'", 5),
        (f"(ts, 1) = (SELECT {TEN}, 1)", 1),
        (f"({TEN}, 10) = (SELECT ts, h FROM t WHERE h = 10)", 5),
        (f"{TEN} IN (SELECT * FROM (SELECT ts FROM t))", 5),
        (f"ts IN (SELECT * FROM (SELECT instant({TEN})))", 1),
        ("ts > 1736938800 - 1800 - 1800", 2),
        (f"julianday(ts) > julianday({TEN}) - 0.05", 4),
        (f"ts > (julianday({TEN}) - 2440587.5) * 86400 + 1", 2),
    ],
)
def test_conditions_select_the_right_rows(hours, condition, count):
    assert hours.value(f"SELECT count(*) FROM t WHERE {condition}") == count


@pytest.mark.parametrize(
    ("sql", "count"),
    [
        (f"SELECT ts FROM t EXCEPT SELECT {TEN}", 4),
        (f"SELECT {TEN} INTERSECT SELECT ts FROM t", 1),
        (f"{TEXT_AT_TEN} SELECT ts FROM (SELECT ts FROM w INTERSECT SELECT ts FROM t)", 1),
        ("SELECT timewindow(ts, '1d') FROM t EXCEPT SELECT date(ts) FROM t", 0),
        (f"WITH t AS (SELECT * FROM main.t WHERE h > 8) SELECT 1 FROM t WHERE ts <= {TEN}", 2),
    ],
)
def test_queries_give_the_right_rows(hours, sql, count):
    assert len(hours.query(sql)) == count


def test_times_join_by_name(hours):
    assert hours.value("SELECT count(*) FROM t JOIN (SELECT ts FROM t) USING (ts)") == 5
    assert hours.value("SELECT count(*) FROM t NATURAL JOIN (SELECT ts, h FROM t)") == 5
    spaced = "(SELECT datetime(ts) AS ts FROM t)"
    assert hours.value(f"SELECT count(*) FROM {spaced} JOIN {spaced} USING (ts)") == 5


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("ts > date('now') - 7", "date('now') is a time, not a number"),
        ("ts > (datetime('now')) - 3600", "is a time, not a number"),
        ("ts > datetime(ts) + 3600", "is a time, not a number"),
        ("ts > current_timestamp - 1", "is a time, not a number"),
        ("ts > julianday('now', '-1 day')", "a number of days"),
        ("ts > julianday('now') - 1", "a number of days"),
        ("ts > (SELECT julianday(max(ts)) - 1 FROM t)", "a number of days"),
        ("(SELECT max(date(ts)) - min(date(ts)) FROM t) = 0", "is a time, not a number"),
        ("(SELECT d - d FROM (SELECT date(ts) AS d)) = 0", "d is a time, not a number"),
        ("ts > (2025-01-15)", "is not a time"),
        ("ts > 15/01/2025", "is not a time"),
        (f"ts NOT IN (SELECT * FROM (VALUES ({TEN})))", "compared as text"),
    ],
)
def test_a_condition_that_would_match_every_row_deletes_none(hours, condition, words):
    refusal = hours.run("table", "delete", "t", "--where", condition, "--yes", code=2)
    assert words in refusal.stderr
    assert hours.value("SELECT count(*) FROM t") == 5


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        (f"{TEXT_AT_TEN} SELECT 1 FROM t JOIN w USING (ts)", "compared as text"),
        (f"{TEXT_AT_TEN} SELECT 1 FROM w NATURAL JOIN t", "compared as text"),
        (f"{TEXT_AT_TEN} SELECT 1 FROM t WHERE ts IN w", "compared as text"),
        (
            f"WITH a AS (SELECT * FROM b WHERE ts > {TEN}), b AS (SELECT ts FROM t) "
            "SELECT * FROM a",
            '"b" has times, and is used before',
        ),
        (f"SELECT ts AS x FROM t JOIN (SELECT 1) ON x > {TEN}", '"x" has times'),
    ],
)
def test_what_would_be_compared_as_text_is_refused(hours, sql, words):
    assert words in hours.run("query", sql, code=2).stderr
