"""POST /v1/topics/{topic}/records."""

import gzip
import json
import select
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from api_client import Api, read_reply
from harness import faults, json_lines, wait_until

RECORDS = "/v1/topics/t/records"
EVENTS = [{"n": n, "user": f"u{n % 7}"} for n in range(100)]


@pytest.fixture
def api(varve):
    return Api(varve.serve())


def stored(api, topic="t"):
    return api.get(f"/v1/topics/{topic}/records", limit=100000)["records"]


def values(api, topic="t"):
    return [json.loads(each["value"]) for each in stored(api, topic)]


@pytest.mark.both_drivers
def test_each_acks(api):
    for acks, status, count in (
        ("all", 200, "acknowledged"),
        ("1", 200, "acknowledged"),
        ("0", 202, "unconfirmed"),
    ):
        answer = api.post(f"/v1/topics/t{acks}/records", json_lines(EVENTS), status, acks=acks)
        counts = {name: answer[name] for name in ("acknowledged", "unconfirmed", "failed")}
        assert counts == dict.fromkeys(counts, 0) | {count: 100}
        wait_until(lambda topic=f"t{acks}": values(api, topic) == EVENTS, "the records")


def test_only_acks_all_waits_for_the_disk(varve):
    api = Api(varve.serve(env=faults("file.sync@.log=hold:1+")))
    api.post(RECORDS, '{"n": 0}')
    hold = varve.write("varve-test-hold", "")
    waiting = api.begin("POST", RECORDS, '{"n": 1}')
    [segment] = varve.data.glob("log/**/*.log")
    wait_until(lambda: b'{"n": 1}' in segment.read_bytes(), "the write")
    assert api.post("/v1/topics/other/records", '{"n": 2}', acks=1)["acknowledged"] == 1
    assert select.select([waiting.sock], [], [], 0)[0] == []
    hold.unlink()
    assert waiting.getresponse().status == 200
    api.server.kill()
    assert varve.run("consume", "t").stdout == '{"n": 0}\n{"n": 1}\n'


def test_a_failed_write_is_never_a_200(varve):
    api = Api(varve.serve(env=faults("file.sync@.log=error:1+")))
    answer = api.post(RECORDS, json_lines(EVENTS), 503, timeout="1s")
    assert (answer["acknowledged"], answer["failed"] + answer["unconfirmed"]) == (0, 100)


def test_curl_is_enough(api, varve):
    def curl(path, *arguments, **options):
        command = ("curl", "-sS", "--noproxy", "*", "--fail-with-body", *arguments)
        url = f"http://{api.server.http}{path}"
        return json.loads(subprocess.check_output((*command, url), **options))

    many = [{"n": n, "padding": "x" * 1000} for n in range(2000)]  # so that curl sends Expect
    file = varve.write("events.jsonl", json_lines(many))
    assert curl(RECORDS, "-d", '{"n": -1}')["acknowledged"] == 1
    assert curl(RECORDS, "--data-binary", f"@{file}")["acknowledged"] == 2000
    assert curl(RECORDS, "-XPOST", "-T-", input=file.read_bytes())["acknowledged"] == 2000
    assert curl("/v1/topics")["topics"][0]["records"] == 4001
    assert curl("/v1/query", "-d", "SELECT 1 + 1 AS n")["rows"] == [{"n": 2}]


def test_other_formats_give_the_same_records(api):
    rows = "".join(f"{each['n']},{each['user']}\r\n" for each in EVENTS)
    for topic, body, options in (
        ("gzip", gzip.compress(json_lines(EVENTS).encode()), {}),
        ("crlf", "\ufeff" + json_lines(EVENTS).replace("\n", "\r\n\r\n"), {}),
        ("joined", json_lines(EVENTS).replace("\n", ""), {}),  # as curl -d @FILE sends it
        ("array", json.dumps(EVENTS, indent=2), {"input_format": "json"}),
        ("csv", "n,user\r\n" + rows, {"input_format": "csv"}),
    ):
        api.post(f"/v1/topics/{topic}/records", body, key="user", **options)
        assert values(api, topic) == EVENTS
        assert [each["key"] for each in stored(api, topic)] == [each["user"] for each in EVENTS]
    api.post(RECORDS, b"plain\n\xff\n", input_format="raw")
    assert [each.get("value") or each["value_base64"] for each in stored(api)] == ["plain", "/w=="]


def test_a_broken_line_becomes_a_reject(varve):
    varve.configure("tables: {t: {}}")
    api = Api(varve.serve())
    answer = api.post(RECORDS, '{"n": 1}\n{"n": \n{"n": 3}\n')
    assert (answer["acknowledged"], answer["malformed"]) == (3, 1)
    assert "body:2" in answer["first_problem"]
    api.post("/v1/tables/t/flush")
    assert varve.value("SELECT sum(n) FROM t") == 4
    assert [each["data"].strip() for each in api.get("/v1/tables/t/rejects")["rejects"]] == [
        '{"n":'
    ]


def test_a_refused_body_writes_nothing(api):
    api.post(RECORDS, '{"n": 0}')
    good = json_lines(EVENTS)
    for body, options, status, words in (
        ("", {}, 400, "no records"),
        ("n,user\n1,ada\n", {}, 400, "input_format"),
        (json.dumps(EVENTS), {}, 400, "input_format"),
        (good, {"key": "usr"}, 400, '"usr"'),
        (good + json.dumps({"big": "x" * (2 << 20)}), {}, 413, "line 101"),
        (gzip.compress(good.encode())[:-20], {}, 400, "body"),
    ):
        refusal = api.refusal("POST", RECORDS, body, **options)
        assert (refusal[0], words in refusal[1]) == (status, True), refusal
    with api.connect() as client:
        head = f"POST {RECORDS} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(good) + 1}"
        client.sendall(f"{head}\r\n\r\n{good}".encode())
        client.shutdown(socket.SHUT_WR)
        assert read_reply(client).status == 408
    assert values(api) == [{"n": 0}]


@pytest.mark.slow
def test_a_small_body_cannot_unpack_without_end(api):
    body = gzip.compress(json.dumps({"padding": "x" * 100000}).encode() + b"\n") * 3000
    status, message = api.refusal("POST", RECORDS, body)
    assert (status, "unpacks" in message) == (413, True)
    assert api.get("/v1/topics")["topics"] == []


def test_a_topic_is_made_only_where_the_broker_would(varve):
    varve.configure(
        "broker: {auto.create.topics.enable: false}\ntopics: {theirs: {managed: false}}"
    )
    api = Api(varve.serve())
    for topic in ("t", "theirs"):
        assert api.refusal("POST", f"/v1/topics/{topic}/records", "{}")[0] == 404
    for name in ("..", "%2E%2E", "..%2F..%2Fout", "a%00b", "a%0Ab", "x" * 300):
        assert api.refusal("POST", f"/v1/topics/{name}/records", "{}")[0] == 400
    assert api.get("/v1/topics")["topics"] == []


def test_a_topic_that_is_made_again_takes_records(api, varve):
    api.post(RECORDS, '{"n": 1}')
    varve.run("topic", "delete", "t", "--yes")
    api.post(RECORDS, '{"n": 2}')
    assert values(api) == [{"n": 2}]


def test_requests_at_once_are_each_counted_and_stored_once(api):
    def send(n):
        return api.post(RECORDS, json_lines([{"n": n}] * (n + 1)))["acknowledged"]

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(send, range(40))) == list(range(1, 41))
    assert sorted(each["n"] for each in values(api)) == [n for n in range(40) for _ in range(n + 1)]
