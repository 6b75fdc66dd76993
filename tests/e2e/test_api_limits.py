"""What bounds a request, and that no request holds up the broker or another kind of request."""

import select
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from api_client import FULL, TOKENS, Api, read_reply
from harness import faults, wait_until

NUMBERS = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "
ENDLESS = NUMBERS + "SELECT count(*) FROM c"
QUERY_PLACES, CONNECTIONS = 32, 256


@pytest.fixture
def api(varve):
    return Api(varve.serve())


def raw(api, request):
    with api.connect() as client:
        client.sendall(request.encode("latin-1"))
        return read_reply(client)


def readable(sockets):
    poll = select.poll()
    for each in sockets:
        poll.register(each, select.POLLIN)
    ready = {descriptor for descriptor, _ in poll.poll(0)}
    return [each for each in sockets if each.fileno() in ready]


def begin_endless_query(api):
    """Return once it is running: its thread has used more time than starting takes."""

    def is_running():
        for path in Path(f"/proc/{api.server.process.pid}/task").glob("*/stat"):
            try:
                fields = path.read_text().split()
            except OSError:  # the thread has ended
                continue
            if fields[1] == "(http-client)" and int(fields[13]) >= 5:
                return True
        return False

    connection = api.begin("POST", "/v1/query", ENDLESS, timeout="10m")
    wait_until(is_running, "the query")
    return connection


def test_rows_are_limited(api):
    for options, count in (({}, 1000), ({"limit": 3}, 3)):
        answer = api.post("/v1/query", NUMBERS + "SELECT n FROM c", **options)
        assert (len(answer["rows"]), answer["truncated"]) == (count, True)
    assert not api.post("/v1/query", NUMBERS + "SELECT n FROM c LIMIT 3", limit=3)["truncated"]
    reply = api.request("POST", "/v1/query", NUMBERS + "SELECT n FROM c", format="csv", limit=2)
    assert (reply.body, reply.headers["Varve-Truncated"]) == (b"n\n1\n2\n", "true")
    whole = api.request("POST", "/v1/query", NUMBERS + "SELECT n FROM c LIMIT 2000", format="csv")
    assert (whole.body.count(b"\n"), whole.headers["Varve-Truncated"]) == (2001, "false")


def test_a_file_is_never_cut_short_in_silence(api):
    sql = "VALUES ('small'), (zeroblob(70000000))"
    answer = api.post("/v1/query", sql)
    assert (len(answer["rows"]), answer["truncated"]) == (1, True)
    status, message = api.refusal("POST", "/v1/query", sql, format="csv")
    assert (status, "64 MiB" in message) == (422, True)


def test_time_is_limited(api):
    status, message = api.refusal("POST", "/v1/query", ENDLESS, timeout="50ms")
    assert (status, "50ms" in message) == (504, True)
    few_slow_steps = (
        f"{NUMBERS} SELECT n FROM c WHERE length(randomblob(1e7)) + n > 1e7 + 200 LIMIT 1"
    )
    assert api.refusal("POST", "/v1/query", few_slow_steps, timeout="50ms")[0] == 504
    assert api.refusal("POST", "/v1/query", "SELECT 1", timeout="11m")[0] == 400


@pytest.mark.parametrize(
    "step", ["length(randomblob(1e7 + n))", "instr(large, n)", "length(large)"]
)
def test_time_is_limited_in_a_query_without_a_loop(api, step):
    values = "WITH v AS MATERIALIZED (SELECT 1 AS n, hex(zeroblob(8e6)) AS large)"
    sql = f"{values} SELECT {', '.join([step] * 60)}, json('its end was reached') FROM v"
    assert api.refusal("POST", "/v1/query", sql, timeout="20ms")[0] == 504


def test_a_call_that_could_not_be_stopped_is_refused(api):
    sql = "SELECT instr(hex(zeroblob(2e6)), hex(zeroblob(1e6)) || 'x')"
    status, message = api.refusal("POST", "/v1/query", sql)
    assert (status, "instr could take too long" in message) == (422, True)
    values = "WITH v AS MATERIALIZED (SELECT hex(zeroblob(1e7)) AS large)"
    sql = f"{values} SELECT {', '.join(['large + 1'] * 900)} FROM v"
    status, message = api.refusal("POST", "/v1/query", sql)
    assert (status, "operations could take too long" in message) == (422, True)


def test_a_query_ends_when_its_client_goes(api):
    begin_endless_query(api).close()
    wait_until(lambda: "cancelled /v1/query: its client has left" in api.server.log(), "the end")


def test_a_query_does_not_delay_the_last_flush(varve):
    varve.configure("tables: {t: {aggregation.window-seconds: 3600}}")
    api = Api(varve.serve())
    api.post("/v1/topics/t/records", '{"n": 1}')
    with closing(begin_endless_query(api)) as connection:
        api.server.stop()
        assert connection.getresponse().status == 503
    assert varve.value("SELECT count(*) FROM t") == 1


