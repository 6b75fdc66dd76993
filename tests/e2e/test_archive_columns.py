"""How records become columns: inference, `_rest`, widening and formats."""

import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from archive_helpers import (
    TIME,
    archive,
    configure,
    part_folders,
    produce,
    reasons,
    stored,
    stored_rows,
)


def schema_of(folder):
    return pq.read_schema(folder / "data.parquet")


def rests(varve):
    return [text and json.loads(text) for text in stored(varve, "_rest")]


@pytest.mark.parametrize("env", [{}, {"VARVE_TEST_NO_SIMD": "1"}], ids=["simd", "portable"])
def test_types_come_from_first_values(varve, env):
    configure(varve)
    record = {"n": 7, "d": 0.5, "s": "é\n" + "x" * 40, "b": True, "o": {"p": {"q": 1}}}
    archive(varve, [{"late": None}, record | {"late": "yes", "list": [1, {"a": 2}]}], env=env)

    first, second = stored_rows(varve)
    assert second | record == second
    assert (second["late"], second["list"]) == ("yes", '[1,{"a":2}]')
    assert first["o"] is None
    [folder] = part_folders(varve)
    types = [schema_of(folder).field(name).type for name in ("t", "n", "d")]
    assert types == [pa.timestamp("us", "UTC"), pa.int64(), pa.float64()]
    assert rests(varve) == [None, None]


def test_clashing_types_lose_no_value(varve):
    configure(varve)
    archive(varve, [{"a": 1}, {"a": [1]}, {"a": True}, {"a": "2"}, {"A": 3, "_offset": "mine"}])
    assert stored(varve, "a") == [1, None, None, 2, None]
    assert rests(varve) == [None, {"a": [1]}, {"a": True}, None, {"A": 3, "_offset": "mine"}]
    assert reasons(varve) == []


def test_a_rejected_record_gives_no_column_its_type(varve):
    configure(varve, "reject: [{when: 'n = 0', reason: zero}]")
    archive(
        varve,
        [
            {"t": None, "a": "text"},
            '{"b": "text", "t": ',
            {"n": 0, "c": "text"},
            {"n": 1, "a": 1, "b": 2, "c": 3},
            {"n": 0, "a": 0.5},
        ],
    )
    [row] = stored_rows(varve)
    assert [repr(row[name]) for name in "abc"] == ["1", "2", "3"]


def test_declared_columns_keep_their_types(varve):
    configure(
        varve, "infer: false\ncolumns: {n: long, code: string, seen: timestamp, diag.temp: double}"
    )
    archive(
        varve,
        [{"n": 1.5, "code": 7, "seen": 1736935200, "diag": {"temp": 3, "sats": 4}, "other": 1}],
    )
    [row] = stored_rows(varve)
    assert (row["n"], row["code"], row["seen"], row["diag"]) == (None, "7", row["t"], {"temp": 3.0})
    assert rests(varve) == [{"n": 1.5, "diag": {"sats": 4}, "other": 1}]


def test_fields_past_the_thousandth_go_to_rest(varve):
    configure(varve)
    record = {f"f{i}": i for i in range(1100)}
    archive(varve, [record])
    [row] = stored_rows(varve)
    assert len(row) == 1000
    assert {k: v for k, v in row.items() if k[0] == "f"} | json.loads(row["_rest"]) == record


def test_the_deepest_record_is_readable(varve):
    configure(varve)
    deep = 1
    for _ in range(63):
        deep = {"a": deep}
    archive(varve, [{"deep": deep}, {"deep": {"a": deep}}])
    assert stored(varve, "deep") == [deep]
    [folder] = part_folders(varve)
    assert duckdb.sql(f"SELECT deep FROM '{folder}/data.parquet'").fetchall() == [(deep,)]
    assert "limit of 64 levels" in reasons(varve)[0]


def test_widening_rewrites_old_rows_under_a_new_field_id(varve):
    configure(varve)
    archive(varve, [{"other": 1}])
    [untouched] = part_folders(varve)
    archive(varve, [{"o": {"v": 1}}, {"t": "2025-01-16T00:00:00Z", "o": {"v": -(2**53)}}])
    old = schema_of(part_folders(varve)[-1]).field("o").type.field("v")
    archive(varve, [{"o": {"v": 3}}, {"o": {"v": 3.5}}])

    assert [o and repr(o["v"]) for o in stored(varve, "o")] == [
        None,
        "1.0",
        "-9007199254740992.0",
        "3.0",
        "3.5",
    ]
    assert untouched in part_folders(varve)
    fields = [
        schema_of(f).field("o").type.field("v") for f in part_folders(varve) if f != untouched
    ]
    [new_id] = {field.metadata[b"PARQUET:field_id"] for field in fields}
    assert new_id != old.metadata[b"PARQUET:field_id"]
    assert varve.value('SELECT sum("o.v") FROM events WHERE "o.v" > 0') == 7.5


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_column_is_not_widened_if_a_value_would_change(varve, is_committed):
    configure(varve)
    large = [{"id": 2**53 + 1}]
    if is_committed:
        archive(varve, large)
    done = archive(varve, ([] if is_committed else large) + [{"id": 0.5}, {"id": 2}])
    assert "stays a long" in done.stderr
    assert stored(varve, "id") == [2**53 + 1, None, 2]
    assert rests(varve) == [None, {"id": 0.5}, None]
    assert len(list(varve.data.glob("archive/**/data.parquet"))) == len(part_folders(varve))


def test_declaring_a_column_later_widens_it_or_is_refused(varve):
    configure(varve)
    archive(varve, [{"a": 1, "s": "x"}])
    configure(varve, "columns: {s: long}")
    assert 'column "s" cannot be a long' in archive(varve, code=2).stderr
    configure(varve, "columns: {a: double}")
    archive(varve)
    assert repr(stored(varve, "a")) == "[1.0]"


def test_key_headers_timestamp_and_value_are_kept(varve):
    configure(varve, "keep_raw: true")
    value = b'{ "t": "%s", "a": 1.50 }' % TIME.encode()
    server = varve.serve()
    headers = [("h", b"\xff"), ("h", None), ("text", b"v")]
    produce(
        server,
        [
            {"value": value, "key": b"\x00\xfe", "headers": headers, "timestamp": 1500},
            {"value": value, "key": b""},
            {"value": value},
        ],
    )
    server.stop()

    first, second, third = stored_rows(varve)
    assert (first["_value"], first["_key"], first["_timestamp"].timestamp()) == (
        value,
        b"\x00\xfe",
        1.5,
    )
    assert json.loads(first["_headers"]) == [
        {"key": "h", "value_base64": "/w=="},
        {"key": "h", "value": None},
        {"key": "text", "value": "v"},
    ]
    assert (second["_key"], third["_key"], third["_headers"]) == (b"", None, None)


def test_raw_tables_take_any_bytes(varve):
    varve.configure("tables: {events: {format: raw}}")
    values = [b"\xff\x00", b"", b'{"a": 1}']
    server = varve.serve()
    produce(
        server,
        [{"value": value, "timestamp": 86_400_000 * (day + 1)} for day, value in enumerate(values)],
    )
    server.stop()
    assert stored(varve, "_value") == values
    assert sorted(folder.parent.name for folder in part_folders(varve)) == [
        "1970-01-02",
        "1970-01-03",
        "1970-01-04",
    ]
    assert "a" not in stored_rows(varve)[2]
