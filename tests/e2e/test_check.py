"""`varve check`: for each code a file that has the risk, and one next to it that does not."""

import re

import pytest
from archive_helpers import archive, configure
from confluent_kafka import Consumer
from harness import ROOT, free_port, wait_until

# Nothing is reached under --offline.
KAFKA = "kafka: {bootstrap.servers: '127.0.0.1:1'}\n"
FAST = "expect: {rate: 1MB/s, record_bytes: 250}"
IN_FLIGHT = "max.in.flight.requests.per.connection"


def topic(settings, top="", limit="retention.bytes: 1GB, "):
    return f"{top}\ntopics: {{t: {{{limit}{settings}}}}}\n"


def window(retention, top=""):
    return topic(retention, top) + "tables: {t: {aggregation.window-seconds: 1800}}"


def replicas(count, minimum):
    return topic(f"replication.factor: {count}, min.insync.replicas: {minimum}", KAFKA)


def environments(first, second, names=("acceptance", "production"), shared=""):
    return topic(shared) + f"environments: {{{names[0]}: {{{first}}}, {names[1]}: {{{second}}}}}"


def flow(last):
    return f"""topics:
      a: {{retention.bytes: 1GB}}
      b: {{retention.bytes: 1GB, derived_from: a}}
      c: {{retention.bytes: 1GB, {last}}}"""


def tiles(zoom):
    index = f"[{{name: at, type: timewindow}}, {{name: tile, type: heretile, zoom: {zoom}}}]"
    return topic("expect: {rate: 10kB/s, record_bytes: 250}") + f"tables: {{t: {{index: {index}}}}}"


def on(servers, more=""):
    return f"kafka: {{bootstrap.servers: '{servers}'}}, {more}"


def hours(count):
    return f"topics: {{t: {{retention.hours: {count}}}}}"


