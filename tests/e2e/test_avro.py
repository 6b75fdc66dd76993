"""Tables with `format: avro`: what confluent-kafka writes reads back as fastavro reads it."""

import contextlib
import datetime as dt
import http.client
import json
import math
import os
import random
import shutil
import struct
import uuid
from decimal import Decimal

import pytest
from archive_helpers import archive, configure, part_folders, produce, reasons, stored, stored_rows
from avro_oracle import Generator, check_row, fastavro_reads, framed, logical, record
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from harness import free_port, wait_until
from schema_registry import SchemaRegistry
from vacuum_helpers import all_rows, vacuum

# The schema registry is a server of its own.
pytestmark = pytest.mark.peers

MILLIS = logical("long", "timestamp-millis")
T = dt.datetime(2025, 1, 15, 10, 0, 0, 123000, dt.UTC)
SIMPLE = record(t=MILLIS, n="long")
SECRET = "s3cr%40t"


@pytest.fixture
def registry():
    server = SchemaRegistry()
    yield server
    server.close()


def configure_avro(varve, url, table="", **options):
    configure(varve, f"format: avro\n{table}", top=f"schema_registry: {url}", **options)


def send(varve, url, messages):
    """Fill the topic before its table exists, so that the server archives nothing."""
    varve.configure(f"schema_registry: {url}\ntopics: {{events: {{partitions: 1}}}}")
    server = varve.serve()
    produce(server, [m if isinstance(m, dict) else {"value": m} for m in messages])
    server.stop()


def load(varve, registry, messages, table="", **options):
    send(varve, registry.url, messages)
    configure_avro(varve, registry.url, table, **options)
    archive(varve)


def encode(registry, schema, *values):
    number = registry.register(schema)
    return [framed(number, schema, {"t": T} | value) for value in values]


def simple(registry, *numbers):
    return encode(registry, SIMPLE, *({"n": n} for n in numbers))


def serialize(registry, schema, value, headers=None, **settings):
    with SchemaRegistryClient({"url": registry.url}) as client:
        settings["subject.name.strategy.type"] = "TOPIC"
        serializer = AvroSerializer(client, schema, conf=settings)
        return serializer(value, SerializationContext("events", MessageField.VALUE, headers))


def rests(varve):
    return [json.loads(rest or "null") for rest in stored(varve, "_rest")]


@pytest.mark.both_drivers
@pytest.mark.sanitized
def test_confluents_serializer_reads_back_as_fastavro_reads_it(varve, registry):
    fields = {
        "t": (MILLIS, T),
        "micros": (
            logical("long", "timestamp-micros"),
            dt.datetime(1969, 12, 31, 0, 0, 0, 1, dt.UTC),
        ),
        "local": (logical("long", "local-timestamp-millis"), T.replace(tzinfo=None)),
        "day": (logical("int", "date"), dt.date(1, 1, 1)),
        "clock": (logical("long", "time-micros"), dt.time(23, 59, 59, 999999)),
        "price": (
            logical("bytes", "decimal", precision=25, scale=2),
            Decimal("-1234567890123456789.10"),
        ),
        "id": (logical("string", "uuid"), uuid.UUID(int=7)),
        "kind": ({"type": "enum", "name": "Kind", "symbols": ["A", "B"]}, "B"),
        "again": ("shop.Kind", "A"),
        "blob": ("bytes", b"\xff\0"),
        "mac": ({"type": "fixed", "name": "Mac", "size": 2}, b"\1\2"),
        "ratio": ("float", 0.1),
        "big": ("long", -(2**63)),
        "note": (["null", "string"], "é\n"),
        "none": (["null", "string"], None),
        "tags": ({"type": "map", "values": ["null", "int"]}, {"a.b": 1, "": None}),
        "path": ({"type": "array", "items": record("At", when=MILLIS)}, [{"when": T}]),
        "node": (
            record("Node", n="int", next=["null", "Node"]),
            {"n": 1, "next": {"n": 2, "next": None}},
        ),
    }
    schema = record("shop.Event", **{name: kind for name, (kind, _) in fields.items()})
    message = serialize(registry, json.dumps(schema), {name: v for name, (_, v) in fields.items()})
    load(varve, registry, [message])
    [row] = stored_rows(varve)
    check_row(fastavro_reads(schema, message), row)
    assert row["_rest"] is None
    assert [row[name] for name in ("local", "blob", "big")] == [T, b"\xff\0", -(2**63)]
    assert row["tags"] == '{"a.b":1,"":null}'
    assert varve.query(
        "SELECT \"node.next.n\" AS n, hex(blob) AS b FROM events WHERE micros < '1970-01-01'"
    ) == [{"n": 2, "b": "FF00"}]
    varve.run("verify")


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 20))]
)
def test_random_schemas_read_back_as_fastavro_reads_them(varve, registry, seed):
    chance = random.Random(seed + int(os.environ.get("VARVE_TEST_SEED", "0")))
    cases = []
    for i in range(120):
        kind, make = Generator(chance).any(3)
        schema = record(t=MILLIS, **{f"v{i}": kind})
        values = [{f"v{i}": make()} for _ in range(8)]
        cases += [(schema, message) for message in encode(registry, schema, *values)]
    chance.shuffle(cases)
    load(varve, registry, [message for _, message in cases])
    assert reasons(varve) == []
    for (schema, message), row in zip(cases, stored_rows(varve), strict=True):
        check_row(fastavro_reads(schema, message), row)
    assert len(registry.requests) == 120


