"""What does not become a row."""

import base64
import json

import pytest
from archive_helpers import TIME, archive, configure, produce, reasons, stored

MIB = 1 << 20


def test_a_reject_keeps_the_whole_record_and_says_why(varve):
    configure(varve, top="project: fleet")
    server = varve.serve()
    produce(
        server,
        [
            {"value": b'{"t": "\xff"}', "key": b"k", "headers": [("h", b"v")], "timestamp": 77},
            {"value": '{"t": 1'},
            {"value": b""},
            {"value": "[1]"},
        ],
    )
    server.stop()

    binary, cut, empty, array = varve.rows("rejects", "list", "events")
    assert base64.b64decode(binary["data_base64"]) == b'{"t": "\xff"}'
    assert "byte 8: a string is not UTF-8" in binary["reason"]
    assert (
        cut
        | {
            "project": "fleet",
            "table": "events",
            "topic": "events",
            "partition": 0,
            "offset": 1,
            "data": '{"t": 1',
        }
        == cut
    )
    assert empty["data"] == ""
    assert "not an object" in array["reason"]
    [file] = varve.data.glob("archive/_rejects/fleet/events/*/*.jsonl")
    line = json.loads(file.read_text().splitlines()[0])
    assert (line["key"], line["headers"], line["timestamp_ms"]) == (
        "k",
        [{"key": "h", "value": "v"}],
        77,
    )


def test_rules_see_typed_columns(varve):
    rules = """
    reject:
      - {when: "speed < 0", reason: negative speed}
      - {when: "\\"diag.temp\\" > 90 AND t >= '2025-01-15 10:00'", reason: overheated}
      - {when: "sped < 0", reason: misspelled}
    """
    configure(varve, rules)
    done = archive(
        varve,
        [
            {"speed": 3},
            {"speed": -0.5},
            {"speed": "-2"},
            {"diag": {"temp": 91}},
            {"diag": {"temp": 91}, "t": "2025-01-15T09:59:59Z"},
        ],
    )
    assert reasons(varve) == ["negative speed", "negative speed", "overheated"]
    assert stored(varve, "_offset") == [0, 4]
    assert '"sped"' in done.stderr


@pytest.mark.parametrize("first", [{"speed": 1}, {"speed": "1"}, {"speed": [1]}, {"Speed": 1}])
def test_a_rules_verdict_does_not_depend_on_the_first_value(varve, first):
    configure(varve, "reject: [{when: speed > 200}, {when: fault IS NOT NULL}]")
    speeds = [30, "30", "n/a", 1000, "1000"]
    done = archive(varve, [first, *({"speed": speed} for speed in speeds), {"fault": 1}])
    assert stored(varve, "_offset") == [0, 1, 2, 3]
    assert "warning" not in done.stderr


def test_a_huge_reject_takes_little_more_than_its_size(varve):
    configure(varve, top="topics: {events: {max.message.bytes: 10000000}}")
    controls = b"\x01" * (2 * MIB)
    event = json.dumps({"t": TIME})
    messages = [
        {"value": controls},
        {"value": event, "headers": [("h", b"\x01" * (MIB + 1))]},
        {"value": event, "key": b"k" * (8 * MIB + 1)},
    ]
    server = varve.serve()
    produce(server, messages, **{"message.max.bytes": 9_000_000})
    server.stop()

    value, headers, key = varve.rows("rejects", "list", "events")
    assert base64.b64decode(value["data_base64"]) == controls
    assert "the headers have" in headers["reason"]
    assert "the key has" in key["reason"]
    assert sum(file.stat().st_size for file in varve.data.glob("**/_rejects/**/*.jsonl")) < 13 * MIB


def test_a_rule_that_is_not_sql_is_refused(varve):
    configure(varve, "reject: [{when: 'speed <', reason: slow}]")
    assert "speed <" in archive(varve, code=2).stderr


def test_records_past_the_limits_are_rejected_whole_and_the_rest_goes_on(varve):
    configure(
        varve,
        index=["{name: kind, type: string}"],
        top="archive_memory: 16MiB\ntopics: {events: {max.message.bytes: 10000000}}",
    )
    largest = json.dumps({"t": TIME, "text": ""}).replace('""', '"' + "x" * (8 * MIB - 41) + '"')
    assert len(largest) == 8 * MIB
    values = [
        largest,
        largest + " ",
        '{"a":' + "[" * MIB,
        json.dumps({"t": TIME, "kind": "k" * 1025}),
        json.dumps({"t": TIME}),
    ]
    server = varve.serve()
    produce(server, [{"value": value} for value in values], **{"message.max.bytes": 9_000_000})
    server.stop()
    archive(varve)  # a server that stops reads on for two seconds at most

    assert stored(varve, "_offset") == [0, 4]
    rejects = varve.rows("rejects", "list", "events")
    assert [reject["data"] for reject in rejects] == values[1:4]
    for reject, limit in zip(rejects, ("8388608", "64 levels", "1024"), strict=True):
        assert limit in reject["reason"]


def test_a_damaged_reject_file_is_an_error(varve):
    configure(varve)
    archive(varve, ["broken"])
    [file] = varve.data.glob("archive/_rejects/**/*.jsonl")
    file.write_text(file.read_text().replace("broken", "brokem"))
    assert "checksum" in varve.run("rejects", "list", "events", code=1).stderr
