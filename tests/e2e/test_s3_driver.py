"""The S3 driver: what it asks of the server, and what it does when the network is bad."""

import itertools
import math
import ssl
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import s3_proxy
from archive_helpers import archive, send
from certificates import Authority
from harness import ROOT, faults, free_port
from s3_lake import CHECKS_KEYS, lake_of, noise, variables_of
from s3_proxy import Reply, meet
from vacuum_helpers import ONE_SNAPSHOT, hours_later, summary

pytestmark = pytest.mark.peers

FINISH = "CompleteMultipartUpload"
NO_GRACE = "partition_vacuum_grace: 0s\nlog_vacuum_max_age: 0s\nrejects_vacuum_max_age: 0s"


@pytest.fixture
def lake(varve, s3_server):
    with lake_of(varve, s3_server) as lake:
        yield lake


def requests_for(lake, operation, name):
    return [r for r in lake.proxy.requests if r.operation == operation and name in r.path]


def make_parts(varve, count):
    """One flush, with a part for each of so many days."""
    archive(varve, [{"t": 1736935200 + n * 86400, "n": n, "kind": f"k{n}"} for n in range(count)])


def test_the_conformance_suite_passes(s3_server):
    location = s3_server.new_location()
    done = subprocess.run(
        ROOT / "build" / "sanitize" / "tests" / "unit" / "table_store_peer_s3",
        env=s3_server.environment() | {"VARVE_TEST_S3": location},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert s3_server.unfinished_uploads(location) == []


def test_the_bucket_is_in_the_path_or_in_the_host(lake):
    lake.round_trip()
    assert all(request.path.startswith("/lake") for request in lake.proxy.requests)
    lake.proxy.take_counts()
    host = f"s3.localhost:{lake.proxy.port}"
    lake.configure({"endpoint": f"http://{host}/", "addressing": "virtual"})
    lake.round_trip()
    lake.varve.run("vacuum")
    assert {request.headers["host"] for request in lake.proxy.requests} == {f"lake.{host}"}
    assert not any(request.path.startswith("/lake") for request in lake.proxy.requests)


@pytest.mark.sanitized
def test_https_needs_a_trusted_certificate(varve, s3_server, tmp_path):
    authority = Authority(tmp_path)
    authority.issue("s3")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "s3.pem", tmp_path / "s3.key")
    with lake_of(varve, s3_server, tls) as lake:
        assert f"cannot trust {lake.proxy.endpoint}" in lake.failure()
        lake.round_trip({"AWS_CA_BUNDLE": str(authority.root)})


@CHECKS_KEYS
@pytest.mark.parametrize("has_worked", [False, True], ids=["at first", "later"])
def test_a_wrong_setting_is_one_line_that_names_it(lake, has_worked):
    if has_worked:
        lake.round_trip()
    closed = f"127.0.0.1:{free_port()}"
    for variable, value, words in [
        ("AWS_SECRET_ACCESS_KEY", "hunter2", "not accept the secret access key from the AWS_*"),
        ("AWS_ACCESS_KEY_ID", "AKIANOBODY", "not accept the access key id from the AWS_*"),
        ("AWS_SESSION_TOKEN", "hunter3", "the session token from the AWS_* variables"),
        ("AWS_SECRET_ACCESS_KEY", "", "AWS_SECRET_ACCESS_KEY is not set"),
        ("AWS_REGION", "us-east-2", "is in the region eu-west-1, not in us-east-2"),
        ("AWS_REGION", "eu west", '"eu west" is not the name of a region'),
        ("AWS_PROFILE", "nobody", 'no AWS profile "nobody"'),
        ("AWS_ENDPOINT_URL", closed, f'"{closed}" is not a plain http'),
        ("AWS_ENDPOINT_URL", f"http://me:hunter4@{closed}", f'"http://{closed}" is not a plain'),
        ("AWS_ENDPOINT_URL", f"http://{closed}", f"cannot reach http://{closed}/lake"),
    ]:
        lake.proxy.take_counts()
        message = lake.failure(env={variable: value})
        assert words in message
        assert "hunter" not in message
        assert lake.proxy.take_counts().total() <= 3, "a refusal is not worth retrying"
    lake.location = "s3://laek/varve"
    lake.configure()
    assert 'there is no bucket "laek"' in lake.failure()


