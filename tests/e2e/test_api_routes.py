"""Every route of /v1: against the OpenAPI file, against its command, and with each token."""

import csv
import io
import json

import pytest
from api_client import FULL, OPERATIONS, READ, SPEC, TOKENS, Api, needs_full_access, resolve
from harness import Varve, json_lines, wait_until
from kafka_cluster import ON_KAFKA
from openapi_spec_validator import OpenAPIV31SpecValidator

SETTINGS = """
allotment: 5GiB
topics:
  trips: {partitions: 2, retention.hours: 4, retention.bytes: 200MB, expect: {rate: 1MB/s}}
tables:
  trips:
    aggregation.window-seconds: 3600
    index:
      - {name: at, type: timewindow, duration: 10m}
      - {name: tile, type: heretile, zoom: 10, lat: lat, lon: lon}
    reject: [{when: "n < 0", reason: below 0}]
"""
MARKUP = '<img src=x onerror="alert(1)">\u001b[31m\u2028'
TRIPS = [
    {"n": n, "at": f"2025-01-15T10:{n:02}:00Z", "lat": 52 + n % 3, "lon": 4, "note": MARKUP}
    for n in range(60)
]
UNFIT = [{"at": "soon"}, {"at": "later"}, TRIPS[0] | {"n": -1}]
NAMES = {"topic": "trips", "table": "trips", "group": "readers"}
BODIES = {"/v1/query": "SELECT 1", "/v1/topics/{topic}/records": '{"n": 1}'}
TOPIC, TABLE = "/v1/topics/trips", "/v1/tables/trips"


def stock(varve):
    varve.configure(SETTINGS + TOKENS)
    api = Api(varve.serve(), FULL)
    for records in (TRIPS[:30], TRIPS[30:] + UNFIT):
        api.post(f"{TOPIC}/records", json_lines(records), key="n")
        api.post(f"{TABLE}/flush")
    api.post(f"{TABLE}/merge")
    api.post("/v1/vacuum")
    varve.run("consume", "trips", "--group", "readers", "--count", 10)
    return api


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    varve = Varve(tmp_path_factory.mktemp("api"))
    yield varve, stock(varve)
    varve.close()


@pytest.fixture
def api(stocked):
    return stocked[1]


@pytest.fixture
def command(stocked):
    return stocked[0].rows


def call(api, route, **parameters):
    """A valid request, which leaves the trips as they are."""
    method, pattern = route
    names = NAMES | {"topic": "spare"} if method == "POST" else NAMES
    body = BODIES.get(pattern) if method == "POST" else None
    return api.request(method, pattern.format(**names), body, **parameters)


def test_the_file_is_valid_openapi_and_has_the_server_s_routes(api):
    OpenAPIV31SpecValidator(SPEC).validate()
    assert api.get("/v1/openapi.json") == SPEC
    served = {
        (each["method"], each["path"]): (set(each["parameters"].split()), each["access"])
        for each in api.get("/v1")["routes"]
    }
    assert served == {
        route: (
            {
                p["name"]
                for p in map(resolve, operation.get("parameters", []))
                if p["in"] == "query"
            },
            "full" if needs_full_access(route) else "read",
        )
        for route, operation in OPERATIONS.items()
    }


@pytest.mark.parametrize("route", OPERATIONS, ids=" ".join)
def test_a_route_with_each_token(api, route):
    for token in (None, "wrong-0123456789abcdef", FULL[:-1], FULL + "0"):
        reply = call(Api(api.server, token), route)
        assert (reply.status, reply.json["error"]["code"]) == (401, "unauthorized")
        assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    changes = route[0] == "POST" and route[1] != "/v1/query"
    assert call(Api(api.server, READ), route).status == (403 if changes else 200)
    assert call(api, route).status == 200


@pytest.mark.parametrize("route", OPERATIONS, ids=" ".join)
def test_a_route_names_what_is_wrong(api, route):
    assert '"dryrun"' in call(api, route, dryrun="true").json["error"]["message"]
    for parameter in map(resolve, OPERATIONS[route].get("parameters", [])):
        name = parameter["name"]
        if parameter["in"] == "query" and name not in ("where", "key", "reason", "attribute"):
            reply = call(api, route, **{name: "nonsense"})
            assert (reply.status, f'"{name}"' in reply.json["error"]["message"]) == (400, True)
    if "{" in route[1] and route != ("POST", "/v1/topics/{topic}/records"):
        status, message = api.refusal(route[0], route[1].format(**dict.fromkeys(NAMES, "absent")))
        assert (status, "absent" in message) == (404, True)