ONE, OTHER = "127.0.0.1:1", "127.0.0.1:2"
TABLE = "tables: {t: {}}"
# code, severity, a file that has it, one that has not, and figures that the finding must give
CASES = [
    ("retention-below-window", "error", window("retention.ms: 30m", KAFKA),
     window("retention.hours: 2", KAFKA), ["30m", "retention.ms: 2h"]),
    ("retention-below-window", "warning", window("retention.ms: 31m", KAFKA),
     window("retention.hours: 2", KAFKA), ["31m"]),
    ("retention-below-window", "warning", window("retention.ms: 30m"),
     window("retention.hours: 2"), ["hold"]),
    ("retention-below-window", "warning", window("retention.ms: 119m"),
     window("retention.ms: 120m"), ["1h 59m"]),
    ("retention-below-window", "error", window(FAST, KAFKA),
     window("expect: {rate: 138kB/s}", KAFKA), ["16m 40s", "retention.bytes: 7.2GB"]),
    ("bytes-before-hours", "warning", topic("retention.hours: 1, expect: {rate: 280kB/s}"),
     topic("retention.hours: 1, expect: {rate: 277kB/s}"), ["1h", "retention.bytes: 1.1GB"]),
    ("over-allotment", "error", topic("partitions: 2", "allotment: 2.2GB"),
     topic("partitions: 2", "allotment: 2.21GB"), ["2.2 GB", "retention.bytes: 990MB"]),
    ("over-allotment", "error", topic("replication.factor: 3", KAFKA + "allotment: 3GB"),
     topic("replication.factor: 3, managed: false", KAFKA + "allotment: 3GB"), ["3.3 GB"]),
    ("unbounded-topic", "warning", topic(f"retention.hours: 1, {FAST}", limit=""),
     topic("retention.hours: 1"), ["retention.bytes: 3.6GB"]),
    ("unbounded-topic", "error", topic("", "allotment: 1TB", limit=""),
     topic("managed: false", "allotment: 1TB", limit=""), ["1.0 TB"]),
    ("idle-partitions", "warning", topic("partitions: 4, expect: {consumers: 3}"),
     topic("partitions: 4, expect: {consumers: 3, rate: 31MB/s}"), ["partitions: 3"]),
    ("idle-partitions", "warning", topic(f"partitions: 5, {FAST}"),
     topic(f"partitions: 4, {FAST}"), ["1.0 MB/s", "partitions: 1"]),
    ("idle-consumers", "warning", topic("partitions: 3, expect: {consumers: 4}"),
     topic("partitions: 3, expect: {consumers: 3}"), ["partitions: 4", "750MB"]),
    ("idle-consumers", "warning", topic("expect: {rate: 11MB/s}"),
     topic("expect: {rate: 10MB/s}"), ["partitions: 2"]),
    ("duplicated-flow", "warning", flow("derived_from: b"), flow(""), ["a, b, c", "3.3 GB"]),
    ("unknown-source", "warning", flow("derived_from: B"), flow("derived_from: b"), ["from: b"]),
    ("unknown-source", "warning", flow("derived_from: c"), flow("derived_from: a"), ["circle"]),
    ("environment-drift", "warning", environments(hours(4), hours(24)),
     environments(hours(4), hours(24), names=("test", "production")), ["4h", "24h"]),
    ("environment-drift", "warning", environments("topics: {t: {retention.bytes: 2GB}}", ""),
     environments(hours(4), "topics: {t: {retention.ms: 14400000}}"), ["2.0 GB", "1.0 GB"]),
    ("environment-shared", "error", environments(on(ONE), on(f"{OTHER},{ONE}")),
     environments(on(ONE), on(OTHER)), [ONE]),
    ("environment-shared", "error", environments("data_dir: d", "data_dir: ./x/../d/"),
     environments("data_dir: d", "data_dir: d2"), ["data directory"]),
    ("environment-shared", "error",
     environments(f"storage: s3://b/p, {TABLE}", f"storage: s3://b/p/, {TABLE}"),
     environments(f"storage: s3://b/p, {TABLE}", f"storage: s3://b/q, {TABLE}"),
     ["s3://b/p/default/t"]),
    ("environment-shared", "error",
     environments(on(ONE, TABLE), on(ONE, TABLE), shared="managed: false"),
     environments(on(ONE, TABLE), on(ONE, f"project: p, {TABLE}"), shared="managed: false"),
     ["consumer group"]),
    ("min-isr-unreachable", "error", replicas(3, 4), replicas(3, 3), ["4", "replicas: 2"]),
    ("min-isr-unreachable", "error", topic("min.insync.replicas: 2"),
     topic("min.insync.replicas: 1"), ["refused"]),
    ("min-isr-no-slack", "warning", replicas(3, 3), replicas(3, 2), ["replicas: 2"]),
    ("min-isr-no-slack", "warning", replicas(2, 2), replicas(1, 1), ["factor: 3"]),
    ("min-isr-one", "warning", replicas(3, 1), replicas(1, 1), ["replicas: 2"]),
    ("replicas-unavailable", "warning", topic("replication.factor: 3"), replicas(3, 2), ["3"]),
    ("acks-may-lose", "warning", topic("producer: {acks: 1}"),
     topic("producer: {acks: 1}, loss_tolerant: true"), ["acks=1"]),
    ("acks-may-lose", "warning", topic("", f"kafka: {{bootstrap.servers: '{ONE}', acks: 0}}"),
     topic("producer: {acks: all}", f"kafka: {{bootstrap.servers: '{ONE}', acks: 0}}"), ["acks=0"]),
    ("retries-reorder", "warning", topic("producer: {enable.idempotence: false}"),
     topic(f"producer: {{enable.idempotence: false, {IN_FLIGHT}: 1}}"), ["5 requests"]),
    ("retries-duplicate", "warning", topic("producer: {enable.idempotence: false, retries: 3}"),
     topic("producer: {retries: 3}"), ["3 times"]),
    ("no-retries", "warning", topic("producer: {retries: 0}"), topic("producer: {retries: 1}"), []),
    ("producer-invalid", "error", topic("producer: {enable.idempotence: true, acks: 1}"),
     topic("producer: {acks: 1}"), ["acks=1"]),
    ("index-too-fine", "warning", tiles(17), tiles(16), ["zoom: 15"]),
    ("small-files", "warning", topic(FAST) + "tables: {t: {merge_target: 1MB, "
     "aggregation.window-seconds: 1}}", topic(FAST) + TABLE, ["1.0 MB", "merge_target"]),
    ("small-files", "warning", topic("expect: {rate: 350B/s}") + TABLE,
     topic("expect: {rate: 400B/s}") + TABLE, ["1 part a day"]),
]  # fmt: skip