def test_what_fits_no_column_is_in_rest(varve, registry):
    schema = record(t=logical("long", "timestamp-nanos"), x="double", far=MILLIS)
    nanos = 1736935200123456789
    values = [
        {"t": nanos, "x": math.nan, "far": 2**63 - 1},
        {"t": nanos - 789, "x": -math.inf, "far": 0},
        {"t": nanos - 789, "x": 0.5, "far": -(2**63)},
    ]
    load(varve, registry, encode(registry, schema, *values))
    assert stored(varve, "t") == [T.replace(microsecond=123456)] * 3
    assert stored(varve, "x") == [None, None, 0.5]
    assert rests(varve) == [
        {
            "t": "2025-01-15T10:00:00.123456789Z",
            "x": "NaN",
            "far": "+292278994-08-17T07:12:55.807Z",
        },
        {"x": "-Infinity"},
        {"far": "-292275055-05-16T16:47:04.192Z"},
    ]


def test_a_plain_number_is_a_time_only_where_that_is_declared(varve, registry):
    messages = encode(registry, record(t=MILLIS, a=MILLIS, b=MILLIS), {"a": T, "b": T})
    messages += encode(registry, record(t=MILLIS, a="long", b="long"), {"a": 5, "b": 1736935200123})
    load(varve, registry, messages, "columns: {b: timestamp}")
    assert (stored(varve, "a"), stored(varve, "b")) == ([T, None], [T, T])
    assert rests(varve) == [None, {"a": 5}]


def test_a_union_of_records_says_which_it_was(varve, registry):
    schema = [record("shop.Opened", t=MILLIS), record("shop.Closed", t=MILLIS)]
    number = registry.register(schema)
    names = ["shop.Closed", "shop.Opened"]
    load(varve, registry, [framed(number, schema, (name, {"t": T})) for name in names])
    assert stored(varve, "_type") == names


@pytest.mark.sanitized
def test_evolution(varve, registry):
    old = record(t=MILLIS, n="int", gone="string", s="string", b="bytes")
    new = record(t=MILLIS, n="double", s="bytes", b="string")
    new["fields"].append({"name": "added", "type": ["string", "null"], "default": "unknown"})
    messages = encode(registry, old, {"n": 1, "gone": "x", "s": "a", "b": b"\xff"})
    messages += encode(registry, new, {"n": 2.5, "s": "é".encode(), "b": "é", "added": None})
    last = encode(registry, new, {"n": 3, "s": b"\xff", "b": "", "added": "y"})
    load(varve, registry, messages * 1000 + last)
    assert len(part_folders(varve)) == 1
    names = ("n", "gone", "s", "b", "added", "_rest")
    assert [[row[name] for name in names] for row in stored_rows(varve)[-3:]] == [
        [1.0, "x", "a", b"\xff", None, None],
        [2.5, None, "é", "é".encode(), None, None],
        [3.0, None, None, b"", "y", '{"s":"/w=="}'],
    ]
    varve.run("table", "alter", "events", "--retype", "b=string", "--yes")
    assert stored(varve, "b")[-3:] == [None, "é", ""]
    assert rests(varve)[-3] == {"b": "/w=="}


