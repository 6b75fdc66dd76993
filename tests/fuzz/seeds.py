"""Writes sound inputs for each target to start from: seeds.py DIRECTORY"""

import gzip
import io
import json
import struct
import sys
import tempfile
from pathlib import Path

import fastavro
import zstandard
from harness import Varve, json_lines
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka_wire import NEWEST, batch, encode, fetch_fields, produce_fields, with_body

RECORDS = [
    {"time": "2025-01-15T10:00:00Z", "n": 1, "a": {"b": "x"}, "ok": True, "list": [1, {"k": None}]},
    {"time": 1736935200123, "n": 2.5e3, "a": {"b": 'é"\n'}, "ok": "no", "big": 2**70},
]
CSV = 'time,a.b,n\n2025-01-15 10:00,"x, ""y""",007\n2025-01-15 10:01,é,1.5\n'


def request():
    yield encode("Produce", **produce_fields("t", batch([b"x"])))[4:]
    yield encode("Fetch", **fetch_fields("t"))[4:]
    yield encode("Metadata", topics=[{"name": "t"}])[4:]
    for key in (*range(62), *range(32000, 32004)):
        for version in (0, 3, max(NEWEST.values()) // 2):
            yield struct.pack(">hhih", key, version, 1, 0) + b"\0" + b"\1" * 4 + bytes(30)


def record_batch():
    for codec in range(5):
        builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 1 << 20)
        for n in range(3):
            builder.append(n, 1000 + n, b"key", b"value " * 30, [("h", b"\xff"), ("i", None)])
        yield bytes(builder.build())
    yield with_body(batch([b"x"]), b"\x82SNAPPY\0" + struct.pack(">II", 1, 1), codec=2)


def json_():
    yield json_lines(RECORDS * 2).encode()


def input_():
    feature = {"type": "Feature", "properties": RECORDS[0], "geometry": {"coordinates": [1, 2]}}
    # A row is read in one pass only if it is plain, and some more text follows it.
    plain = 'time,a.b,n\n10:00,"x",-12.5\n10:01,é,7\r\n10:02,,NA\n' + "#" * 64
    files = [
        plain.encode(),
        plain.replace(",", ";").replace(".5", ",5").encode(),
        CSV.encode(),
        ("Title\r\n\r\n" + CSV.replace(",", ";").replace(".5", ",5")).encode("cp1252"),
        CSV.replace(",", "\t").encode("utf-16"),
        gzip.compress(CSV.encode(), mtime=0),
        json_lines(RECORDS).encode(),
        zstandard.compress(json_lines(RECORDS).encode()),
        json.dumps(RECORDS, indent=1).encode("utf-8-sig"),
        json.dumps({"type": "FeatureCollection", "features": [feature] * 2}).encode(),
    ]
    return [b"g" + file for file in files] + [form + f for form in (b"c", b"q") for f in files[:5]]


def avro():
    def logical(kind, meaning, **more):
        return {"type": kind, "logicalType": meaning, **more}

    linked = {"type": "record", "name": "L", "fields": [{"name": "next", "type": ["null", "L"]}]}
    cases = [
        (linked, {"next": {"next": None}}),
        ({"type": "map", "values": {"type": "array", "items": "double"}}, {"k": [1.5]}),
        ({"type": "enum", "name": "E", "symbols": ["A", "B"]}, "B"),
        (["boolean", "float", "string", "bytes"], "text"),
        (logical("bytes", "decimal", precision=9, scale=2), b"\x01\x02"),
        (logical("fixed", "duration", name="D", size=12), bytes(12)),
        (logical("int", "date"), 20000),
        (logical("long", "time-micros"), 5),
        (logical("long", "timestamp-millis"), 1736935200123),
    ]
    for schema, value in cases:
        datum = io.BytesIO()
        fastavro.schemaless_writer(datum, schema, value)
        yield json.dumps(schema).encode() + b"\0" + datum.getvalue()


def parquet_file():
    with tempfile.TemporaryDirectory() as directory:
        varve = Varve(Path(directory))
        varve.run(
            "import", varve.write("in.jsonl", json_lines(RECORDS)), "--table=t", "--time=time"
        )
        return [path.read_bytes() for path in sorted(varve.storage.glob("*/t/**/*.parquet"))]


def parquet_page():
    """Eight rows that are all present, and then values of each kind."""
    levels = struct.pack("<I", 2) + b"\x10\x01"
    for kind in range(4):
        yield bytes([kind, 0, 0, 7, 0, 0]) + levels + bytes([1, 64, 64, 32][kind])
        yield bytes([kind, 1, 0, 7, 1, 8]) + struct.pack("<I4s", 4, b"word") + levels + b"\1\x10\0"
        # Deltas, which only a long may have: as strings they would be places to read from.
        yield bytes([kind, 2, 0, 7, 0, 0]) + levels + b"\x80\x01\x04\x08\x02\x02" + bytes(4)
    yield bytes([2, 3, 0, 7, 0, 0]) + levels + bytes(64)


def time():
    yield from (
        b"2025-01-15T10:00:00.260514+05:30",
        b"20250115T100000Z",
        b"Wed, 15 Jan 2025 10:00:00 GMT",
        b"15/Jan/2025:10:00:00 +0100",
        b"1736935200.5e0",
        b"15-01-25 10:00:00.5 PM +0100\n%d-%m-%y %I:%M:%S.%f %p %z",
    )


def cron():
    return [b"0 1 * * *", b"*/15 1-5,22 1,31 jan-mar mon", b"30 2 29 2 *", b"@daily", b"off"]


if __name__ == "__main__":
    makers = (request, record_batch, json_, input_, avro, parquet_file, parquet_page, time, cron)
    for make in makers:
        folder = Path(sys.argv[1]) / make.__name__.rstrip("_")
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(make()):
            (folder / f"seed-{number}").write_bytes(seed)