def test_a_server_that_is_not_s3_has_lost_nothing(lake):
    make_parts(lake.varve, 1)
    for reply in (Reply(404, b"<html>Not Found</html>"), Reply(200, b"<html>Welcome</html>")):
        lake.proxy.calm()
        lake.proxy.inject(lambda _, reply=reply: reply, containing="/data", times=math.inf)
        assert "names an S3 server" in lake.varve.run("vacuum", "partitions", code=1).stderr
    lake.proxy.calm()
    assert lake.varve.rows("vacuum", "partitions") == []


@pytest.mark.parametrize(
    "fault",
    ["fail", "throttle", "lose_request", "lose_reply", "cut_reply", "stall"],
)
def test_a_request_is_tried_again(lake, fault):
    lake.configure({"timeout": "2s"} if fault == "stall" else None)
    operations = ["GetObject"] if fault in ("cut_reply", "stall") else ["PutObject", "GetObject"]
    rules = [lake.proxy.inject(getattr(s3_proxy, fault), o, "data.parquet") for o in operations]
    lake.round_trip()
    assert all(rule.hits == 1 for rule in rules)
    assert len(lake.objects()) == 3


@pytest.mark.sanitized
def test_a_whole_life_on_a_bad_network(lake):
    varve = lake.varve
    varve.environment["AWS_MAX_ATTEMPTS"] = "12"
    lake.configure(table=ONE_SNAPSHOT, top=NO_GRACE)
    lake.proxy.chaos(seed=1, rate=0.15)
    for first in range(0, 30, 10):
        archive(varve, [{"n": n} for n in range(first, first + 10)])
    varve.run("merge")
    assert summary(varve.rows("vacuum", "partitions")) == [("retired", "deleted")] * 3
    varve.run("verify")
    assert varve.query("SELECT n FROM events ORDER BY n") == [{"n": n} for n in range(30)]
    assert len(lake.objects()) == 3
    assert lake.proxy.fault_count > 10


def test_every_command_names_a_wrong_bucket(lake):
    make_parts(lake.varve, 1)
    lake.location = "s3://laek/varve"
    lake.configure()
    serve = f"serve --listen 127.0.0.1:{free_port()} --http 127.0.0.1:{free_port()}"
    for command in (serve, "merge", "vacuum", "verify"):
        assert 'there is no bucket "laek"' in lake.failure(*command.split())
    assert 'there is no bucket "laek"' in lake.failure("query", "SELECT n FROM events")
    assert 'there is no bucket "laek"' in lake.varve.run("status", code=None).stdout


def test_a_silent_address_is_given_up(lake):
    lake.configure({"timeout": "1s"})
    lake.proxy.inject(s3_proxy.stall, times=math.inf)
    assert f"no answer from {lake.proxy.endpoint}/lake" in lake.failure()
    assert lake.proxy.take_counts().total() == 3


def test_pauses_grow_and_follow_retry_after(lake):
    lake.proxy.inject(lambda _: Reply(429, headers={"retry-after": "1"}), "PutObject", "data.parq")
    lake.proxy.inject(s3_proxy.throttle, "PutObject", "data.parquet", times=3)
    make_parts(lake.varve, 1)
    times = [request.arrived for request in requests_for(lake, "PutObject", "data.parquet")]
    pauses = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert all(pause >= least for pause, least in zip(pauses, (1, 0.1, 0.2, 0.4), strict=True))


@pytest.mark.parametrize(("fault", "words"), [("deny", "AccessDenied"), ("fail", "InternalError")])
def test_a_failed_upload_holds_the_offsets(lake, fault, words):
    send(lake.varve, [{"n": 1}])
    lake.proxy.inject(getattr(s3_proxy, fault), "PutObject", "index.parquet", times=math.inf)
    assert words in archive(lake.varve, code=1, env={"AWS_MAX_ATTEMPTS": "2"}).stderr
    assert lake.varve.value("SELECT count(*) FROM events") == 0
    lake.proxy.calm()
    archive(lake.varve)
    assert lake.varve.query("SELECT n FROM events") == [{"n": 1}]
    lake.varve.run("vacuum", "partitions", env=hours_later(25))
    assert len(lake.objects()) == 3


