"""After each step of a table's life, other engines read the rows that `varve query` does."""

import json
from datetime import UTC, datetime

import pytest
from archive_helpers import archive, configure, part_folders, produce
from iceberg_readers import PyIceberg, Spark, comparable, varve_condition

INDEX = [
    "{name: kind, type: string}",
    "{name: tile, type: heretile, zoom: 10}",
    "{name: ok, type: bool}",
]
SETTINGS = "keep_raw: true\ncolumns: {seen: timestamp, never: string}\n"
TIMES = [
    "1901-02-03T04:05:06.000007Z",
    "1969-12-31T00:00:00Z",
    "1969-12-31T23:59:59.999999Z",
    "1970-01-01T00:00:00Z",
    "2025-01-15T23:59:59.999999Z",
    "2025-01-16T00:00:00Z",
    "2200-01-01T12:00:00Z",
]
# Longer than any bound is kept, and hard to round up once cut.
LONG_TEXTS = [
    "x" * 80 + "a",
    "x" * 80 + "b",
    "y" + "é" * 50,
    "z" + "\ud7ff" * 30,
    "\U0010ffff" * 30,
]
AWKWARD_NAMES = ["with space", "a-b", "1st", "é日本", "select", "back`tick", 'quo"te', "dot.ted"]
# Spark has metadata columns of these names.
RESERVED_NAMES = ["_partition", "_file", "_pos", "_deleted", "_spec_id", "_row_id"]

CONDITIONS = [
    ("t", "<", datetime(1970, 1, 1, tzinfo=UTC)),
    ("t", "=", datetime.fromisoformat(TIMES[1])),
    ("t", ">=", datetime.fromisoformat(TIMES[2])),
    ("t", "<=", datetime.fromisoformat(TIMES[4])),
    ("t", ">", datetime.fromisoformat(TIMES[4])),
    ("seen", "<", datetime(1960, 1, 1, tzinfo=UTC)),
    ("id", "=", 0),
    ("id", ">=", 1400),
    ("big", "<=", -(2**63)),
    ("big", ">=", 2**63 - 1),
    ("count", ">", 5),
    ("speed", "<", -300.0),
    ("ok", "=", True),
    ("kind", "=", ""),
    ("kind", "IS", None),
    ("never", "IS", None),
    ("diag.deep.level", ">=", 700),
    ("diag.temp", "IS", None),
    ("diag.temp", "IS NOT", None),
    *(("note", "=", text) for text in LONG_TEXTS[1:]),
    ("with space", "=", 1420),
]
# On columns that older parts lack.
LATER_CONDITIONS = [
    ("event_day", "IS", None),
    ("diag.volts", "IS", None),
    ("diag.volts", "=", 1.5),
    ("group.with space.flag", "IS", None),
    ("group.with space.flag", "=", False),
]


def record(n):
    """Each seventh shares a day. There are enough for each of Parquet's encodings to be chosen."""
    return {
        "id": n,
        "t": TIMES[n % len(TIMES)],
        "kind": ["a", "", None, "é/%"][n % 4],
        "lat": n % 180 - 90,
        "lon": n % 360 - 180,
        "ok": [True, False, None][n % 3],
        "seen": f"{1950 + n % 100}-06-01T00:00:00.5Z",
        "big": [-(2**63), 2**63 - 1, None, 0, 7][n % 5],
        "count": n % 8,
        "speed": (n - 1000) / 3,
        "note": LONG_TEXTS[n % 5] if n % 2 else f"note {n}",
        "mixed": n if n % 9 < 8 else "many",
        "tags": [n, "a", None],
        "diag": [{"temp": n / 7, "deep": {"level": n}}, {"deep": {"level": n}}, None][n % 3],
        "lone": {"member": n},
    } | dict.fromkeys(AWKWARD_NAMES + RESERVED_NAMES, n)


def create(varve):
    configure(varve, SETTINGS, INDEX)
    archive(varve)


def append(varve):
    archive(varve, [record(n) for n in range(1400)])
    assert len(part_folders(varve)) == 6


def append_through_serve(varve):
    server = varve.serve()
    keys = [b"key", b"\xff\x00", b"", None]
    messages = [
        {"value": json.dumps(record(n)), "key": keys[n % 4], "headers": [("h", b"v")]}
        for n in range(1400, 1421)
    ]
    produce(server, messages)
    server.stop()
    assert varve.value("SELECT count(*) FROM events") == 1421


def add_columns(varve):
    # The first has the name of the partition field.
    more = {"event_day": "new", "diag": {"volts": 1.5}, "group": {"with space": {"flag": False}}}
    archive(varve, [record(n) | more for n in range(1421, 1430)])


def widen(varve):
    archive(varve, [record(1430) | {"count": 5.5}])
    assert varve.value("SELECT DISTINCT typeof(count) FROM events") == "real"


def merge(varve):
    archive(varve, [record(1431)])  # the servers may have merged all the others
    before = part_folders(varve)
    varve.run("merge")
    assert len(part_folders(varve)) < len(before)


