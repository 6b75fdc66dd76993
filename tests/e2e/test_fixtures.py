"""Data stored by a release opens, whole, in every later one. fixture_writer.py wrote it."""

import ctypes
import json
import os
import re
import shutil
import tarfile
import uuid
from contextlib import closing

import pytest
from fixture_writer import FIXTURES, PLACE, RESENT, WRITTEN_SECONDS, answer, clock_at, event
from kafka.record.util import calc_crc32c
from kafka_wire import Connection, batch
from schema_registry import SchemaRegistry

RELEASES = sorted(path.parent.name for path in FIXTURES.glob("*/data.tar.xz"))
HOUR, YEAR = 3600, 365 * 86400
TABLE_QUESTIONS = ("table", "query '", "rejects")


class Fixture:
    """Unpacked in the test's directory, an hour after it was written."""

    def __init__(self, varve, release):
        self.varve = varve
        with tarfile.open(FIXTURES / release / "data.tar.xz") as archive:
            archive.extractall(varve.directory)
        varve.environment |= clock_at(WRITTEN_SECONDS + HOUR)
        self.answers = {}
        for line in (FIXTURES / release / "answers.txt").read_text().splitlines():
            if line.startswith("$ "):
                rows = self.answers[line[2:]] = []
            else:
                rows.append(json.loads(line))

    def check(self, beginnings=""):
        questions = [each for each in self.answers if each.startswith(beginnings)]
        assert questions
        for question in questions:
            expected = self.answers[question]
            assert narrowed(answer(self.varve, question), expected) == expected, question

    def rows_of(self, beginning):
        [rows] = [rows for question, rows in self.answers.items() if question.startswith(beginning)]
        return rows


