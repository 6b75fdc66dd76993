"""`varve import`: the forms of input, the flags, and exactly once."""

import gzip
import json
import signal
import subprocess
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import json_lines, wait_until

EVENTS = [
    {"time": "2025-01-15T10:00:00Z", "city": "Zürich", "zip": "08001", "speed": 1.5, "on": True},
    {"time": "2025-01-15T10:20:00Z", "city": 'a,b;"c"\nd', "zip": "1011", "speed": -2, "on": False},
    {"time": "2025-01-16T00:00:00Z", "city": None, "zip": "75001", "speed": 1234.25, "on": None},
]
CSV = (
    "time,city,zip,speed,on\n"
    "2025-01-15T10:00:00Z,Zürich,08001,1.5,true\n"
    '2025-01-15T10:20:00Z,"a,b;""c""\nd",1011,-2,false\n'
    "2025-01-16T00:00:00Z,,75001,1234.25,\n"
)
SPREADSHEET = (
    "Trips, January;;;;;\r\n;;;;;\r\nTIME;City;Zip;Speed;On;\r\n"
    "2025-01-15 10:00;Zürich;08001;1,5;TRUE;\r\n"
    '2025-01-15 10:20;"a,b;""c""\nd";1011;-2;FALSE;\r\n'
    "2025-01-16 00:00;;75001;1.234,25;;\r\n;;;;;\r\n"
)
FORMS = {
    "array": json.dumps(EVENTS),
    "pretty": "".join(json.dumps(event, indent=2) for event in EVENTS),
    "geojson": json.dumps({"type": "FeatureCollection", "features": EVENTS}, indent=1),
    "crlf": "\ufeff" + json_lines(EVENTS).replace("\n", "\r\n\r\n"),
    "letter-case": json_lines({k.upper(): v for k, v in event.items()} for event in EVENTS),
    "csv": CSV,
    "utf-16": CSV.encode("utf-16"),
    "spreadsheet": SPREADSHEET.encode("cp1252"),
    "gzip": gzip.compress(CSV[:40].encode()) + gzip.compress(CSV[40:].encode()),
    "zstd": pa.compress(json_lines(EVENTS).encode(), "zstd", asbytes=True),
}


def read_parts(varve, table):
    return [Path(part["path"]) / "data.parquet" for part in varve.rows("table", "parts", table)]


def read_rows(varve, table, *columns):
    """The rows in the topic's order, as PyArrow reads them."""
    rows = [row for path in read_parts(varve, table) for row in pq.read_table(path).to_pylist()]
    rows.sort(key=lambda row: row["_offset"])
    return [[row[column] for column in columns] for row in rows]