def test_references_and_an_id_in_a_header(varve, registry):
    registry.register(record("geo.Point", lat="double"), "geo/point")
    point = {"name": "geo.Point", "subject": "geo/point", "version": 1}
    registry.register(record("geo.Leg", to="Point"), "leg", references=[point])
    references = [SchemaReference("geo.Leg", "leg", 1), SchemaReference(**point)]
    schema = Schema(json.dumps(record(t=MILLIS, at="geo.Point", leg="geo.Leg")), "AVRO", references)
    value = {"t": T, "at": {"lat": 1.5}, "leg": {"to": {"lat": 2.5}}}
    headers = []
    bare = serialize(
        registry, schema, value, headers, **{"schema.id.serializer": header_schema_id_serializer}
    )
    load(varve, registry, [serialize(registry, schema, value), {"value": bare, "headers": headers}])
    assert stored(varve, "leg") == [value["leg"]] * 2


def test_attributes_and_rules(varve, registry):
    kind = {"type": "enum", "name": "Kind", "symbols": ["A", "B"]}
    price = logical("bytes", "decimal", precision=9, scale=2)
    schema = record(
        t=MILLIS,
        at=record("At", lat="double", lon="float"),
        kind=kind,
        ok=["null", "boolean"],
        price=price,
        due=MILLIS,
    )
    good = {
        "at": {"lat": 52.52, "lon": 13.405},
        "kind": "B",
        "ok": True,
        "price": Decimal("9.50"),
        "due": T,
    }
    changes = [
        {},
        {"price": Decimal("10.01")},
        {"due": T + dt.timedelta(hours=1)},
        {"at": {"lat": math.nan, "lon": 0}},
    ]
    load(
        varve,
        registry,
        encode(registry, schema, *(good | change for change in changes)),
        "reject:\n- {when: 'price > 10', reason: dear}\n"
        "- {when: \"due > '2025-01-15 10:30'\", reason: late}",
        timewindow="{name: t, type: timewindow, duration: 10m, format: '%d/%m/%Y'}",
        index=[
            "{name: tile, type: heretile, zoom: 10, lat: at.lat, lon: at.lon}",
            "{name: kind, type: string}",
            "{name: ok, type: bool}",
        ],
    )
    assert varve.query(
        "SELECT tile = heretile(52.52, 13.405, 10) AS tile, kind, price FROM events WHERE ok"
    ) == [{"tile": 1, "kind": "B", "price": "9.50"}]
    assert stored(varve, "t") == [T]
    assert reasons(varve) == [
        "dear",
        "late",
        'field "at.lat" is "NaN", which is not a latitude from -90 to 90',
    ]


def test_a_local_event_time_is_in_the_windows_zone(varve, registry):
    schema = record(t=logical("long", "local-timestamp-micros"), n="int")
    messages = encode(registry, schema, {"t": T.replace(tzinfo=None), "n": 4})
    window = "{name: t, type: timewindow, duration: 10m, zone: Europe/Berlin}"
    load(varve, registry, messages, timewindow=window, index=["{name: n, type: int}"])
    assert [(row["t"], row["n"]) for row in stored_rows(varve)] == [(T - dt.timedelta(hours=1), 4)]


def test_rejects_and_their_replay(varve, registry):
    [good] = simple(registry, 1)
    lost = {"name": "X", "subject": "lost", "version": 1}
    unusable = [
        registry.register('syntax = "proto3";', schemaType="PROTOBUF"),
        registry.register('"Nowhere"'),
        registry.register('"X"', references=[lost]),
    ]
    later = record(t=MILLIS, n="int")
    expected = {
        b"": "too short for a schema id",
        b'{"t":1}': "the magic byte is 0x7b, not 0",
        good[:-1]: "the data ends too soon",
        good + b"\0": "more data after the value",
        struct.pack(">bi", 0, unusable[0]): "it is a PROTOBUF schema",
        struct.pack(">bi", 0, unusable[1]): 'type "Nowhere" is not defined',
        struct.pack(">bi", 0, unusable[2]): 'reference to "lost" version 1',
        framed(5, later, {"t": T, "n": 2}): "schema 5: the schema registry does not have it",
    }
    load(varve, registry, [*expected, None, good])
    for reason, part in zip(reasons(varve), expected.values(), strict=True):
        assert part in reason
    assert registry.register(later) == 5
    registry.fault = 503, ""
    assert "HTTP 503" in varve.run("rejects", "replay", "events", code=1).stderr
    registry.fault = None
    [totals] = varve.rows("rejects", "replay", "events")
    assert (totals["replayed"], totals["still_rejected"]) == (1, len(expected) - 1)
    assert stored(varve, "n") == [2, 1]


