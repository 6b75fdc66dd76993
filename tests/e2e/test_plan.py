"""What `varve plan` says. test_plan_is_true.py holds that against real logs."""

from datetime import UTC, datetime, timedelta

import pytest
from archive_helpers import archive, configure
from harness import ROOT, json_lines

GB = 10**9
TOPIC = """
allotment: 50GB
topics:
  t: {partitions: 3, retention.hours: 24, retention.bytes: 2GB,
      expect: {rate: 2MB/s, record_bytes: 250}}
"""


def later(seconds):
    return {"VARVE_TEST_CLOCK_SHIFT": str(seconds)}


def files(varve):
    return {path: path.stat().st_size for path in varve.directory.rglob("*") if path.is_file()}


def test_from_the_file_alone(varve):
    varve.configure(TOPIC + "tables: {t: {ttl: 10d}}")
    [row] = varve.rows("plan")
    assert row["max_bytes"] == pytest.approx(3 * (2 * GB + 0.2 * GB), rel=0.002)
    assert (row["retention_seconds"], row["limited_by"]) == (3000, "bytes")
    assert (row["oldest_seconds"], row["bytes_for_hours"]) == (3300, 58 * GB)
    assert (row["traffic"], row["action"], row["holders"]) == ("expected", "create", "table t")
    [table] = row["tables"]
    assert (table["parts_per_day"], table["rows_per_key"]) == (1440, 8000 * 600)

    text = varve.run("plan").stdout
    for words in (
        "from the file alone",
        "3 partitions x 1 replica x (2.0 GB limit + 200.0 MB segment + 3.2 MB indexes)",
        "50m, limited by bytes, against 24h budgeted",
        'to keep 24h, set "retention.bytes: 58GB"',
        "while unread by table t",
        "13% of it",
        "1 warning: bytes-before-hours",
        "would make 2 changes",
    ):
        assert words in text
    assert list(files(varve)) == [varve.directory / "varve.yaml"]


def test_on_kafka_the_bound_has_replicas_and_what_arrives_until_deletion(varve):
    kafka = "kafka: {bootstrap.servers: '127.0.0.1:1'}"
    varve.configure(kafka + TOPIC.replace("{partitions", "{replication.factor: 3, partitions"))
    [row] = varve.rows("plan", "--offline")
    assert row["max_bytes"] == pytest.approx(3 * (6.6 * GB + 360 * 2e6), rel=0.006)
    assert row["action"] is None
    assert "is unknown without a look at what is live" in varve.run("plan", "--offline").stdout


@pytest.mark.parametrize(
    ("settings", "max_bytes", "seconds", "limit"),
    [
        ("retention.hours: 2", False, 7200, "time"),
        ("retention.ms: -1, retention.bytes: 1GB", True, None, "bytes"),
        ("retention.ms: -1", False, None, None),
        ("retention.hours: 2, retention.bytes: 1GB, expect: {rate: 1kB/s}", True, 7200, "time"),
    ],
)
def test_what_has_no_bound_or_is_unknown_is_null(varve, settings, max_bytes, seconds, limit):
    varve.configure(f"topics: {{t: {{{settings}}}}}")
    [row] = varve.rows("plan")
    assert (row["max_bytes"] is not None) == max_bytes
    assert (row["retention_seconds"], row["limited_by"]) == (seconds, limit)
    assert ("no bound" in varve.run("plan").stdout) != max_bytes


def test_measured_traffic_replaces_the_expected(varve):
    varve.configure(TOPIC.replace("partitions: 3", "partitions: 1"))
    varve.run("produce", "t", stdin=json_lines({"padding": "x" * 977} for _ in range(1000)))
    [row] = varve.rows("plan", env=later(10_000))
    assert (row["traffic"], row["limited_by"]) == ("measured", "time")
    assert row["bytes_per_second"] == pytest.approx(100, rel=0.05)
    assert row["record_bytes"] == pytest.approx(1000, rel=0.05)
    assert "(the file expects 2.0 MB/s)" in varve.run("plan", env=later(10_000)).stdout
    assert varve.rows("plan", "--offline")[0]["traffic"] == "expected"


