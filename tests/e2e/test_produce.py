"""`varve produce`."""

import signal
import subprocess

from harness import json_lines, wait_until


def test_keys_are_placed_as_java_places_them(varve):
    # Kafka's murmur2 of each key.
    hashes = {"21": -973932308, "foobar": -790332482, "abc": 479470107}
    varve.run("topic", "create", "t", "--partitions", 7)
    varve.write("f", json_lines({"User": {"id": key}} for key in (21, "foobar", "abc")))
    assert 'did you mean "User.id"' in varve.run("produce", "t", "f", "--key", "id", code=2).stderr
    varve.run("produce", "t", "f", "--key", "user.id")
    placed = {record["key"]: record["partition"] for record in varve.rows("consume", "t")}
    assert placed == {key: (value & 0x7FFFFFFF) % 7 for key, value in hashes.items()}


def test_json_lines_and_raw_lines_arrive_byte_for_byte(varve):
    lines = '{ "a" : 1.50, "b":"\\u00e9" }\n{"a":\n{"a":2}\n'
    varve.run("produce", "json", stdin=lines)
    assert varve.run("consume", "json").stdout == lines
    varve.run("produce", "raw", "--raw", stdin=b"a,b\n 1,\xff\n")
    assert varve.run("consume", "raw").stdout == "a,b\n 1,\udcff\n"


def test_settings_come_from_the_file_and_flags_beat_them(varve):
    varve.configure("topics: {t: {producer: {acks: 0}}}\n")

    def totals(*flags):
        [row] = varve.rows("produce", "t", *flags, stdin="{}\n{}\n")
        return row["acknowledged"], row["failed"], row["unconfirmed"]

    assert totals() == (0, 0, 2)
    assert totals("--acks", "all") == totals("-X", "acks=1") == (2, 0, 0)
    assert "lingr" in varve.run("produce", "t", "-X", "lingr=1", stdin="{}", code=2).stderr


def test_a_record_past_the_topics_limit_fails_alone(varve):
    lines = json_lines([{"a": 1}, {"a": "x" * (2 << 20)}, {"a": 3}])
    result = varve.run("produce", "t", stdin=lines, code=1)
    assert "stdin:2:" in result.stderr
    assert "2 acknowledged, 1 failed, 0 unconfirmed" in result.stdout
    assert varve.run("consume", "t").stdout == json_lines([{"a": 1}, {"a": 3}])


def test_records_flow_from_a_pipe_that_stays_open(varve):
    varve.run("topic", "create", "t")
    producer = varve.start("produce", "t", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    for text, last in ((b"a;b\n1,5;x\n", '{"a":1.5,"b":"x"}\n'), (b"2;y\n3;", '{"a":2,"b":"y"}\n')):
        producer.stdin.write(text)
        wait_until(lambda last=last: varve.run("consume", "t").stdout.endswith(last), "the record")
    producer.send_signal(signal.SIGINT)
    assert b"2 acknowledged" in producer.stdout.read()
    assert producer.wait() == -signal.SIGINT