def narrowed(found, expected):
    """Without the fields that later versions have added."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {name: narrowed(found[name], expected[name]) for name in expected if name in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(narrowed, found, expected))
    return found


@pytest.fixture(params=RELEASES)
def stored(varve, request):
    with closing(SchemaRegistry()) as registry:
        varve.environment["REGISTRY"] = registry.url
        yield Fixture(varve, request.param)


def go_on_writing(stored):
    varve = stored.varve
    assert varve.rows("import", "trips.csv", "--table", "trips")[0]["rows"] == 0
    varve.run("produce", "events", "--raw", stdin=event(40))
    varve.run("archive", "--once")
    assert varve.rows("merge")
    earlier = stored.rows_of("query --live")
    rows = varve.query("SELECT * FROM events ORDER BY n = 40, _partition, _offset")
    assert narrowed(rows[:-1], earlier) == earlier
    assert rows[-1]["n"] == 40
    varve.run("verify")
    return rows


def test_there_is_a_fixture():
    assert RELEASES


def test_everything_is_there(stored):
    stored.check()
    varve = stored.varve
    tables = [table for row in varve.rows("plan") for table in row["tables"]]
    assert {table["action"] for table in tables} == {"none"}

    # Iceberg's paths are absolute, so a table that has moved has to be published again.
    faults = [row for row in varve.rows("verify", code=1) if row["kind"] != "ok"]
    assert all(f"is for a table at {PLACE}" in row["detail"] for row in faults)
    varve.run("vacuum", "partitions", "--checksums")
    varve.run("verify")
    stored.check(TABLE_QUESTIONS)


def test_the_catalog_is_rebuilt_from_its_metadata(stored):
    stored.varve.catalog.lose()
    stored.varve.run("catalog", "rebuild")
    stored.check(TABLE_QUESTIONS)
    go_on_writing(stored)


def test_its_life_goes_on(stored):
    varve = stored.varve
    rows = go_on_writing(stored)
    varve.write("varve.yaml", (varve.directory / "varve.yaml").read_text().replace("< -5", "< -50"))
    assert varve.rows("rejects", "replay", "events")[0]["replayed"] == 1

    varve.environment |= clock_at(WRITTEN_SECONDS + 20 * YEAR)
    varve.run("merge")
    assert {"retired", "log", "rejects"} <= {row["kind"] for row in varve.rows("vacuum")}
    varve.catalog.lose()
    varve.run("catalog", "rebuild")
    varve.run("verify")
    sql = "SELECT * FROM events WHERE n <> 23 ORDER BY n = 40, _partition, _offset"
    assert varve.query(sql) == rows


def test_the_broker_remembers_its_producers_and_groups(stored):
    producer_id = json.loads((stored.varve.directory / "facts.json").read_text())["producer_id"]
    with closing(Connection(stored.varve.serve())) as connection:
        repeated = connection.produce("notes", batch(**RESENT, producer_id=producer_id))
        assert (repeated.error_code, repeated.base_offset) == (0, 2)
        assert connection.fetch("notes", 1).high_watermark == 4
        assert connection.committed("billing", "events") == 4
        fresh = connection.call("InitProducerId", transactional_id=None, transaction_timeout_ms=1)
        assert fresh.producer_id > producer_id


@pytest.mark.peers
@pytest.mark.xdist_group("postgres")
def test_the_same_catalog_opens_in_postgres(stored, postgres_server):
    varve = stored.varve
    catalog = postgres_server.new_catalog()
    catalog.restore(varve.directory / "postgres.sql")
    varve.catalog.lose()
    with (varve.directory / "varve.yaml").open("a") as settings:
        print(f"catalog: {catalog.url}", file=settings)
    stored.check()
    go_on_writing(stored)


def rewrite(path, change):
    content = path.read_bytes()
    changed = change(content)
    assert changed != content
    path.unlink()
    path.write_bytes(changed)
    return changed


def xxh3(content):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_int64
    return function(content, ctypes.c_size_t(len(content)))


def raise_in_json(content):
    return re.sub(rb'(version"\s*:\s*"?)1\b', rb"\g<1>9", content)


def raise_in_checkpoint(content):
    raised = content[:8] + bytes([2 * 9]) + content[9:-4]
    return raised + calc_crc32c(raised).to_bytes(4, "little")


@pytest.mark.parametrize(
    ("pattern", "change", "command"),
    [
        ("log/log.json", raise_in_json, "consume events"),
        ("log/topics/events-*/topic.json", raise_in_json, "consume events"),
        ("log/topics/events-*/checkpoint", raise_in_checkpoint, "consume events"),
        ("log/group-offsets", lambda old: old[:11] + b"\x09" + old[12:], "group list"),
        ("archive/_varve.json", raise_in_json, "table parts events"),
        ("archive/_logs/**/*.jsonl", raise_in_json, "logs"),
    ],
)
def test_a_newer_file_is_refused_by_name_and_left_as_it_is(stored, pattern, change, command):
    path = min(stored.varve.data.glob(pattern))
    newer = rewrite(path, change)
    refusal = stored.varve.run(*command.split(), code=1).stderr
    assert re.search(rf"{path.name}.*(format|version) 9, and this Varve reads", refusal)
    assert path.read_bytes() == newer


def test_newer_rejects_are_refused(stored):
    varve = stored.varve
    [path] = varve.storage.glob("_rejects/default/orders/*/*")
    checksum = xxh3(rewrite(path, raise_in_json))
    varve.catalog.execute(
        f"UPDATE reject_files SET checksum = {checksum} WHERE path LIKE '%{path.name}'"
    )
    assert "format version 9" in varve.run("rejects", "list", "orders", code=1).stderr


def test_a_newer_part_is_not_taken_for_an_orphan(stored):
    varve = stored.varve
    [folder] = varve.storage.glob("default/orders/data/*/*")
    newer = shutil.copytree(folder, folder.with_name(str(uuid.uuid4())))
    rewrite(newer / "manifest.json", raise_in_json)
    os.utime(newer / "manifest.json", (WRITTEN_SECONDS, WRITTEN_SECONDS))
    done = varve.run("vacuum", "partitions", env=clock_at(WRITTEN_SECONDS + YEAR), code=None)
    assert "format version 9" in done.stdout + done.stderr
    assert len(list(newer.iterdir())) == 3