def test_it_shows_the_difference_and_the_loss_and_changes_nothing(varve):
    varve.configure("topics: {t: {retention.bytes: 9MB}}")
    varve.run("produce", "t", stdin=json_lines({"padding": "x" * 977} for _ in range(5000)))
    varve.run("group", "reset", "slow", "--topic", "t", "--to", "earliest", "--yes")
    varve.configure("topics: {t: {retention.bytes: 1MB}, new: {}}\ntables: {new: {}}")
    first = varve.rows("plan")
    deletion = first[0]["would_delete"]
    assert deletion["unread"] == [{"kind": "group", "name": "slow", "records": deletion["records"]}]
    text = varve.run("plan").stdout
    assert "retention.bytes: 9000000" in text
    assert f"group slow has not read {deletion['records']:,} of them" in text
    assert '"varve apply" would refuse' in text

    again = varve.rows("plan")
    assert again[0]["would_delete"] == deletion
    assert [again[1]["action"], again[1]["tables"][0]["action"]] == ["create", "create"]


def test_it_says_when_a_hold_keeps_data_beyond_the_bound(varve):
    varve.configure("topics: {t: {retention.bytes: 1MB, retention.hold.groups: billing}}")
    varve.run("produce", "t", stdin=json_lines({"padding": "x" * 977} for _ in range(5000)))
    [row] = varve.rows("plan")
    assert row["bytes"] > row["max_bytes"] >= row["bytes"] - row["held_bytes"]
    assert "kept only by a hold" in varve.run("plan").stdout


def test_it_says_when_a_large_old_segment_outlasts_a_lower_limit(varve):
    varve.configure("topics: {t: {retention.bytes: 1GB}}")
    varve.run("produce", "t", stdin=json_lines({"padding": "x" * 977} for _ in range(3000)))
    assert "earlier limits" not in varve.run("plan").stdout
    varve.configure("topics: {t: {retention.bytes: 1MB}}")
    assert "written under the earlier limits" in varve.run("plan").stdout


def test_the_embedded_logs_other_topics_count_towards_the_total(varve):
    varve.configure(TOPIC)
    varve.run("topic", "create", "other", "--set", "retention.bytes=1GB")
    ours, other = varve.rows("plan")
    assert ours["total_max_bytes"] == ours["max_bytes"] + other["max_bytes"]


@pytest.mark.both_drivers
def test_a_tables_figures_are_measured_by_event_time(varve):
    configure(varve, index=["{name: kind, type: string}"])
    start = datetime(2025, 1, 15, tzinfo=UTC)
    times = (start + timedelta(seconds=30 * n) for n in range(3 * 2880))
    archive(varve, [{"t": t.isoformat(), "kind": "abcd"[n % 4]} for n, t in enumerate(times)])
    [table] = varve.rows("plan")[0]["tables"]
    assert (table["traffic"], table["keys"]) == ("measured", "measured")
    assert (table["keys_per_window"], table["rows_per_key"], table["rows_per_day"]) == (4, 5, 2880)
    assert (table["parts_per_day"], table["merged_parts_per_day"]) == (1440, 1)
    assert table["bytes_per_day"] == pytest.approx(table["bytes"] / 3, rel=0.1)


def test_environments_side_by_side(varve):
    env = {"VARVE_CONFIG": str(ROOT / "examples" / "environments.yaml")}
    assert "--all-envs" in varve.run("plan", env=env, code=2).stderr
    varve.run("plan", "--all-envs", "--env", "test", env=env, code=2)
    rows = [r for r in varve.rows("plan", "--all-envs", env=env) if r["topic"] == "telemetry"]
    assert [(r["environment"], r["replicas"], r["budgeted_seconds"]) for r in rows] == [
        ("test", 1, 7200),
        ("acceptance", 3, 21600),
        ("production", 3, 21600),
    ]
    assert varve.rows("plan", "--env", "test", env=env)[-1] == rows[0]
    lines = [line.split() for line in varve.run("plan", "--all-envs", env=env).stdout.splitlines()]
    assert lines[0] == ["test", "acceptance", "production"]
    assert [
        "actual",
        "retention",
        "2h",
        "by",
        "time",
        "6h",
        "by",
        "time",
        "6h",
        "by",
        "time",
    ] in lines


def test_each_environment_is_planned_from_its_own_data(varve):
    varve.configure(TOPIC + "environments: {test: {}, production: {}}")
    varve.run("apply", "--env", "test")
    assert [row["action"] for row in varve.rows("plan", "--all-envs")] == ["none", "create"]