def test_slow_requests_hold_up_neither_the_broker_nor_other_kinds(varve):
    varve.configure("tables: {t: {}}")
    api = Api(varve.serve(env=faults("store.get@data.parquet=hold:1+,vacuum.planned=hold:1+")))
    api.post("/v1/topics/t/records", '{"n": 1}')
    api.post("/v1/tables/t/flush")
    hold = varve.write("varve-test-hold", "")
    with ExitStack() as stack:

        def begin(*arguments, **options):
            return stack.enter_context(closing(api.begin("POST", *arguments, **options))).sock

        vacuum = begin("/v1/vacuum")
        queries = [
            begin("/v1/query", "SELECT sum(n) FROM t", timeout="10m")
            for _ in range(QUERY_PLACES + 1)
        ]
        begin("/v1/topics/t/records", headers={"Content-Length": "1000"})
        [refused] = wait_until(lambda: readable(queries), "the query that has no place")
        reply = read_reply(refused)
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        queries.remove(refused)

        varve.run("produce", "other", "--raw", stdin="through the broker\n")
        assert varve.run("consume", "other").stdout == "through the broker\n"
        assert api.post("/v1/topics/other/records", "{}")["acknowledged"] == 1
        assert api.post("/v1/tables/t/flush")["rows"] == 0
        for path in ("/readyz", "/metrics", "/v1/status"):
            assert api.request("GET", path).status == 200

        assert readable([vacuum, *queries]) == []
        hold.unlink()
        assert {read_reply(each).status for each in [vacuum, *queries]} == {200}


def test_silent_connections_are_capped_and_make_way(varve):
    varve.configure(TOKENS)
    api = Api(varve.serve(), FULL)
    with ExitStack() as stack:
        silent = [stack.enter_context(api.connect()) for _ in range(CONNECTIONS + 20)]
        assert api.get("/v1")["token"] == "admin"
        assert [each.recv(1) for each in silent[:20]] == [b""] * 20
        threads = list(Path(f"/proc/{api.server.process.pid}/task").iterdir())
        assert len(threads) < CONNECTIONS + 100
        api.server.stop()


def test_a_body_is_refused_before_it_is_sent(varve):
    varve.configure(TOKENS)
    api = Api(varve.serve())
    token = f"Authorization: Bearer {FULL}\r\n"
    for path, headers, status in (
        ("/v1/topics/t/records", "Content-Length: 1000\r\n", 401),
        ("/v1/topics/t/records", "Transfer-Encoding: chunked\r\n", 401),
        ("/v1/topics/t/records", f"{token}Content-Length: {(32 << 20) + 1}\r\n", 413),
        ("/v1/query", f"{token}Content-Length: {(1 << 20) + 1}\r\n", 413),
        ("/v1/query", f"{token}Transfer-Encoding: chunked\r\n\r\n100001", 413),
        ("/v1/vacuum", f"{token}Content-Length: 12\r\n", 400),
        ("/v1/query", f"Cookie: {'x' * (16 << 10)}\r\n", 431),
    ):
        reply = raw(api, f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n")
        assert (reply.status, reply.headers["Connection"]) == (status, "close")
    # A client that does not wait still gets to read why.
    assert api.refusal("POST", "/v1/topics/t/records", b"x" * (8 << 20))[0] == 401


def test_what_a_proxy_could_read_in_another_way_is_refused(api):
    start = "POST /v1/query HTTP/1.1\r\nHost: localhost\r\n"
    for request in (
        start + "Content-Length: 8\r\nContent-Length: 9\r\n\r\nSELECT 1",
        start + "Content-Length: 8\r\nTransfer-Encoding: chunked\r\n\r\nSELECT 1",
        start + "Content-Length: +8\r\n\r\nSELECT 1",
        start + "Content-Length : 8\r\n\r\nSELECT 1",
        start + "A: b\nContent-Length: 8\r\n\r\nSELECT 1",
        start + "A: b\r\n Content-Length: 8\r\n\r\nSELECT 1",
        start + "Transfer-Encoding: gzip, chunked\r\n\r\n8\r\nSELECT 1\r\n0\r\n\r\n",
        start + "Transfer-Encoding: chunked\r\n\r\n7\r\nSELECT 1\r\n0\r\n\r\n",
        start + "Host: other\r\n\r\n",
        "GET /v1 HTTP/1.1\r\n\r\n",
        "GET /v1 HTTP/1.1\nHost: localhost\n\n",
        "GET http://localhost/v1 HTTP/1.1\r\nHost: localhost\r\n\r\n",
    ):
        reply = raw(api, request)
        assert (reply.status, reply.headers["Connection"]) == (400, "close"), request


def test_requests_share_a_connection_however_they_are_split(api):
    query = "POST /v1/query HTTP/1.1\r\nHost: localhost\r\n"
    requests = (
        f"{query}Content-Length: 9\r\n\r\nSELECT 11\r\n"
        "HEAD /v1/topics HTTP/1.1\r\nHost: localhost\r\n\r\n"
        f"{query}Transfer-Encoding: chunked\r\n\r\n3;a=b\r\nSEL\r\n6\r\nECT 22\r\n0\r\nA: b\r\n\r\n"
        "DELETE /v1/topics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    ).encode()
    for step in (1, len(requests)):
        with api.connect() as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for start in range(0, len(requests), step):
                client.sendall(requests[start : start + step])
            _, first, head, second, last = client.makefile("rb").read().split(b"HTTP/1.1 ")
        assert b'[{"11":11}]' in first
        assert (head[:3], head[-4:]) == (b"200", b"\r\n\r\n")
        assert b'[{"22":22}]' in second
        assert (last[:3], b"Allow: GET, HEAD\r\n" in last) == (b"405", True)