def findings(varve, code, *flags):
    return [row for row in varve.rows("check", *flags, code=None) if row["code"] == code]


@pytest.mark.parametrize(
    ("code", "severity", "risky", "near", "figures"), CASES, ids=[case[0] for case in CASES]
)
def test_a_check_fires_and_not_next_to_it(varve, code, severity, risky, near, figures):
    varve.configure(risky)
    rows = varve.rows("check", "--offline", code=1 if severity == "error" else 0)
    [found] = [row for row in rows if row["code"] == code]
    assert list(found)[:5] == ["code", "severity", "subject", "message", "fix"]
    assert found["severity"] == severity
    assert [f for f in figures if f not in found["message"] + found["fix"]] == []

    varve.configure(near)
    assert code not in [row["code"] for row in varve.rows("check", "--offline")]
    assert not varve.data.exists()


@pytest.mark.parametrize(
    ("code", "top", "settings"),
    [
        ("bytes-before-hours", "", {"partitions": 3, "retention.ms": "24h"}),
        ("retention-below-window", KAFKA + TABLE, {"retention.ms": "1m", "retention.bytes": "9MB"}),
        ("over-allotment", "allotment: 77GB", {"partitions": 7, "retention.bytes": "50GB"}),
        ("over-allotment", KAFKA + "allotment: 3GB", {"replication.factor": 3}),
        ("unbounded-topic", "", {"retention.bytes": -1}),
        ("idle-partitions", "", {"partitions": 12}),
        ("min-isr-one", KAFKA, {"replication.factor": 2}),
    ],
)
def test_the_fix_mends_it(varve, code, top, settings):
    def found_with(settings):
        text = ", ".join(f"{name}: {value}" for name, value in settings.items())
        varve.configure(topic(f"{text}, {FAST}", top, limit=""))
        return findings(varve, code, "--offline")

    settings = {"retention.bytes": "1GB"} | settings
    [found] = found_with(settings)
    first_choice = re.split("[,;] or ", found["fix"])[0]
    assert found_with(settings | dict(re.findall(r'"([\w.]+): (\w[\w.]*)"', first_choice))) == []


@pytest.mark.parametrize("top", ["", KAFKA], ids=["embedded", "kafka"])
@pytest.mark.parametrize("segments", ["", "segment.bytes: 2MB,"], ids=["fitted", "chosen"])
@pytest.mark.parametrize("limit", ["5MB", "20MB", "20GB"])
def test_the_allotment_that_a_fix_names_is_what_it_takes(varve, top, segments, limit):
    def allot(limit, allotment):
        settings = f"retention.bytes: {limit}, retention.hours: 24, {segments} {FAST}"
        varve.configure(topic(settings, f"{top}allotment: {allotment}GB", limit=""))

    allot(limit, 30)
    [found] = findings(varve, "bytes-before-hours", "--offline")
    allotment = float(re.search(r"an allotment of ([\d.]+)GB", found["fix"])[1])
    allot("87GB", allotment)
    [row] = varve.rows("plan", "--offline")
    assert 0 <= row["allotment_bytes"] - row["max_bytes"] < 10**8


def test_a_burst_is_no_reason_to_advise_a_shorter_retention(varve):
    varve.configure(topic("retention.hours: 24, retention.bytes: 10kB", limit=""))
    varve.run("produce", "t", "--raw", "-X", "compression.type=none", stdin="x" * 9000)
    [found] = findings(varve, "bytes-before-hours")
    assert found["fix"].startswith("if that rate lasts")
    assert "retention.ms" not in found["fix"]
    [sustained] = varve.rows("check", env={"VARVE_TEST_CLOCK_SHIFT": "700"})
    assert 'promise only "retention.ms' in sustained["fix"]