@pytest.mark.parametrize(
    "varve", [pytest.param("servers", marks=ON_KAFKA, id="kafka")], indirect=True
)
@pytest.mark.sanitized
def test_every_route_on_kafka_s3_and_postgresql(varve):
    api = stock(varve)
    for route in OPERATIONS:
        assert call(api, route).status == 200, route
    assert len(api.get(f"{TOPIC}/records", limit=100)["records"]) == 63
    assert api.post("/v1/query", "SELECT sum(n) AS n FROM trips")["rows"] == [{"n": 1770}]
    api.server.stop()


@pytest.mark.parametrize(
    ("path", "member", "arguments"),
    [
        ("/v1/topics", "topics", "topic list"),
        ("/v1/groups", "groups", "group list"),
        ("/v1/tables", "tables", "table list"),
        (f"{TABLE}/parts", "parts", "table parts trips"),
        (f"{TABLE}/index", "rows", "table index trips"),
        (f"{TABLE}/rejects", "rejects", "rejects list trips"),
    ],
)
def test_a_list_is_its_command_s(api, command, path, member, arguments):
    listed = api.get(path)[member]
    assert listed
    assert listed == command(*arguments.split())


def test_the_plan_and_its_findings_are_the_commands(varve):
    varve.run("topic", "create", "trips", "--partitions", 2, "--set", "retention.bytes=1GB")
    varve.configure(SETTINGS)
    plan = Api(varve.serve()).get("/v1/plan", changes="true")
    assert plan["topics"][0]["action"] == "alter"
    assert plan["topics"] == varve.rows("plan")
    assert plan["findings"] == varve.rows("check")
    assert "bytes-before-hours" in {each["code"] for each in plan["findings"]}


def test_a_topic_has_its_limits_holds_groups_and_segments(api):
    topic = api.get(TOPIC)
    settings = {each["setting"]: each["value"] for each in topic["settings"]}
    assert (settings["retention.ms"], settings["retention.bytes"]) == ("14400000", "200000000")
    assert (topic["records"], topic["tables"]) == (63, [{"table": "trips"}])
    assert all("trips" in each["holder"] for each in topic["partitions"])
    assert sum(each["offset"] or 0 for each in topic["groups"] if each["group"] == "readers") == 10
    assert api.get("/v1/groups/readers")["lag"] == 53
    segments = api.get(f"{TOPIC}/segments")["segments"]
    assert sum(each["next_offset"] - each["first_offset"] for each in segments) == 63
    assert sum(each["bytes"] for each in segments) == topic["bytes"]


def test_records_come_in_pages(api, command):
    everything = command("consume", "trips")
    for partition in (0, 1):
        own = [each for each in everything if each["partition"] == partition]
        found, page = [], {"truncated": True, "partitions": [{"next_offset": "earliest"}]}
        while page["truncated"]:
            start = {"from": page["partitions"][0]["next_offset"]}
            page = api.get(f"{TOPIC}/records", partition=partition, limit=7, **start)
            found += page["records"]
        assert found == own
        last = api.get(f"{TOPIC}/records", limit=6)["records"]
        assert [each for each in last if each["partition"] == partition] == own[-3:]
    assert api.get(f"{TOPIC}/records", **{"from": "latest"})["records"] == []


def test_windows_and_tiles_count_every_row(api):
    assert [each["rows"] for each in api.get(f"{TABLE}/windows")["windows"]] == [10] * 6
    hours = api.get(f"{TABLE}/windows", step="1h", where="at >= '2025-01-15 10:20'")["windows"]
    assert hours == [{"start": "2025-01-15T10:00:00.000000Z", "rows": 40}]
    assert api.refusal("GET", f"{TABLE}/windows", step="15m")[0] == 400
    tiles = api.get(f"{TABLE}/tiles")["tiles"]
    for lat in (52, 53, 54):
        inside = [t for t in tiles if t["south"] <= lat < t["north"] and t["west"] <= 4 < t["east"]]
        assert [each["rows"] for each in inside] == [20]
    assert [each["rows"] for each in api.get(f"{TABLE}/tiles", zoom=2)["tiles"]] == [60]


def test_a_merge_is_listed_with_its_sizes(api):
    [merge] = api.get(f"{TABLE}/merges")["merges"]
    [part] = api.get(f"{TABLE}/parts")["parts"]
    assert (merge["parts"], merge["rows"], merge["bytes_after"]) == (2, 60, part["bytes"])
    assert sum(merge["part_bytes"]) == merge["bytes_before"]


def test_rejects_are_counted_and_chosen_by_reason(api):
    times, rule = api.get(f"{TABLE}/reject-reasons")["reasons"]
    assert (times["count"], rule["count"], rule["reason"]) == (2, 1, "below 0")
    chosen = api.get(f"{TABLE}/rejects", reason=times["reason"])["rejects"]
    assert {json.loads(each["data"])["at"] for each in chosen} == {"soon", "later"}
    assert api.get(f"{TABLE}/rejects", reason=times["reason"], skip=1)["rejects"] == chosen[1:]


