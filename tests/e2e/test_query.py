"""`varve query` and `varve table index`, against DuckDB's reading of the source."""

import json
import platform
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from harness import ROOT, Varve, json_lines
from sanitizers import IS_SANITIZED

INDEX = ("--time", "eventTime", "--tile", "lat,lon,10", "--index", "eventType")


def import_telemetry(varve, rows):
    path = varve.directory / "telemetry.jsonl"
    with path.open("w") as out:
        generator = [sys.executable, ROOT / "bench" / "gen_telemetry.py", "--rows", str(rows)]
        subprocess.run(generator, stdout=out, check=True)
    varve.run("import", path, "--table", "telemetry", *INDEX)
    return path


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The telemetry sample and a small second table, in Varve and in DuckDB."""
    varve = Varve(tmp_path_factory.mktemp("query"))
    path = import_telemetry(varve, 30_000)
    fleet = [
        {"at": 1736935200 + i, "vehicleId": f"veh-{i:05}", "depot": i % 7} for i in range(4000)
    ]
    varve.run(
        "import", varve.write("fleet.jsonl", json_lines(fleet)), "--table", "fleet", "--time", "at"
    )
    oracle = duckdb.connect()
    oracle.execute("SET TimeZone = 'UTC'")
    oracle.execute("CREATE MACRO timewindow(t, d) AS time_bucket(CAST(d AS INTERVAL), t)")
    oracle.execute(
        f"""CREATE TABLE telemetry AS SELECT *, diag.temp AS "diag.temp" FROM '{path}'"""
    )
    oracle.execute("ALTER TABLE telemetry ALTER eventTime TYPE TIMESTAMP")
    oracle.execute(f"CREATE TABLE fleet AS FROM '{varve.directory}/fleet.jsonl'")
    yield varve, oracle
    varve.close()


def assert_same(sample, sql):
    varve, oracle = sample
    assert [tuple(row.values()) for row in varve.query(sql)] == oracle.execute(sql).fetchall(), sql


@pytest.mark.skipif(platform.machine() != "x86_64", reason="elsewhere every library is linked")
def test_a_query_loads_no_library_that_it_does_not_use(sample):
    """One that is here has a function in use that src/base/on_demand.c does not list."""
    done = sample[0].run("query", "SELECT * FROM fleet LIMIT 1", env={"LD_DEBUG": "files"})
    loaded = set(re.findall(r"file=lib(\w+)", done.stderr))
    assert "sqlite3" in loaded
    if not IS_SANITIZED:  # GCC then links every library that it is given
        assert not loaded & {"curl", "pq", "rdkafka", "snappy", "ssl", "crypto"}


def test_a_library_that_cannot_be_loaded_stops_a_command_before_it_writes(varve, tmp_path):
    libraries = tmp_path / "libraries"
    libraries.mkdir()
    (libraries / "libsnappy.so.1").touch()
    env = {"LD_LIBRARY_PATH": str(libraries)}
    done = varve.run("produce", "fleet", stdin="{}\n", env=env, code=127)
    assert "libsnappy.so.1: file too short" in done.stderr
    assert not varve.data.exists()


def stats_of(varve, sql):
    return json.loads(varve.run("query", sql, "--stats").stderr)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT eventType, count(*), sum(heading), max(speed), min(ignition) FROM telemetry "
        "GROUP BY 1 ORDER BY 1",
        'SELECT seq, "diag.temp", ignition FROM telemetry WHERE "diag.temp" > 30 ORDER BY seq '
        "LIMIT 50",
        "SELECT depot, count(*), sum(seq) FROM telemetry LEFT JOIN fleet USING (vehicleId) "
        "GROUP BY 1 ORDER BY 1 NULLS FIRST",
        "SELECT count(*) FROM fleet f WHERE NOT EXISTS (SELECT 1 FROM telemetry t WHERE "
        "t.vehicleId = f.vehicleId AND speed > 50)",
        "SELECT count(*) FROM (SELECT timewindow(eventTime, '10m') AS w FROM telemetry GROUP "
        "BY w HAVING max(eventTime) > '2025-01-15 11:00:00')",
    ],
)
def test_results_equal_duckdbs(sample, sql):
    assert_same(sample, sql)


def random_term(dice):
    def time():
        return f"'2025-01-15 {dice.randrange(9, 12):02}:{dice.randrange(0, 60, 5):02}:00'"

    operator = dice.choice(["=", "<", "<=", ">", ">=", "<>"])
    return dice.choice(
        [
            f"eventTime {operator} {time()}",
            f"timewindow(eventTime, '{dice.choice([5, 10, 60])}m') {operator} {time()}",
            f"timewindow(eventTime, '10m') IN ({time()}, {time()})",
            f"{time()} {operator} timewindow(eventTime, '10m')",
            f"eventType {operator} '{dice.choice(['position', 'heartbeat', 'i'])}'",
            f"seq {operator} {dice.randrange(30_000)}",
            f"lat BETWEEN {dice.randrange(30, 45)} AND {dice.uniform(45, 55):.3f}",
            f"vehicleId {operator} 'veh-{dice.randrange(5000):05}'",
            '"diag.temp" IS NULL',
        ]
    )


def test_pruned_results_equal_duckdbs(sample):
    dice = random.Random(1)
    selects = []
    for number in range(120):
        joiner = dice.choice([" AND ", " AND ", " OR ", " AND NOT "])
        where = joiner.join(random_term(dice) for _ in range(dice.randint(1, 3)))
        selects.append(f"SELECT {number} AS n, count(*), sum(seq) FROM telemetry WHERE {where}")
    assert_same(sample, " UNION ALL ".join(selects) + " ORDER BY n")


def test_a_box_finds_every_position_in_it(sample):
    varve, oracle = sample
    inside = (
        "SELECT count(*) FROM telemetry WHERE lat BETWEEN 51.4 AND 51.6 "
        "AND lon BETWEEN -0.2 AND 0.1"
    )
    boxed = inside + " AND in_box(tileId, 51.4, -0.2, 51.6, 0.1)"
    assert varve.value(boxed) == oracle.execute(inside).fetchone()[0] > 0
    assert varve.value("SELECT min(tileId = heretile(lat, lon, 10)) FROM telemetry") is True


def test_the_index_counts_each_key(sample):
    varve, _ = sample
    keys = varve.rows(
        "table", "index", "telemetry", "--where", "eventTime >= '2025-01-15 11:00' AND rows > 2"
    )
    assert keys
    assert keys == varve.query("""
        SELECT timewindow(eventTime, '10m') AS eventTime, tileId, eventType, count(*) AS rows
        FROM telemetry t WHERE t.eventTime >= '2025-01-15 11:00'
        GROUP BY 1, 2, 3 HAVING rows > 2 ORDER BY 1, 2, 3""")
    assert (
        "varve query"
        in varve.run("table", "index", "telemetry", "--where", "speed > 1", code=2).stderr
    )


def test_time_prunes_parts_in_the_catalog(varve):
    days = [{"t": f"2025-01-{day}T12:00:00Z", "n": day} for day in range(10, 20)]
    varve.run("import", varve.write("days.jsonl", json_lines(days)), "--table", "days")
    stats = stats_of(varve, "SELECT n FROM days WHERE t BETWEEN '2025-01-12' AND '2025-01-14'")
    assert (stats["parts_read"], stats["parts_total"]) == (2, 10)
    assert stats["bytes_total"] == sum(
        part["bytes"] for part in varve.rows("table", "parts", "days")
    )


def test_statistics_prune_pages_and_keep_their_edges(varve):
    count = 100_000
    noise = random.Random(2)
    rows = [
        {
            "t": 1736935200_000 + n,
            "n": n,
            "name": f"{n:06}",
            "late": n / 2 if n >= 90_000 else None,
            "noise": noise.random(),
        }
        for n in range(count)
    ]
    varve.run("import", varve.write("run.jsonl", json_lines(rows)), "--table", "run", "--time", "t")
    for where, expected in [
        ("n BETWEEN 50000 AND 50009", 10),
        ("name >= '099990'", 10),
        ("late IS NOT NULL AND late < 45000.5", 1),
        ("t < '2025-01-15 10:00:00.010'", 10),
    ]:
        sql = f"SELECT count(noise) FROM run WHERE {where}"
        assert varve.value(sql) == expected
        assert (
            stats_of(varve, sql)["bytes_read"]
            < stats_of(varve, sql + " OR +n < 0")["bytes_read"] / 3
        )
    # Pages end at round numbers of rows, decimal or binary.
    edges = {
        n + side for step in (1000, 1024) for n in range(step, count, step) for side in (-1, 0)
    }
    selects = [f"SELECT count(*) AS c FROM run WHERE n >= {n} AND name <= '{n:06}'" for n in edges]
    assert varve.query(" UNION ALL ".join(selects)) == [{"c": 1}] * len(edges)


@pytest.mark.slow
def test_one_window_and_tile_reads_under_two_percent(varve):
    import_telemetry(varve, 2_000_000)
    busiest = max(varve.rows("table", "index", "telemetry"), key=lambda key: key["rows"])
    where = (
        f"timewindow(eventTime, '10m') = '{busiest['eventTime']}' AND tileId = {busiest['tileId']}"
    )
    stats = stats_of(varve, f"SELECT * FROM telemetry WHERE {where}")
    assert 0 < stats["bytes_read"] < 0.02 * stats["bytes_total"]


def test_values_come_out_typed(varve):
    record = {
        "t": "2025-01-15T11:00:00.5+01:00",
        "on": True,
        "s": "2025-01-15 10:00",
        "a": [1],
        'q"': "é\0",
    }
    varve.run(
        "import", varve.write("one.jsonl", json_lines([record])), "--table", "one", "--time", "t"
    )
    [row] = varve.query("SELECT * FROM one a JOIN one b USING (t) WHERE a.s = '2025-01-15 10:00'")
    assert row["on"] is True
    assert {name: row[name] for name in record} == record | {
        "t": "2025-01-15T10:00:00.500000Z",
        "a": "[1]",
    }


def test_keys_and_values_are_text_where_they_can_be(varve):
    varve.configure("tables: {lines: {format: raw}}")
    varve.run("produce", "lines", "--raw", stdin=b"caf\xc3\xa9\n\xff\xfe\n")
    varve.run("archive", "--once")
    assert varve.query("SELECT typeof(_value) AS type, _value FROM lines ORDER BY _value") == [
        {"type": "text", "_value": "café"},
        {"type": "blob", "_value_base64": "//4="},
    ]


@pytest.mark.parametrize(
    ("sql", "code", "words"),
    [
        ("SELECT * FROM telemtry", 1, 'did you mean "telemetry"'),
        ("SELECT sped FROM telemetry", 2, 'did you mean "speed"'),
        ('SELECT t."vehicleld" FROM telemetry t', 2, 'did you mean "vehicleId"'),
        ('SELECT 1 FROM telemetry WHERE eventType = "position"', 2, "single quotes"),
        ("SELECT diag.temp FROM telemetry", 2, '"diag.temp", in double quotes'),
        ("SELECT 1 FROM telemetry WHERE eventTime > 'yesterday'", 2, "'yesterday' is not a time"),
        ("WITH a AS (SELECT 1) DELETE FROM telemetry", 2, "may not be modified"),
        ("DROP TABLE telemetry", 2, "read-only"),
    ],
)
def test_mistakes_are_named(sample, sql, code, words):
    result = sample[0].run("query", sql, code=code)
    assert words in result.stderr
    assert result.stdout == ""


def test_a_query_needs_no_data_directory(varve):
    assert varve.value("SELECT heretile(52.52507, 13.36937, 14)") == 377894440
    assert "no table" in varve.run("query", "SELECT * FROM t", code=1).stderr
    assert not varve.data.exists()


def test_a_missing_file_is_an_error_and_not_fewer_rows(varve):
    varve.run(
        "import",
        varve.write("one.jsonl", '{"t": "2025-01-15T10:00:00Z", "n": 1}'),
        "--table",
        "one",
    )
    [part] = varve.rows("table", "parts", "one")
    (Path(part["path"]) / "data.parquet").unlink()
    assert part["id"] in varve.run("query", "SELECT sum(n) FROM one", code=1).stderr


def test_an_interrupt_ends_an_endless_query(varve):
    endless = (
        "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i < 50000"
    )
    process = varve.start("query", endless, "--format", "csv", stdout=subprocess.PIPE)
    process.stdout.read(1)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert process.returncode == -signal.SIGINT


def test_a_set_of_row_values_neither_loses_rows_nor_repeats_them(varve):
    rows = [{"at": 1736935200, "n": 5, "code": code} for code in ("05", "5", "x")]
    varve.run("import", varve.write("f", json_lines(rows)), "--table", "t", "--time", "at")
    assert varve.value("SELECT count(*) FROM t WHERE (n, code) IN (SELECT n, n FROM t)") == 2
    unmatched = "t a FULL JOIN t b USING (_key) WHERE (b.n, b.code) IN (SELECT n, code FROM t)"
    assert varve.value(f"SELECT count(*) FROM {unmatched}") == 3
