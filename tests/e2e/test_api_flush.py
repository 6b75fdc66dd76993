"""A flush over HTTP is the work of the server's own archiver."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from api_client import Api
from harness import faults, json_lines, wait_until

RECORDS, FLUSH = "/v1/topics/t/records", "/v1/tables/t/flush"
SETTINGS = "topics: {t: {partitions: 2}}\ntables: {t: {aggregation.window-seconds: 3600}}"


def send(api, numbers):
    api.post(RECORDS, json_lines({"n": n} for n in numbers), key="n")


def counts(api):
    sql = "SELECT count(*) AS n, count(DISTINCT n) AS different FROM t"
    return tuple(api.post("/v1/query", sql)["rows"][0].values())


def test_the_running_archiver_does_the_work(varve):
    varve.configure(SETTINGS)
    api = Api(varve.serve())
    send(api, range(20))
    assert [api.post(FLUSH)["rows"] for _ in range(2)] == [20, 0]
    send(api, range(20, 30))
    assert api.post(FLUSH)["rows"] == 10
    send(api, [30])
    api.server.stop()
    assert "reading on" not in api.server.log()
    assert api.server.log().count("committed") == 3
    assert varve.value("SELECT count(*) FROM t") == 31


@pytest.mark.both_drivers
def test_a_flush_covers_new_partitions_and_other_workers(varve):
    varve.configure(SETTINGS)
    api = Api(varve.serve())
    send(api, range(20))
    api.post(FLUSH)
    varve.run("topic", "alter", "t", "--partitions", 4)
    send(api, range(20, 60))
    api.post(FLUSH)
    assert counts(api) == (60, 60)

    if varve.kafka_address:
        other = varve.serve()
        wait_until(lambda: "this worker has partitions" in other.log(), "a share")
    send(api, range(60, 70))
    varve.run("archive", "--once")
    send(api, range(70, 100))
    api.post(FLUSH)
    assert counts(api) == (100, 100)


def test_each_flush_covers_what_came_before_it_while_more_comes(varve):
    varve.configure(SETTINGS)
    api = Api(varve.serve())

    def send_and_find(n):
        send(api, [n])
        rows = api.post(FLUSH)["rows"]
        assert api.post("/v1/query", f"SELECT n FROM t WHERE n = {n}")["rows"] == [{"n": n}]
        return rows

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(send_and_find, range(12))) == 12


def test_a_flush_that_fails_says_why_and_loses_nothing(varve):
    varve.configure(SETTINGS)
    api = Api(varve.serve(env=faults(",".join(["flush.written=error"] * 3))))
    send(api, range(20))
    status, message = api.refusal("POST", FLUSH)
    assert (status, "flush.written" in message) == (500, True)
    api.post(FLUSH)
    assert counts(api) == (20, 20)