@pytest.mark.sanitized
def test_the_cache_and_a_schemas_size_are_bounded(varve, registry):
    def large(name, count):
        symbols = [f"{name}{i}" for i in range(count)]
        return record(t=MILLIS, kind={"type": "enum", "name": "Kind", "symbols": symbols})

    # Each takes about 4 MB when parsed.
    numbers = [registry.register(large(name, 100_000)) for name in "ABCDEF"]
    numbers += [numbers[-1], numbers[-2], numbers[0], registry.register(large("G", 200_000))]
    load(varve, registry, [struct.pack(">bi", 0, number) + b"\0\2" for number in numbers])
    assert stored(varve, "kind") == [f"{name}1" for name in "ABCDEFFEA"]
    assert [path.rpartition("/")[2] for _, path in registry.requests] == list("12345617")
    assert reasons(varve) == ["schema 7: the schema is over the limit of 2 MiB"]


@pytest.mark.parametrize("table_format", ["avro", "json"])
def test_framed_json(varve, registry, table_format):
    number = registry.register({"type": "object"}, schemaType="JSON")
    message = struct.pack(">bi", 0, number) + b'{"t":"2025-01-15","n":1}'
    send(varve, registry.url, [message, message[:-1], *simple(registry, 2)])
    configure(varve, f"format: {table_format}", top=f"schema_registry: {registry.url}")
    archive(varve)
    assert "invalid JSON" in reasons(varve)[0]
    if table_format == "avro":
        assert stored(varve, "n") == [1, 2]
    else:
        assert stored(varve, "n") == [1]
        assert "needs format: avro" in reasons(varve)[1]
        assert registry.requests == []


def test_a_failing_registry_ends_a_command_and_costs_no_record(varve, registry):
    registry.login = "ann:s3cr@t"
    send(varve, registry.url, simple(registry, 1, 2))
    url = f"http://ann:{SECRET}@{registry.address}"
    closed = f"127.0.0.1:{free_port()}"
    for address, fault, cause in [
        (f"http://ann:{SECRET}@{closed}", None, closed),
        (f"http://ann:{SECRET}x@{registry.address}", None, "access is denied (HTTP 401)"),
        (f"{url}/elsewhere", None, "(HTTP 404) is not a schema registry's"),
        (url, (200, "<html>"), "(HTTP 200) is not a schema registry's"),
        (url, (500, {"error_code": 50001}), "it answers HTTP 500"),
    ]:
        configure_avro(varve, address)
        registry.fault = fault
        result = archive(varve, code=None)
        [line] = [line for line in result.stderr.splitlines() if not line.startswith("hint: ")]
        assert result.returncode != 0
        assert line.startswith('error: cannot archive table "events": cannot fetch schema 1')
        assert cause in line
        assert "s3cr" not in result.stderr
    configure(varve, "format: avro")
    assert "no schema_registry is set" in archive(varve, code=2).stderr
    configure_avro(varve, url + "/")
    registry.fault = None
    archive(varve)
    assert (stored(varve, "n"), reasons(varve)) == ([1, 2], [])


@pytest.mark.sanitized
def test_a_server_waits_for_the_registry_and_for_nothing_else(varve, registry):
    window = "aggregation.window-seconds: 1"
    varve.configure(f"""
        schema_registry: {registry.url}
        tables:
          events: {{format: avro, {window}}}
          bytes: {{format: raw, topic: events, {window}}}
        topics: {{events: {{partitions: 1}}}}""")
    server = varve.serve()

    def add(schema):
        produce(server, [{"value": message} for message in encode(registry, schema, {"n": 1})])

    def wait_for(table, count):
        wait_until(lambda: varve.value(f"SELECT count(*) FROM {table}") == count, table)

    add(SIMPLE)
    wait_until(lambda: registry.requests, "a request")
    wait_for("events", 1)
    registry.fault = 503, ""
    add(SIMPLE)
    add(record(t=MILLIS, n="int"))
    wait_for("bytes", 3)
    wait_for("events", 2)
    wait_until(lambda: "it answers HTTP 503" in server.log(), "the log")
    [problem] = wait_until(lambda: varve.rows("status")[0]["problems"], "the problem")
    assert problem["message"].startswith('table "events": its archiving is stalled')
    assert problem["message"].endswith("it answers HTTP 503")
    registry.fault = None
    wait_for("events", 3)
    wait_until(lambda: varve.rows("status")[0]["healthy"], "health")

    registry.hangs = True
    add(record(t=MILLIS, n="float"))
    wait_until(lambda: registry.requests[-1] == ("GET", "/schemas/ids/3"), "a request")
    wait_for("bytes", 4)
    server.stop()
    registry.hangs = False
    archive(varve)
    assert (stored(varve, "_offset"), reasons(varve)) == ([0, 1, 2, 3], [])