def numbered(count):
    """Pairs of equal records, which a resumed import must not confuse."""
    return json_lines({"ts": 1736935200 + n // 2, "n": n // 2} for n in range(count))


def test_every_form_gives_the_rows_of_the_clean_file(varve):
    files = {"clean": json_lines(EVENTS)} | FORMS
    for name, content in files.items():
        varve.write(name, content)
    varve.run("import", *files, "--table", "t")
    rows = read_rows(varve, "t", *EVENTS[0], "_rest")
    assert [row[1:] for row in rows[:3]] == [[*event.values(), None][1:] for event in EVENTS]
    # Two forms are others compressed, and so the same content.
    assert rows == rows[:3] * (len(files) - 2)


def test_guesses_are_told_and_flags_override_them(varve):
    varve.write("sheet.csv", SPREADSHEET.encode("cp1252"))
    told = varve.run("import", "sheet.csv", "--table", "a").stderr
    [line] = [line for line in told.splitlines() if "guessed" in line]
    assert all(guess in line for guess in ('";"', "line 3", "decimal commas", "Windows-1252"))
    assert 'the event time is "TIME"' in told

    text = "note\nat|price|code\n01/02/2025 10:00|1.250|Ã©\n".encode("latin-1")
    flags = "--delimiter | --header-line 2 --decimal comma --encoding latin1 --zone +01:00"
    time = ("--time-format", "%d/%m/%Y %H:%M")
    result = varve.run("import", "-", "--table", "b", *flags.split(), *time, stdin=text)
    assert "guessed" not in result.stderr
    [[at, price, code]] = read_rows(varve, "b", "at", "price", "code")
    assert (at.isoformat(), price, code) == ("2025-02-01T09:00:00+00:00", 1250, "Ã©")


def test_broken_lines_become_rejects_and_a_huge_one_is_skipped(varve):
    time = "2025-01-15T10:00:00Z"
    lines = ["time,a", f'{time},"x', f"{time},y", f"{time},{'z' * (9 << 20)}", f"{time},1,2"]
    varve.write("f.csv", "\n".join([*lines, f"{time},{'w' * (7 << 20)}"]))
    result = varve.run("import", "f.csv", "--table", "t", code=1)
    assert "f.csv:4: the record is larger" in result.stderr
    assert "2 rows added, 2 rejects" in result.stdout
    assert "varve rejects list t" in result.stderr
    rejects = varve.rows("rejects", "list", "t")
    assert [reject["data"] for reject in rejects] == [lines[1], lines[4]]
    assert "f.csv:2: a quote is never closed" in rejects[0]["reason"]


def test_a_word_among_numbers_is_told_and_can_be_overruled(varve):
    varve.write("f.csv", "day,n\n2025-01-15,about 1\n2025-01-15,2\n2025-01-15,3.5\n")
    told = varve.run("import", "f.csv", "--table", "a").stderr
    assert '"n" as text because of "about 1"' in told
    assert read_rows(varve, "a", "n") == [["about 1"], ["2"], ["3.5"]]
    assert "1 rescued value" in varve.run("import", "f.csv", "--table", "b", "--number", "n").stdout
    assert read_rows(varve, "b", "n", "_rest") == [
        [None, '{"n":"about 1"}'],
        [2, None],
        [3.5, None],
    ]


def test_a_number_that_reads_two_ways_stays_text_until_a_flag_settles_it(varve):
    varve.write("f.csv", 'day,n\n2025-01-15,"1,313"\n2025-01-15,2\n')
    assert '"1,313" (--decimal)' in varve.run("import", "f.csv", "--table", "a").stderr
    varve.run("import", "f.csv", "--table", "b", "--decimal", "point")
    assert read_rows(varve, "a", "n") + read_rows(varve, "b", "n") == [
        ["1,313"],
        ["2"],
        [1313],
        [2],
    ]


def test_a_truncated_file_gives_what_it_has_and_fails(varve):
    varve.write("f.gz", gzip.compress(numbered(2000).encode())[:-500])
    assert "f.gz is cut short" in varve.run("import", "f.gz", "--table", "t", code=1).stderr
    rows = read_rows(varve, "t", "n")
    assert len(rows) > 1000
    assert rows == [[n // 2] for n in range(len(rows))]


@pytest.mark.parametrize(
    ("content", "flags", "code", "said"),
    [
        (CSV, "--index ctiy", 2, 'did you mean "city"'),
        (CSV, "--time city", 2, "holds no time"),
        ("day,x,y\n2025-01-15,-97.7,30.3\n", "--tile x,y,10", 2, "does not hold latitudes"),
        ("a,b\n1,x\n", "", 2, "no field looks like an event time"),
        ("start,end\n2025-01-15,2025-01-16\n", "", 2, "start (2025-01-15), end (2025-01-16)"),
        ("at,a\n01/02/2025 10:00,1\n", "", 2, "--time-format '%d/%m/%Y %H:%M'"),
        ('{"ts":1736935200,"id":1,"a":{"id":2}}', "--index a.id", 2, "--index NAME=a.id"),
        (CSV, "--index speed", 2, "--index speed_text=speed"),
        (CSV, "--index city,zip", 2, "once for each field"),
        ("day,n\n45672.5,1\n", "--time day", 2, "around 1970"),
        ("time,route\n45672.5,007\n", "", 2, "no field looks like an event time"),
        ("n,zip\n1,01067\n", "--time zip", 2, "around 1970"),
        ('{"_timestamp":1736935200}', "", 2, "no field looks like an event time"),
        ('{"next":null,"data":[{"ts":1736935200}]}', "", 2, "--records data"),
        pytest.param(
            "at,a\n" + "13/01/2025,1\n" * 1500 + "01/02/2025,1\n", "", 2, "line 1502", id="late"
        ),
        ("", "", 1, "has no records"),
        (b"PK\x03\x04xl/workbook.xml", "", 1, "an Excel spreadsheet"),
    ],
)
def test_a_refused_import_creates_nothing(varve, content, flags, code, said):
    varve.write("f", content)
    assert said in varve.run("import", "f", "--table", "t", *flags.split(), code=code).stderr
    assert not varve.data.exists()


def test_codes_with_leading_zeros_are_no_candidates_for_the_time(varve):
    varve.write("f", "route,phone,seen\n007,0301234567,2025-01-15 10:00\n")
    assert 'the event time is "seen"' in varve.run("import", "f", "--table", "t").stderr
    assert read_rows(varve, "t", "route", "phone") == [["007", "0301234567"]]


def test_attributes_are_typed_and_later_flags_must_agree(varve):
    varve.write("f", '{"ts":1736935200,"a":{"n":7},"on":true,"zip":"12"}')
    flags = ("--index", "k=a.n", "--index", "on", "--index", "zip", "--timewindow", "1h")
    varve.run("import", "f", "--table", "t", *flags)
    assert read_rows(varve, "t", "k", "on", "zip") == [[7, True, "12"]]
    assert varve.rows("import", "f", "--table", "t", *flags)[0]["rows"] == 0
    assert varve.rows("import", "f", "--table", "t", "--again")[0]["rows"] == 1
    refusal = varve.run("import", "f", "--table", "t", "--timewindow", "5m", code=2)
    assert "--timewindow contradicts" in refusal.stderr


def test_a_configured_table_needs_no_flags(varve):
    varve.configure(
        "topics: {moves: {partitions: 3}}\n"
        "tables: {t: {topic: moves, index: [{name: at, type: timewindow, duration: 1h}]}}\n"
    )
    varve.write("f.csv", "Created,AT,n\n2020-01-01,2025-01-15,1\n")
    varve.run("import", "f.csv", "--table", "t")
    assert [at.year for [at] in read_rows(varve, "t", "at")] == [2025]


@pytest.mark.parametrize(
    "kills",
    [
        ["import.record=kill:1", "import.record=kill:90000", "import.checkpoint=kill:2"],
        ["import.record=kill:110001", "import.checkpoint=kill:1", "catalog.commit=kill"],
    ],
)
@pytest.mark.heavy
def test_a_killed_import_resumes_to_exactly_the_files_rows(varve, kills):
    count = 120_000
    varve.write("f", numbered(count))
    for kill in kills:
        varve.run("import", "f", "--table", "t", env={"VARVE_TEST_FAULTS": kill}, code=-9)
        varve.run("produce", "t", stdin='{"ts":1736935200,"n":-1}')
    assert "resumed after record" in varve.run("import", "f", "--table", "t").stderr
    numbers = [n for [n] in read_rows(varve, "t", "n")]
    assert [n for n in numbers if n >= 0] == [n // 2 for n in range(count)]
    assert numbers.count(-1) == len(kills)


def test_resuming_with_other_input_flags_is_refused(varve):
    varve.write("f.csv", 'day,n\n2025-01-15,"1,313"\n')
    command = ("import", "f.csv", "--table", "t")
    kill = {"VARVE_TEST_FAULTS": "import.checkpoint=kill"}
    varve.run(*command, "--decimal", "point", env=kill, code=-9)
    assert "other input flags" in varve.run(*command, code=1).stderr
    varve.run(*command, "--decimal", "point")
    assert read_rows(varve, "t", "n") == [[1313]]


def test_two_runs_beside_a_server_do_not_double_the_file(varve):
    varve.serve()
    varve.write("f", numbered(3000))
    pause = {"VARVE_TEST_FAULTS": "import.record=stop:2000"}
    first = varve.start("import", "f", "--table", "t", env=pause)
    state = Path(f"/proc/{first.pid}/status")
    wait_until(lambda: "stopped" in state.read_text(), "the first import to pause")
    assert "already" in varve.run("import", "f", "--table", "t", code=1).stderr
    first.send_signal(signal.SIGKILL)
    first.wait()
    varve.run("import", "f", "--table", "t")
    assert read_rows(varve, "t", "n") == [[n // 2] for n in range(3000)]


@pytest.mark.parametrize("sync", ["hold:1+", "hold,file.sync@.log=error"])
def test_a_resumed_import_waits_for_what_a_slow_sync_still_holds(varve, sync):
    varve.serve(env={"VARVE_TEST_FAULTS": f"file.sync@.log={sync}"})
    hold = varve.write("varve-test-hold", "")
    varve.write("f", numbered(3000))
    first = varve.start("import", "f", "--table", "t")
    segments = "log/**/*.log"
    wait_until(lambda: any(s.stat().st_size for s in varve.data.glob(segments)), "a written batch")
    first.kill()
    first.wait()
    second = varve.start("import", "f", "--table", "t", stderr=subprocess.PIPE, text=True)
    assert "waiting for the earlier import" in second.stderr.readline()
    hold.unlink()
    assert second.wait() == 0
    assert read_rows(varve, "t", "n") == [[n // 2] for n in range(3000)]


def test_the_summary_is_of_the_file_whatever_else_the_topic_gets(varve):
    varve.configure("tables: {t: {index: [{name: ts, type: timewindow, duration: 1h}]}}")
    varve.write("f", numbered(10) + "broken\n")
    server = varve.serve()
    varve.run(
        "import", "f", "--table", "t", env={"VARVE_TEST_FAULTS": "import.checkpoint=kill"}, code=-9
    )
    server.stop()
    varve.run("produce", "t", "--raw", stdin="other\n" * 3)
    [summary] = varve.rows("import", "f", "--table", "t")
    assert (summary["rows"], summary["rejects"]) == (10, 1)

    varve.run("produce", "t", "--raw", stdin="other\n" * 3)
    repeated = varve.run("import", "f", "--table", "t")
    assert "0 rows added, 0 rejects" in repeated.stdout
    assert "3 other records" in repeated.stderr


PUBLIC_FILES = {
    "capmetro-2015-03-08.csv": (
        "--index route_id --tile latitude,longitude,12",
        "read_csv($1)",
        "sum(speed), sum(trip_id), sum(latitude), sum(epoch_ms(timestamp))",
    ),
    "usgs-earthquakes.geojson": (
        "--index properties.net --tile geometry.coordinates[1],geometry.coordinates[0],6",
        "read_json($1) AS properties",  # DuckDB makes a row of each feature's properties
        "sum(properties.mag), sum(properties.time), sum(properties.felt)",
    ),
    "usdot-bsm.jsonl": (
        "--time metadata.recordGeneratedAt",
        "read_json($1)",
        "sum(payload.data.coreData.speed), sum(payload.data.coreData.position.latitude)",
    ),
    "azure-llm-requests.csv": (
        "",
        "read_csv($1)",
        "sum(ContextTokens), sum(GeneratedTokens), sum(epoch_us(TIMESTAMP))",
    ),
}


@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_public_files_equal_duckdbs_reading(varve, shared_data, name):
    flags, source, sums = PUBLIC_FILES[name]
    command = ("import", shared_data / name, "--table", "t", *flags.split())
    [summary] = varve.rows(*command)
    parts = read_parts(varve, "t")
    assert "already imported" in varve.run(*command).stderr
    assert read_parts(varve, "t") == parts

    def totals(relation, argument):
        [row] = duckdb.execute(f"SELECT count(*), {sums} FROM {relation}", [argument]).fetchall()
        return row

    expected = totals(source, str(shared_data / name))
    found = totals("read_parquet($1, union_by_name = true)", list(map(str, parts)))
    for ours, theirs in zip(found, expected, strict=True):
        assert ours == (theirs if isinstance(theirs, int) else pytest.approx(theirs, rel=1e-12))
    assert sum(pq.read_table(part).num_rows for part in parts) == expected[0]
    assert (summary["rows"], summary["rejects"]) == (expected[0], 0)


def test_a_spreadsheets_day_numbers_do_not_land_in_1970_in_a_table_that_exists(varve):
    varve.write("days.csv", "time,n\n45672.5,1\n")
    varve.configure("tables: {t: {index: [{name: time, type: timewindow}]}}")
    assert "around 1970" in varve.run("import", "days.csv", "--table", "t", code=2).stderr
    varve.configure("tables: {t: {index: [{name: time, type: timewindow, unit: s}]}}")
    varve.run("import", "days.csv", "--table", "t")
    assert varve.value("SELECT time FROM t") == "1970-01-01T12:41:12.500000Z"
