"""varve.yaml and the data directory, and the commands that show a table."""

import base64
import json
import re
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from harness import json_lines

SETTINGS = """\
# Véhicules
topics:
  events: {partitions: 2, retention.hours: 2}
tables:
  events:
    index:
      - {name: at, type: timewindow, duration: 1h}
      - {name: kind, type: string}
    reject:
      - {when: "speed < 0", reason: vitesse négative}
    columns: {speed: long}
"""

EVENTS = [
    {"at": "2025-01-15T10:05:00Z", "kind": "a", "speed": 1},
    {"at": "2025-01-15T10:06:00Z", "kind": "a", "speed": "fast"},
    {"at": "2025-01-16T00:00:00Z", "kind": "b", "speed": 3},
    {"at": "2025-01-16T00:00:00Z", "kind": "b", "speed": -1},
]


@pytest.fixture
def archived(varve):
    varve.configure(SETTINGS)
    varve.run("produce", "events", "--raw", stdin=json_lines(EVENTS).encode() + b"\xff\xfe!\n")
    [totals] = varve.rows("archive", "--once")
    assert (totals["rows"], totals["rejects"], totals["rescued_values"]) == (3, 2, 1)
    return varve


def test_what_is_configured_is_created_when_first_needed(varve):
    varve.configure(SETTINGS)
    assert [(row["table"], row["rows"]) for row in varve.rows("table", "list")] == [("events", 0)]
    assert [row["partitions"] for row in varve.rows("topic", "list")] == [2]
    assert "7200000" in varve.run("topic", "describe", "events").stdout


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("cp1252", "\r")],
)
def test_the_file_may_be_saved_in_any_usual_way(varve, encoding, newline):
    varve.write("varve.yaml", SETTINGS.replace("\n", newline).encode(encoding))
    [table] = varve.rows("table", "describe", "events")
    assert table["reject"] == [{"when": "speed < 0", "reason": "vitesse négative"}]


def test_a_table_is_described(archived):
    [table] = archived.rows("table", "describe", "events")
    assert table["index"] == [
        {"name": "at", "type": "timewindow", "field": "at", "duration": "1h"},
        {"name": "kind", "type": "string", "field": "kind"},
    ]
    assert {column["name"]: column["type"] for column in table["columns"]}["speed"] == "long"
    assert table["rescued"] == [{"field": "speed", "count": 1}]
    assert sum(span["archived"] for span in table["ledger"]) == table["rows"] == 3
    assert sum(span["rejected"] for span in table["ledger"]) == 2
    page = archived.run("table", "describe", "events").stdout
    assert re.search(r"Values kept in _rest\n.*\n.*\nspeed +1\n", page)
    assert '"events"' in archived.run("table", "describe", "evnets", code=1).stderr


def test_parts_are_listed_as_they_are_on_disk(archived):
    parts = archived.rows("table", "parts", "events")
    assert min(part["min_time"] for part in parts) == "2025-01-15T10:05:00.000000Z"
    for part in parts:
        folder = Path(part["path"])
        assert folder.is_absolute()
        assert pq.read_metadata(folder / "data.parquet").num_rows == part["rows"]
        assert sum(file.stat().st_size for file in folder.iterdir()) == part["bytes"]


def test_the_index_is_listed(archived):
    assert archived.rows("table", "index", "events", "--where", "kind = 'a'") == [
        {"at": "2025-01-15T10:00:00.000000Z", "kind": "a", "rows": 2}
    ]


def test_rejects_are_listed_whole(archived):
    by_rule, unreadable = sorted(
        archived.rows("rejects", "list", "events"), key=lambda row: "data" not in row
    )
    assert list(by_rule) == [
        "project",
        "table",
        "topic",
        "partition",
        "offset",
        "time",
        "reason",
        "data",
    ]
    assert "vitesse négative" in by_rule["reason"]
    assert json.loads(by_rule["data"]) == EVENTS[3]
    assert base64.b64decode(unreadable["data_base64"]) == b"\xff\xfe!"


def test_rules_may_change_but_the_index_may_not(archived):
    archived.configure(SETTINGS.replace("speed < 0", "speed < 2"))
    assert archived.rows("table", "describe", "events")[0]["reject"][0]["when"] == "speed < 2"
    archived.configure(SETTINGS.replace("1h", "2h"))
    message = archived.run("archive", "--once", code=2).stderr
    assert 'table "events" cannot change attribute "at"' in message
    assert "(varve.yaml:5)" in message


def test_a_data_directory_can_be_copied_and_moved(archived):
    shutil.copytree(
        archived.data, archived.directory / "copy", ignore=shutil.ignore_patterns("*.sock")
    )
    archived.data.rename(archived.directory / "moved")
    archived.run("produce", "events", "--data-dir", "copy", stdin=json_lines(EVENTS[:1]))
    for name, rows in [("copy", 4), ("moved", 3)]:
        archived.run("archive", "--once", "--data-dir", name)
        parts = archived.rows("table", "parts", "events", env={"VARVE_DATA_DIR": name})
        assert sum(part["rows"] for part in parts) == rows
        assert all(Path(part["path"]).is_relative_to(archived.directory / name) for part in parts)


def test_storage_belongs_to_one_catalog(archived):
    archived.configure(SETTINGS + "storage: varve-data/archive\n")
    archived.run("archive", "--once")
    assert (
        "another catalog" in archived.run("archive", "--once", "--data-dir", "other", code=2).stderr
    )

    archived.configure(SETTINGS + "storage: not-mounted\n")
    assert "holds none of them" in archived.run("archive", "--once", code=2).stderr


def test_the_storage_marker_has_a_version_and_can_be_written_again(archived):
    marker = archived.data / "archive" / "_varve.json"
    original = json.loads(marker.read_text())
    for text, message in [(json.dumps(original | {"version": 2}), "version 2"), ("{", "damaged")]:
        marker.unlink()
        marker.write_text(text)
        assert message in archived.run("table", "parts", "events", code=1).stderr
    marker.unlink()
    archived.run("archive", "--once")
    assert json.loads(marker.read_text()) == original


def test_environments_keep_apart(varve):
    varve.configure("environments: {a: , b: , c: {catalog: varve-data/a/catalog.db}}")
    varve.run("topic", "create", "t", "--env", "a")
    assert varve.rows("topic", "list", env={"VARVE_ENV": "b"}) == []
    assert len(varve.rows("--env", "a", "topic", "list", env={"VARVE_ENV": "b"})) == 1
    assert "environment" in varve.run("table", "list", "--env", "c", code=2).stderr