def test_every_code_is_tested_and_has_a_section_in_the_manual():
    source = "".join(p.read_text() for p in (ROOT / "src/jobs/plan").glob("*_checks.c"))
    codes = set(re.findall(r'"([a-z]+(?:-[a-z]+)+)"', source))
    assert codes == {case[0] for case in CASES} | {"values-rescued"}
    assert set(re.findall(r"^### (.*)", (ROOT / "docs/checks.md").read_text(), re.M)) == codes


@pytest.mark.parametrize(
    ("first", "odd", "declared", "better"),
    [
        (1, "fast", "", "string"),
        (1, 1.5, "long", "double"),
        (1, [1], "", "json"),
        ("a", {"b": 1}, "", "json"),
    ],
)
def test_the_command_for_rescued_values_brings_them_back(varve, first, odd, declared, better):
    columns = 'columns: {{"my diag.v": {}}}'.format
    configure(varve, columns(declared) if declared else "")
    archive(varve, [{"my diag": {"v": first}}])
    assert findings(varve, "values-rescued") == []
    archive(varve, [{"my diag": {"v": odd}}] * 3)
    [found] = findings(varve, "values-rescued")
    assert '3 values of "my diag.v"' in found["message"]
    assert found["fix"].endswith(f"varve table alter events --retype 'my diag.v={better}'")

    if declared:
        assert f"declare it as {better}" in found["fix"]
        configure(varve, columns(better))
    varve.run("table", "alter", "events", "--retype", f"my diag.v={better}", "--yes")
    assert varve.value("SELECT count(_rest) FROM events") == 0
    assert findings(varve, "values-rescued") == []


def test_fields_that_are_left_out_by_choice_are_no_finding(varve):
    configure(varve, "infer: false")
    archive(varve, [{"a": 1}])
    assert findings(varve, "values-rescued") == []