def test_live_rows_and_repair(varve, registry):
    schema = record(t=MILLIS, due=MILLIS, blob="bytes")
    send(varve, registry.url, encode(registry, schema, {"due": T, "blob": b"\xff"}))
    configure_avro(varve, registry.url)
    live = ("query", "--live", "SELECT * FROM events")
    registry.fault = 403, ""
    assert "access is denied" in varve.run(*live, code=2).stderr
    registry.fault = None
    [row] = varve.rows(*live)
    archive(varve)
    assert varve.query(live[-1]) == [row]

    before = all_rows(varve)
    shutil.rmtree(part_folders(varve)[0])
    registry.fault = 503, ""
    result = varve.run("vacuum", "partitions", code=1)
    assert "HTTP 503" in result.stdout + result.stderr
    registry.fault = None
    [finding] = vacuum(varve)
    assert finding["action"].startswith("archived again from the topic")
    assert all_rows(varve) == before


@pytest.mark.sanitized
def test_live_rows_over_http(varve, registry):
    configure_avro(varve, registry.url, "aggregation.window-seconds: 3600")
    server = varve.serve()
    produce(server, [{"value": message} for message in simple(registry, 3, 4)])
    with contextlib.closing(http.client.HTTPConnection(server.http)) as client:
        sql = "SELECT sum(n) AS total FROM events"
        client.request(
            "POST", "/v1/query?live=true&format=csv", sql, {"Content-Type": "text/plain"}
        )
        assert client.getresponse().read().split() == [b"total", b"7"]
    assert varve.value("SELECT count(*) FROM events") == 0


def test_restore_needs_the_bytes(varve, registry):
    messages = simple(registry, 1, 2)
    load(varve, registry, messages[:1])
    configure_avro(varve, registry.url, "keep_raw: true")
    server = varve.serve()
    produce(server, [{"value": messages[1], "partition": 0}])
    server.stop()
    archive(varve)
    restore = ("restore", "events", "--to", "again")
    assert "archived without keep_raw" in varve.run(*restore, code=2).stderr
    varve.run(*restore, "--where", "_value IS NOT NULL")
    assert (
        varve.run("consume", "again").stdout.encode(errors="surrogateescape") == messages[1] + b"\n"
    )


def test_restore_as_json_gives_what_consume_decodes(varve, registry):
    price = logical("bytes", "decimal", precision=9, scale=2)
    tags = {"type": "map", "values": "int"}
    schema = record(t=MILLIS, blob="bytes", price=price, x="double", at=record("At", tags=tags))
    value = {"blob": b"\xff\0", "price": Decimal("-1.50"), "at": {"tags": {"a": 1}}}
    first, second = encode(registry, schema, value | {"x": 0.5}, value | {"x": math.inf})
    headers = [("__value_schema_id", second[:5]), ("trace", b"7")]
    load(varve, registry, [first, {"value": second[5:], "key": b"k", "headers": headers}])
    varve.run("restore", "events", "--to", "again", "--json")

    def values(rows):
        parsed = [json.loads(row["value"]) for row in rows]
        return [each | {"t": dt.datetime.fromisoformat(each["t"])} for each in parsed]

    restored = varve.rows("consume", "again")
    assert values(restored) == values(varve.rows("consume", "events", "--avro"))
    assert values(restored)[0]["blob"] == "/wA="
    assert restored[1]["key"] == "k"
    assert [header["key"] for header in restored[1]["headers"]] == ["trace"]


def test_consume_import_and_produce(varve, registry):
    load(varve, registry, simple(registry, 1))
    assert "format avro" in varve.run("produce", "events", "--raw", stdin="text\n").stderr
    result = varve.run("consume", "events", "--avro")
    text = '{"t":"2025-01-15T10:00:00.123Z","n":1}'
    assert result.stdout == f"{text}\ntext\n"
    assert "offset 1 of partition 0: not in Confluent's framing" in result.stderr
    assert [row["value"] for row in varve.rows("consume", "events", "--avro")] == [text, "text"]
    path = varve.write("rows.jsonl", '{"t":"2025-01-15"}\n')
    assert "import sends JSON" in varve.run("import", path, "--table", "events", code=2).stderr
