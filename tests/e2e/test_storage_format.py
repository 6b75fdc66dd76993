"""Parts as other programs see them: docs/storage-formats.md, held against PyArrow and DuckDB."""

import json
import random
import struct
import zlib
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Varve, json_lines

ROW_COUNT = 13_000
START = datetime(2025, 1, 15, 10, tzinfo=UTC)
CONFIG = """
topics:
  events: {partitions: 1}
tables:
  events:
    index:
      - {name: at, type: timewindow, duration: 10m}
      - {name: kind, type: string}
"""


def make_record(rng, number):
    at = START + timedelta(milliseconds=number * 150, microseconds=rng.randrange(1000))
    inner = {"deep": rng.choice([None, -(2**63), 2**63 - 1])}
    diag = {"temp": rng.randrange(-50, 50) + 0.5, "inner": rng.choice([None, inner])}
    return {
        "at": at,
        "kind": rng.choice(["a/b", "", "é", None]),
        "number": number,
        "lat": round(rng.uniform(51, 52), 6),
        "on": rng.choice([True, False, None]),
        "note": "".join(rng.choices("aé€\U0001f600", k=rng.randrange(60))),
        "late": number if number > ROW_COUNT - 50 else None,
        "diag": rng.choice([None, diag, diag]),
    }


@pytest.fixture(scope="module")
def records():
    rng = random.Random(1)
    made = [make_record(rng, number) for number in range(ROW_COUNT)]
    made[0]["diag"] = {"temp": 0.5, "inner": {"deep": 0}}  # a struct begins with its first value
    return made


@pytest.fixture(scope="module")
def part(tmp_path_factory, records):
    varve = Varve(tmp_path_factory.mktemp("part"))
    varve.configure(CONFIG)
    lines = json_lines(record | {"at": record["at"].isoformat()} for record in records)
    varve.run("produce", "events", varve.write("events.jsonl", lines))
    varve.run("archive", "--once")
    [row] = varve.rows("table", "parts", "events")
    varve.close()
    return Path(row["path"])