def delete_rows(varve):
    varve.run("table", "delete", "events", "--where", "id % 10 = 3 OR t < '1950-01-01'", "--yes")
    assert varve.value("SELECT count(*) FROM events WHERE id % 10 = 3") == 0


def alter_columns(varve):
    varve.run("table", "alter", "events", "--retype", "mixed=string", "--yes")
    varve.run("table", "alter", "events", "--drop", "lone.member", "--yes")
    assert varve.value("SELECT mixed FROM events WHERE id = 8") == "many"


def expire(varve):
    since_1990 = datetime.now(UTC) - datetime(1990, 1, 1, tzinfo=UTC)
    configure(varve, f"{SETTINGS}ttl: {since_1990.days}d", INDEX)
    varve.run("apply", "--yes")
    varve.run("merge")
    assert varve.value("SELECT min(t) FROM events") == TIMES[4]


def vacuum(varve):
    configure(varve, SETTINGS + "snapshots: {max_count: 1}", INDEX, "partition_vacuum_grace: 0s")
    varve.run("vacuum", "partitions")
    on_disk = {file.parent for file in varve.data.rglob("data.parquet")}
    assert on_disk == set(part_folders(varve))


STEPS = [
    create,
    append,
    append_through_serve,
    add_columns,
    widen,
    merge,
    delete_rows,
    alter_columns,
    expire,
    vacuum,
]


def table_folder(varve):
    return varve.data / "archive" / "default" / "events"


def expected_rows(varve):
    rows = varve.query("SELECT * FROM events")
    return comparable(
        {name + "_" * (name in RESERVED_NAMES): v for name, v in row.items()} for row in rows
    )


def check_conditions(varve, reader, table, conditions, step):
    # As results rather than in a WHERE, so that nothing is pruned on this side.
    results = ", ".join(f"{varve_condition(*c)} AS c{i}" for i, c in enumerate(conditions))
    rows = varve.query(f"SELECT id, {results} FROM events ORDER BY id")
    for i, condition in enumerate(conditions):
        found = sorted(reader.ids_where(table, *condition))
        assert found == [row["id"] for row in rows if row[f"c{i}"]], (step, condition)
        assert found or step != "add_columns", f"{condition} tests nothing"


def follow_life(varve, reader):
    for step in STEPS:
        step(varve)
        name = step.__name__
        expected = expected_rows(varve)
        # Before any server runs, so it is the step itself that has published.
        assert comparable(reader.rows(reader.by_path(table_folder(varve)))) == expected, name
        server = varve.serve()
        table = reader.through_rest(server, "default.events")
        assert comparable(reader.rows(table)) == expected, name
        if expected:
            later = [each for each in LATER_CONDITIONS if each[0] in expected[0]]
            check_conditions(varve, reader, table, CONDITIONS + later, name)
        server.stop()


@pytest.mark.heavy
def test_pyiceberg_reads_a_table_through_its_life(varve):
    follow_life(varve, PyIceberg())


def test_bounds_and_partitions_spare_a_reader_files(varve):
    configure(varve)
    for day, n, text in [("1969-12-31", 1, "a"), ("1970-01-01", 2, "b"), ("1970-01-01", 3, None)]:
        archive(varve, [{"t": f"{day}T12:00:00Z", "n": n, "s": {"text": text}, "x": n + 0.5}])
    reader = PyIceberg()
    table = reader.by_path(table_folder(varve))
    for condition in [
        ("t", "<", datetime(1970, 1, 1, tzinfo=UTC)),
        ("n", "=", 2),
        ("x", ">", 3.0),
    ]:
        assert len(list(reader.scan(table, *condition).plan_files())) == 1, condition


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    reader = Spark(tmp_path_factory.mktemp("spark"))
    yield reader
    reader.session.stop()


@pytest.mark.slow
@pytest.mark.peers
@pytest.mark.timeout(1200)
def test_spark_reads_a_table_through_its_life(varve, spark):
    follow_life(varve, spark)

    def sql(text):
        return [tuple(row) for row in spark.session.sql(text).collect()]

    before = varve.value("SELECT count(*) FROM events")
    previous = PyIceberg().by_path(table_folder(varve)).current_snapshot().snapshot_id
    configure(varve, SETTINGS, INDEX)
    archive(varve, [record(2000)])
    catalog = spark.attach(varve.serve())
    events = f"{catalog}.default.events"
    assert sql(f"SHOW TABLES IN {catalog}.default") == [("default", "events", False)]
    assert (previous,) in sql(f"SELECT snapshot_id FROM {events}.snapshots")
    assert sql(f"SELECT count(*) FROM {events} VERSION AS OF {previous}") == [(before,)]
    # Spark answers these from the manifests alone.
    totals = f"SELECT count(*), count(big), min(big), max(id), max(speed) FROM {events}"
    assert sql(totals) == [tuple(varve.query(totals.replace(events, "events"))[0].values())]
    with pytest.raises(Exception, match="does not support endpoint"):
        sql(f"DROP TABLE {events}")
