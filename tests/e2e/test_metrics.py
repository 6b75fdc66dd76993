"""/metrics against what was done, and against Prometheus's own checker."""

import re
import subprocess

import pytest
from harness import ROOT, faults, json_lines, wait_until
from kafka_cluster import ON_KAFKA
from server_controls import get, scrape

PROMTOOL = ROOT / "build/peers/prometheus/usr/bin/promtool"
ALERTS = ROOT / "examples/prometheus/alerts.yml"
TABLE = '{table="t"}'
TOPIC = '{topic="t"}'


def promtool(*arguments, **options):
    result = subprocess.run((PROMTOOL, *arguments), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def wait_for_sample(server, name, is_right):
    def look():
        samples = scrape(server)
        return samples if name in samples and is_right(samples[name]) else None

    return wait_until(look, name)


def busy_server(varve):
    """Has archived 11 rows, one with a rescued value, and 2 rejects."""
    varve.configure(
        "allotment: 1GB\ntables: {t: {aggregation.window-seconds: 1, columns: {n: long}}}"
    )
    server = varve.serve()
    records = json_lines([{"n": n} for n in range(10)] + [{"n": "ten"}]) + "{\n[\n"
    varve.run("produce", "t", "--raw", "--acks", "all", stdin=records)
    wait_for_sample(server, "table_lag_records" + TABLE, lambda lag: lag == 0)
    return server


def test_the_figures_are_those_of_the_work_done(varve):
    server = busy_server(varve)
    varve.run("consume", "t", "--from", "earliest")
    varve.run("vacuum", "logs")
    samples = scrape(server)
    parts = varve.rows("table", "parts", "t")
    expected = {
        "topic_records_in_total" + TOPIC: 13,
        "topic_held_bytes" + TOPIC: 0,
        "table_rows" + TABLE: 11,
        "table_archived_records_total" + TABLE: 11,
        "table_rejected_records_total" + TABLE: 2,
        "table_rejects" + TABLE: 2,
        "table_rescued_values_total" + TABLE: 1,
        "table_gaps_total" + TABLE: 0,
        "table_lag_seconds" + TABLE: 0,
        "table_parts" + TABLE: len(parts),
        "table_size_bytes" + TABLE: sum(part["bytes"] for part in parts),
        'vacuum_last_run_failed{vacuum="log_vacuum"}': 0,
        'backend_up{backend="storage"}': 1,
        "allotment_bytes": 10**9,
    }
    assert {name: samples.get(name) for name in expected} == expected
    assert samples["broker_received_bytes_total" + TOPIC] == samples["topic_size_bytes" + TOPIC] > 0
    assert samples["broker_sent_bytes_total" + TOPIC] > 0
    assert samples["log_sync_seconds_count"] >= 1
    assert samples["flush_seconds_count"] >= 1
    assert "table_retention_left_seconds" + TABLE not in samples
    assert 'vacuum_last_run_failed{vacuum="rejects_vacuum"}' not in samples


def test_a_stuck_archiver_shows_as_lag_and_held_bytes(varve):
    varve.configure("topics: {t: {retention.bytes: 100KB}}\ntables: {t: {}}")
    server = varve.serve(env=faults("flush.written=error:1+"))
    varve.run("produce", "t", stdin=json_lines({"n": n, "x": "x" * 500} for n in range(4000)))
    wait_for_sample(server, "topic_held_bytes" + TOPIC, lambda held: held > 0)
    samples = wait_for_sample(server, "table_lag_seconds" + TABLE, lambda seconds: seconds > 0)
    assert samples["table_lag_records" + TABLE] == samples["topic_records" + TOPIC] == 4000


def test_flushes_that_fail_are_a_stall_until_one_succeeds(varve):
    varve.configure("tables: {t: {aggregation.window-seconds: 1}}")
    server = varve.serve(env=faults("flush.written=error:1+"))
    varve.run("produce", "t", stdin='{"n": 1}\n')
    wait_for_sample(server, "table_stalled" + TABLE, lambda stalled: stalled == 1)
    [status] = varve.rows("status")
    assert not status["healthy"]
    assert "flush.written" in status["problems"][0]["message"]
    assert get(server, "/readyz")[0] == 200

    server.kill()
    varve.catalog.execute("UPDATE stalls SET lapses_us = lapses_us - 180000000")
    assert varve.rows("status")[0]["healthy"]

    hold = varve.write("varve-test-hold", "")
    server = varve.serve(env=faults("flush.written=error,flush.written=hold"))
    wait_for_sample(server, "table_stalled" + TABLE, lambda stalled: stalled == 1)
    hold.unlink()
    wait_for_sample(server, "table_stalled" + TABLE, lambda stalled: stalled == 0)
    assert varve.value("SELECT count(*) FROM t") == 1


def test_a_topic_with_a_partition_down_has_no_totals(varve):
    varve.run("topic", "create", "t", "--partitions", 2)
    varve.run("produce", "t", "--key", "n", stdin=json_lines({"n": n} for n in range(20)))
    [segment] = varve.data.glob("log/topics/t-*/0/*.log")
    segment.unlink()
    samples = wait_for_sample(varve.serve(), "topic_refusing_partitions" + TOPIC, lambda n: n == 1)
    for name in ("topic_records_in_total", "topic_records", "topic_size_bytes"):
        assert name + TOPIC not in samples


def test_the_manual_and_the_alerts_name_only_metrics_that_exist(varve):
    _, text = get(busy_server(varve), "/metrics")
    offered = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))

    def named_in(path):
        return {name.removesuffix("_bucket") for name in re.findall(r"varve_\w+", path.read_text())}

    assert named_in(ROOT / "docs/monitoring.md") == offered
    assert named_in(ALERTS) <= offered


@pytest.mark.peers
def test_promtool_accepts_the_metrics_and_the_rules(varve):
    promtool("check", "metrics", input=get(busy_server(varve), "/metrics")[1])
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", ROOT / "tests/e2e/alerts_test.yml")


@ON_KAFKA[0]
@ON_KAFKA[1]
def test_on_kafka_the_time_left_before_retention_is_given(varve_on_servers):
    varve = varve_on_servers
    varve.configure("topics: {t: {retention.hours: 2}}\ntables: {t: {}}")
    server = varve.serve(env=faults("flush.written=error:1+"))
    varve.run("produce", "t", stdin='{"n": 1}\n')
    samples = wait_for_sample(server, "table_retention_left_seconds" + TABLE, lambda left: True)
    assert 6600 < samples["table_retention_left_seconds" + TABLE] <= 7200
    assert samples["table_lag_records" + TABLE] == samples["topic_records" + TOPIC] == 1