@CHECKS_KEYS
def test_a_bit_that_flips_on_the_way_is_noticed(lake):
    lake.proxy.inject(s3_proxy.flip_request, "PutObject", "data.parquet")
    lake.round_trip()
    assert len(requests_for(lake, "PutObject", "data.parquet")) == 2
    lake.varve.run("verify")

    def flip_reply(request):
        reply = request.forward()
        reply.body = reply.body[:-20] + bytes([reply.body[-20] ^ 1]) + reply.body[-19:]
        return reply

    lake.proxy.inject(flip_reply, "GetObject", "data.parquet")
    assert "data.parquet is damaged" in lake.failure("query", "SELECT n FROM events")


@pytest.mark.sanitized
def test_a_large_part_goes_up_and_comes_down_in_pieces(lake):
    varve, proxy = lake.varve, lake.proxy
    records = noise(18)
    proxy.inject(meet(2), "UploadPart", times=2)
    proxy.inject(s3_proxy.lose_reply, "UploadPart")
    proxy.inject(s3_proxy.refuse(200, "InternalError"), FINISH)
    proxy.inject(s3_proxy.lose_reply, FINISH)
    archive(varve, records)
    counts = proxy.take_counts()
    assert (counts["CreateMultipartUpload"], counts["UploadPart"], counts[FINISH]) == (1, 4, 3)
    assert lake.server.unfinished_uploads(lake.location) == []

    assert varve.value("SELECT sum(n) FROM events") == sum(record["n"] for record in records)
    reads = requests_for(lake, "GetObject", "data.parquet")
    assert 1 < len(reads) <= 4, "of 19 blocks"
    assert all("range" in request.headers for request in reads)
    varve.run("verify")


@pytest.mark.parametrize("has_room", [True, False])
def test_a_merge_fetches_each_byte_once(lake, has_room):
    varve, proxy = lake.varve, lake.proxy
    records = noise(5)
    for part in range(2):
        archive(varve, records[part::2])
    inputs = varve.rows("table", "parts", "events")
    fetched = []

    def count(request):
        reply = request.forward()
        fetched.append(len(reply.body))
        return reply

    for part in inputs:
        proxy.inject(count, "GetObject", part["path"].rpartition("/")[2] + "/data", times=1000)
    done = varve.run("merge", "--all", env={} if has_room else {"TMPDIR": "absent"})
    assert ("want of room in TMPDIR" not in done.stderr) == has_room
    size = sum(part["bytes"] for part in inputs)
    assert (len(fetched) == 6 and sum(fetched) < size) == has_room
    assert len(varve.rows("table", "parts", "events")) == 1
    assert varve.value("SELECT sum(n) FROM events") == sum(record["n"] for record in records)


def test_the_vacuum_removes_an_abandoned_upload_after_the_grace(lake):
    varve = lake.varve
    send(varve, noise(9))
    archive(varve, env=faults("store.put@data.parquet=kill"), code=-9)
    [path] = lake.server.unfinished_uploads(lake.location)
    neighbours = [f"{lake.location}/notes/big.csv", f"{lake.location}2/{path}"]
    for key in neighbours:
        assert lake.server.request("POST", key, {"uploads": ""})[0] == 200
    assert varve.rows("vacuum", "partitions") == []

    lake.configure(top=NO_GRACE)
    for flags, action in ((["--dry-run"], "would delete"), ([], "deleted")):
        rows = varve.rows("vacuum", "partitions", *flags)
        [row] = [row for row in rows if row["path"] == f"{lake.location}/{path}"]
        assert (row["kind"], row["action"]) == ("orphan", f"{action}: an unfinished upload")
    assert lake.server.unfinished_uploads(lake.location) == ["notes/big.csv"]
    assert lake.server.unfinished_uploads(f"{lake.location}2") == [path]
    archive(varve)
    assert varve.value("SELECT count(*) FROM events") == 9 * 16


def old_logs(lake, count):
    paths = [f"{lake.location}/_logs/2020-01-01/serve-{uuid.uuid4()}.jsonl" for _ in range(count)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: lake.server.put(path, b"\n"), paths))
    return paths