def test_the_advised_zoom_gives_the_rows_that_it_promises(varve):
    def table(name, zoom):
        index = f"[{{name: t, type: timewindow}}, {{name: tile, type: heretile, zoom: {zoom}}}]"
        return f"  {name}: {{topic: events, index: {index}}}\n"

    varve.configure("tables:\n" + table("events", 18))
    archive(varve, [{"lat": 52 + n % 50 / 200, "lon": 13 + n // 50 / 200} for n in range(2000)])
    [found] = findings(varve, "index-too-fine")
    assert "2,000 keys in each 10m window (measured)" in found["message"]
    zoom, promised = re.search(r'"zoom: (\d+)".* gives (\d+) rows', found["fix"]).groups()

    varve.configure(varve.settings + table("coarse", zoom))
    archive(varve)
    assert round(2000 / len(varve.rows("table", "index", "coarse"))) == int(promised)
    assert [row["subject"] for row in findings(varve, "index-too-fine")] == ["events"]


def test_a_live_groups_members_count_rather_than_the_expected(varve):
    varve.configure(topic("expect: {consumers: 1}"))
    client = {"bootstrap.servers": varve.serve().address, "group.id": "billing"}
    assert findings(varve, "idle-consumers") == []
    consumers = [Consumer(client | {"heartbeat.interval.ms": 100}) for _ in range(2)]

    def poll_and_check():
        for consumer in consumers:
            consumer.poll(0.1)
        return findings(varve, "idle-consumers")

    for consumer in consumers:
        consumer.subscribe(["t"])
    [found] = wait_until(poll_and_check, "both to join")
    for consumer in consumers:
        consumer.close()
    assert '2 consumers in group "billing"' in found["message"]


def test_an_error_stops_apply_and_a_warning_does_not(varve):
    varve.configure(topic("partitions: 3", "allotment: 3GB"))
    assert "over-allotment" in varve.run("apply", code=1).stderr
    assert '"varve apply" would refuse' in varve.run("plan").stdout
    assert varve.rows("plan")[0]["action"] == "create"

    varve.configure(topic("partitions: 2, producer: {acks: 1}", "allotment: 3GB"))
    varve.run("check", "--strict", code=1)
    assert "acks-may-lose" in varve.run("apply").stderr
    assert varve.rows("plan")[0]["action"] == "none"


def test_it_covers_every_environment_unless_one_is_chosen(varve):
    varve.configure(environments("allotment: 1GB", "", shared="producer: {retries: 0}"))
    text = varve.run("check", code=1).stdout
    assert text.startswith("error: over-allotment in acceptance\n")
    assert "warning: no-retries in acceptance, production\n" in text
    assert [(r["code"], r["environment"]) for r in varve.rows("check", "--env", "production")] == [
        ("no-retries", "production")
    ]


def test_it_needs_neither_secrets_nor_servers_and_says_what_it_missed(varve):
    closed = f"127.0.0.1:{free_port()}"
    secret = "kafka: {bootstrap.servers: '${NO_SUCH_SERVERS}'}, allotment: 1GB"
    varve.configure(environments(secret, on(closed, "allotment: 1GB")))
    done = varve.run("check", code=1)
    assert "over-allotment in acceptance, production" in done.stdout
    assert "going by the file alone" in done.stdout
    assert "acceptance: ${NO_SUCH_SERVERS} is not set" in done.stderr
    assert "production: the live topics were not looked at" in done.stderr


def test_what_the_environments_share_need_not_be_complete(varve):
    varve.configure("kafka: {client.id: shared}" + environments(on(ONE), on(OTHER)))
    assert varve.rows("check", "--offline") == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("topics: {t: {producer: {ackz: 1}}}", "ackz"),
        ("topics: {t: {cleanup.policy: compact}}", "cleanup.policy"),
        ("topics: {t: {partitions: 10001}}", "at most 10000 partitions, not 10001 (varve.yaml:"),
        ("tables: {t: {reject: [{when: 'a <<< 0', reason: r}]}}", 'table "t": reject rule'),
        (f"kafka: {{bootstrap.servers: '{ONE}', sasl.pasword: hunter2}}", "sasl.pasword"),
    ],
)
def test_what_would_only_fail_once_it_runs_is_refused(varve, change, cause):
    varve.configure(environments("", change))
    complaint = varve.run("check", "--offline", code=2).stderr
    assert "in production" in complaint
    assert cause in complaint
    assert "hunter2" not in complaint
    for command in ("plan", "apply"):
        assert cause in varve.run(command, "--env", "production", code=2).stderr
    assert not varve.data.exists()


def test_variables_that_are_not_set_are_not_refused(varve):
    rule = "tables: {t: {reject: [{when: 'a < ${LEAST}', reason: r}]}}"
    varve.configure(topic("producer: {linger.ms: '${LINGER}'}") + rule)
    assert varve.rows("check") == []


def test_a_token_needs_its_variable_to_be_used_but_not_to_be_checked(varve):
    varve.configure("security: {http: {tokens: {grafana: {token: '${NO_SUCH_TOKEN}'}}}}")
    assert varve.rows("check", "--offline", "--strict") == []
    assert "NO_SUCH_TOKEN is not set" in varve.run("status", code=2).stderr
    varve.configure("security: {http: {tokens: {grafana: {access: '${NO_SUCH_ACCESS}'}}}}")
    assert 'needs a "token"' in varve.run("check", code=2).stderr


def test_an_empty_file_does_not_pass_in_silence(varve):
    varve.configure("")
    assert "varve.yaml has no topics or tables" in varve.run("check").stderr


def test_a_piped_file_is_checked_in_every_environment(varve):
    text = environments("", "allotment: 1GB")
    [row] = varve.rows("check", "--config", "/dev/stdin", stdin=text, code=1)
    assert (row["code"], row["environment"]) == ("over-allotment", "production")


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda p: p.name)
def test_the_examples_pass(varve, path):
    assert varve.rows("check", "--strict", "--config", path) == []


def test_the_starter_file_passes_also_with_its_examples_switched_on(varve):
    varve.run("init")
    assert varve.rows("check", "--strict") == []
    varve.run("apply")
    assert varve.rows("check", "--strict") == []

    path = varve.directory / "varve.yaml"
    edited = re.sub(r"(?m)^( *)# (?= *([a-z_]+:|- ))", r"\1", path.read_text())
    path.write_text(edited)
    assert "exists already" in varve.run("init", code=1).stderr
    assert path.read_text() == edited
    assert varve.rows("check", "--strict", "--offline") == []
    assert len(varve.rows("plan", "--all-envs", "--offline")) == 2