def key_of(row):
    window = row["at"].replace(minute=row["at"].minute // 10 * 10, second=0, microsecond=0)
    return window, row["kind"] is not None, row["kind"] or ""


def read_with_pyarrow(path):
    return pq.read_table(path, page_checksum_verification=True)


def read_with_duckdb(path):
    return duckdb.read_parquet(str(path)).to_arrow_table()


@pytest.mark.parametrize("read", [read_with_pyarrow, read_with_duckdb])
def test_other_readers_get_the_records_in_key_order(part, records, read):
    rows = read(part / "data.parquet").select(list(records[0])).to_pylist()
    assert rows == sorted(records, key=lambda record: (key_of(record), record["at"]))


def test_each_encoding_is_used_where_it_suits(part):
    group = pq.read_metadata(part / "data.parquet").row_group(0)
    chunks = {chunk.path_in_schema: chunk for chunk in map(group.column, range(group.num_columns))}
    assert {chunk.compression for chunk in chunks.values()} == {"ZSTD"}
    assert "DELTA_BINARY_PACKED" in chunks["number"].encodings
    assert "BYTE_STREAM_SPLIT" in chunks["lat"].encodings
    assert "RLE_DICTIONARY" in chunks["diag.temp"].encodings
    assert "RLE_DICTIONARY" in chunks["kind"].encodings
    assert set(chunks["note"].encodings) == {"PLAIN", "RLE"}


@pytest.mark.parametrize("read", [read_with_pyarrow, read_with_duckdb])
def test_the_index_gives_the_rows_of_each_key(part, read):
    expected, first = [], 0
    rows = pq.read_table(part / "data.parquet", columns=["at", "kind"]).to_pylist()
    for (window, has_kind, kind), group in groupby(rows, key_of):
        count = len(list(group))
        key = {"at": window, "kind": kind if has_kind else None}
        expected.append(key | {"_first_row": first, "_row_count": count})
        first += count
    assert read(part / "index.parquet").to_pylist() == expected


def field_ids(fields, parent_id=None):
    for field in fields:
        field_id = int(field.metadata[b"PARQUET:field_id"])
        yield field_id, field.name, parent_id
        if pa.types.is_struct(field.type):
            yield from field_ids(field.type, field_id)


def test_field_ids_and_types_are_what_iceberg_wants(part):
    schema = pq.read_schema(part / "data.parquet")
    fields = json.loads((part / "manifest.json").read_text())["schema"]
    listed = [(field["id"], field["name"], field.get("parent_id")) for field in fields]
    assert sorted(field_ids(schema)) == sorted(listed)
    assert len({field["id"] for field in fields}) == len(fields)
    types = {
        "at": pa.timestamp("us", "UTC"),
        "_partition": pa.int32(),
        "_offset": pa.int64(),
        "_key": pa.binary(),
        "_rest": pa.string(),
        "lat": pa.float64(),
        "on": pa.bool_(),
    }
    assert {name: schema.field(name).type for name in types} == types


def mix(bits):
    bits %= 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def test_the_manifest_describes_the_part(part, records):
    manifest = json.loads((part / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["row_count"]) == (1, ROW_COUNT)
    assert (manifest["day"], manifest["part_id"]) == (part.parent.name, part.name)
    assert datetime.fromisoformat(manifest["min_time"]) == records[0]["at"]
    assert datetime.fromisoformat(manifest["max_time"]) == records[-1]["at"]
    assert [attribute["name"] for attribute in manifest["definition"]["index"]] == ["at", "kind"]
    [source] = manifest["sources"]
    assert (source["first_offset"], source["next_offset"]) == (0, ROW_COUNT)
    digest = sum(mix(offset + 0x9E3779B97F4A7C15) for offset in range(ROW_COUNT)) % 2**64
    assert int(manifest["offsets_digest"], 16) == digest
    for name in ("data.parquet", "index.parquet"):
        assert manifest["files"][name]["size_bytes"] == (part / name).stat().st_size


class Thrift:
    """Reads the compact protocol, as neither library shows the page index. A struct is a dict by
    the field ids of parquet.thrift."""

    def __init__(self, data, position):
        self.data, self.position = data, position

    def take(self, size):
        self.position += size
        return self.data[self.position - size : self.position]

    def varint(self):
        [byte] = self.take(1)
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def value(self, kind):
        if kind in (1, 2):
            return self.take(1) == b"\1"
        if kind in (5, 6):
            number = self.varint()
            return number >> 1 ^ -(number & 1)
        if kind == 8:
            return self.take(self.varint())
        if kind == 9:
            count, item_kind = divmod(self.take(1)[0], 16)
            return [self.value(item_kind) for _ in range(self.varint() if count == 15 else count)]
        assert kind == 12
        return self.struct()

    def struct(self):
        fields, field_id = {}, 0
        while header := self.take(1)[0]:
            step, kind = divmod(header, 16)
            field_id += step
            fields[field_id] = kind == 1 if kind in (1, 2) else self.value(kind)
        return fields


def leaf_columns(path):
    table = pq.read_table(path)
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    for column in table.columns:
        is_time = pa.types.is_timestamp(column.type)
        yield (column.cast(pa.int64()) if is_time else column).to_pylist()


def check_bounds(values, physical_type, low, high):
    values = [value for value in values if value is not None]
    if not values:
        assert {low, high} <= {None, b""}
    elif physical_type == 6:
        assert low.decode() <= min(values)
        assert max(values) <= high.decode()
        assert min(values).startswith(low.decode())
        assert max(values).startswith(high.decode()[:-1])
        assert max(len(low), len(high)) <= 32
    else:
        layout = {0: "<?", 1: "<i", 2: "<q", 5: "<d"}[physical_type]
        assert struct.unpack(layout, low) + struct.unpack(layout, high) == (
            min(values),
            max(values),
        )


def test_statistics_and_the_page_index_are_true(part):
    data = (part / "data.parquet").read_bytes()
    footer = Thrift(data, len(data) - 8 - int.from_bytes(data[-8:-4], "little")).struct()
    [group] = footer[4]
    for chunk, values in zip(group[1], leaf_columns(part / "data.parquet"), strict=True):
        physical_type, statistics = chunk[3][1], chunk[3][12]
        assert statistics[3] == values.count(None)
        check_bounds(values, physical_type, statistics.get(6), statistics.get(5))

        locations = Thrift(data, chunk[4]).struct()[1]
        index = Thrift(data, chunk[6]).struct()
        assert len(locations) >= 3
        row = 0
        for page, location in enumerate(locations):
            reader = Thrift(data, location[1])
            header = reader.struct()
            assert zlib.crc32(reader.take(header[3])) == header[4] % 2**32
            assert (location[2], location[3]) == (reader.position - location[1], row)
            held = values[row : row + header[5][1]]
            assert index[1][page] == (held.count(None) == len(held))
            assert index[5][page] == held.count(None)
            check_bounds(held, physical_type, index[2][page], index[3][page])
            row += len(held)
        assert row == ROW_COUNT