def test_listings_are_paged_and_deletes_are_batched(lake):
    make_parts(lake.varve, 1)
    paths = old_logs(lake, 1005)
    lake.proxy.take_counts()
    assert {row["path"] for row in lake.varve.rows("vacuum", "logs")} == set(paths)
    assert sum("continuation-token" in request.target for request in lake.proxy.requests) == 1
    counts = lake.proxy.take_counts()
    assert (counts["DeleteObjects"], counts["DeleteObject"]) == (2, 0)
    assert lake.objects("_logs/2020-01-01") == {}


def test_a_key_that_the_server_was_too_busy_for_is_asked_for_again(lake):
    make_parts(lake.varve, 1)
    key = lake.server.key_of(old_logs(lake, 3)[0])
    answer = f"<DeleteResult><Error><Key>{key}</Key><Code>SlowDown</Code></Error></DeleteResult>"
    lake.proxy.inject(lambda _: Reply(200, answer.encode()), "DeleteObjects")
    assert len(lake.varve.rows("vacuum", "logs")) == 3
    assert lake.objects("_logs/2020-01-01") == {}


@CHECKS_KEYS
def test_a_refused_key_is_named_and_the_other_parts_go(lake):
    varve = lake.varve
    lake.configure(table=ONE_SNAPSHOT, top=NO_GRACE)
    make_parts(varve, 5)
    kept = varve.rows("table", "parts", "events")[2]["path"]
    varve.run("table", "delete", "events", "--where", "1", "--yes")
    policy = lake.documented_policy()
    resource = f"arn:aws:s3:::{kept.removeprefix('s3://')}/manifest.json"
    policy["Statement"].append(
        {"Effect": "Deny", "Action": "s3:DeleteObject", "Resource": resource}
    )
    lake.proxy.take_counts()
    env = variables_of(lake.server.temporary_keys(policy))
    done = varve.run("vacuum", "partitions", env=env, code=1)
    assert f"cannot delete {kept}/manifest.json" in done.stderr
    assert "AccessDenied" in done.stderr
    assert done.stdout.count("deleted") == 4
    assert lake.proxy.take_counts()["DeleteObjects"] == 3
    assert len(lake.objects()) == len(lake.server.objects(kept)) == 3
    assert summary(varve.rows("vacuum", "partitions")) == [("orphan", "deleted")]
    assert lake.objects() == {}


def test_a_query_asks_once_for_each_file_that_it_needs(lake):
    varve, proxy = lake.varve, lake.proxy
    lake.configure(index=["{name: kind, type: string}"])
    make_parts(varve, 30)

    def requests_of(sql, expected):
        proxy.take_counts()
        assert varve.value(sql) == expected
        files = [request.path.rpartition("/")[2] for request in proxy.requests]
        assert len(files) - sum(name.endswith(".parquet") for name in files) <= 1
        return files.count("index.parquet"), files.count("data.parquet")

    assert requests_of("SELECT sum(n) FROM events WHERE t < '2025-01-17'", 1) == (0, 2)
    assert requests_of("SELECT n FROM events WHERE kind = 'k7'", 7) == (30, 1)
    assert requests_of("SELECT n FROM events LIMIT 1", 0) == (0, 1)
    proxy.inject(meet(2), "GetObject", "data.parquet", skip=1, times=2)
    assert requests_of("SELECT sum(n) FROM events", 435) == (0, 30)
    assert len({request.connection for request in proxy.requests}) <= 10


@CHECKS_KEYS
def test_the_documented_policy_is_enough_for_a_whole_life(lake):
    varve = lake.varve
    varve.environment |= variables_of(lake.server.temporary_keys(lake.documented_policy()))
    lake.configure(table=ONE_SNAPSHOT, top=NO_GRACE)
    send(varve, [*noise(9), "not JSON"])
    archive(varve, env=faults("store.put@data.parquet=kill"), code=-9)
    archive(varve)
    archive(varve, [{"n": -1}])
    varve.run("merge")
    kinds = {row["kind"] for row in varve.rows("vacuum")}
    assert kinds >= {"retired", "orphan", "rejects"}
    assert lake.server.unfinished_uploads(lake.location) == []
    for command in ("verify", "status", "logs"):
        varve.run(command)
    varve.catalog.lose()
    varve.run("catalog", "rebuild")
    assert varve.value("SELECT count(*) FROM events") == 9 * 16 + 1
    varve.run("table", "drop", "events", "--yes")
    assert lake.objects("default/events") == {}