def test_a_what_if_is_the_plan_of_such_a_file(api, varve):
    varve.configure(
        "topics:\n  trips: {partitions: 5, retention.ms: 5400000, retention.bytes: 3GiB,"
        " expect: {rate: 2MB/s}}"
    )
    [planned] = varve.rows("plan")
    supposed = api.get(f"{TOPIC}/what-if", hours=1.5, bytes="3GiB", partitions=5, rate="2MB/s")
    shared = planned.keys() & supposed.keys() - {"traffic", "allotment_bytes"}
    assert {"max_bytes", "total_max_bytes", "full_bytes", "oldest_seconds"} < shared
    assert {name: supposed[name] for name in shared} == {name: planned[name] for name in shared}
    peak = max(point["bytes"] for point in supposed["curve"])
    assert 0.9 * planned["full_bytes"] < peak <= planned["full_bytes"]

    plan = api.get("/v1/plan", changes="true")
    assert (plan["topics"][0]["action"], plan["allotment_bytes"]) == ("none", 5 << 30)
    assert api.get(f"{TOPIC}/what-if")["max_bytes"] == plan["max_bytes"]
    endless = api.get(f"{TOPIC}/what-if", hours=-1, bytes=-1, rate=1000, span="100s", points=3)
    assert endless["max_bytes"] is None
    assert [point["oldest_seconds"] for point in endless["curve"]] == [0, 50, 100]


def test_history_follows_the_table(api):
    size = api.get(TABLE)["bytes"]
    wait_until(lambda: api.get("/v1/history")["samples"][-1]["table_bytes"] == size, "a sample")


def test_a_query_gives_rows_and_what_it_read(api, command):
    sql = "SELECT n, at, note FROM trips WHERE n > 50 ORDER BY n"
    answer = api.post("/v1/query", sql)
    assert answer["rows"] == command("query", sql)
    assert answer["rows"][0]["note"] == MARKUP
    assert 0 < answer["bytes_read"] <= answer["bytes_total"]
    assert api.post("/v1/query", json.dumps({"sql": sql}))["rows"] == answer["rows"]
    twice = api.post("/v1/query", "SELECT 1 << 60 AS a, 2 AS a", big_integers="string")
    assert twice["rows"] == [{"a": str(1 << 60), "a_2": 2}]


def test_csv_stays_text_in_a_spreadsheet(api):
    formulae = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", '=HYPERLINK("a","b")']
    plain = ["-5", 'a,"b"\nc', "a;=1", "é"]
    rows = ", ".join(f"('{text}')" for text in formulae + plain)
    reply = api.request(
        "POST", "/v1/query", f'SELECT column1 AS "=name" FROM (VALUES {rows})', format="csv"
    )
    cells = [cell for [cell] in csv.reader(io.StringIO(reply.body.decode(), newline=""))]
    assert cells == [f"'{text}" for text in ["=name", *formulae]] + plain
    assert reply.headers["Content-Disposition"].startswith("attachment")


def test_dry_runs_change_nothing_and_jobs_say_who_asked(varve):
    varve.configure("partition_vacuum_grace: 0s" + SETTINGS + TOKENS)
    api = Api(varve.serve(), FULL)
    api.post(f"{TOPIC}/records", json_lines(TRIPS))
    assert api.post("/v1/query", "SELECT count(*) AS n FROM trips")["rows"] == [{"n": 0}]
    live = api.post("/v1/query", "SELECT count(*) AS n FROM trips", live="true")
    assert live["rows"] == [{"n": 60}]
    assert api.post(f"{TABLE}/flush")["rows"] == 60
    api.post(f"{TOPIC}/records", json_lines(TRIPS))
    api.post(f"{TABLE}/flush")

    for options, action, parts in (({"dry_run": "true"}, "would merge", 2), ({}, "merged", 1)):
        assert [s["action"] for s in api.post(f"{TABLE}/merge", **options)["steps"]] == [action]
        assert api.get(TABLE)["parts"] == parts

    orphan = varve.storage / "default/trips/data/2025-01-15/00000000-0000-4000-8000-000000000000"
    orphan.mkdir()
    (orphan / "data.parquet").write_bytes(b"left over")
    for options, runs in (({"dry_run": "true"}, 0), ({}, 1)):
        assert orphan.exists()
        findings = api.post("/v1/vacuum", kind="partitions", **options)["findings"]
        assert [each["bytes"] for each in findings if each["kind"] == "orphan"] == [9]
        assert len(api.get("/v1/vacuum/runs")["runs"]) == runs
    assert not orphan.exists()
    assert api.server.log().count('token "admin" asked to') == 2
