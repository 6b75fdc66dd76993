"""`varve apply`: what it changes, refuses and leaves."""

import os
import pty
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from harness import faults, json_lines, wait_until
from kafka_cluster import ON_KAFKA
from live_topic import LiveTopic

TABLE = "tables: {t: {index: [{name: at, type: timewindow, duration: 1h}], %s}}"
LOWER = ("topic", "alter", "t", "--set=retention.bytes=30KB")


def described(varve, topic="t", **options):
    return varve.rows("topic", "describe", topic, **options)


def fill(varve, settings=""):
    varve.configure(f"topics: {{t: {{segment.bytes: 10KB, {settings}}}}}")
    records = json_lines({"padding": "x" * 990} for _ in range(100))
    varve.run("produce", "t", "-X", "batch.size=5000", "-X", "compression.type=none", stdin=records)


def audit(varve):
    return varve.run("logs", "--level", "audit").stdout


def days_ago(days):
    return {"at": (datetime.now(UTC) - timedelta(days=days)).isoformat()}


def test_it_creates_alters_repeats_and_never_removes(varve):
    varve.configure("topics: {a: {retention.bytes: 9MB}, b: {partitions: 2}}\ntables: {c: {}}")
    planned = varve.rows("apply", "--dry-run")
    assert [(row["kind"], row["name"], row["action"]) for row in planned] == [
        *(("topic", name, "create") for name in "abc"),
        ("table", "c", "create"),
    ]
    assert varve.rows("apply") == planned
    assert varve.run("apply").stdout == "No changes.\n"

    varve.configure("topics: {a: {retention.bytes: 8MB, partitions: 1}}")
    assert "retention.bytes: 9000000 (9.0 MB) -> 8000000 (8.0 MB)" in varve.run("apply").stdout
    assert described(varve, "a")[0]["retention.bytes"] == 8_000_000
    assert [row["topic"] for row in varve.rows("topic", "list")] == ["a", "b", "c"]
    assert len(varve.rows("table", "list")) == 1
    assert 'altered topic "a", retention.bytes=8000000' in audit(varve)


def test_without_a_file_there_is_nothing_to_apply(varve):
    assert "varve init" in varve.run("apply", code=2).stderr
    assert not varve.data.exists()


def test_other_peoples_topics_are_left_alone(varve):
    for name in ("theirs", "archived"):
        varve.run("topic", "create", name, "--set", "retention.bytes=5MB")
    varve.configure(
        "topics: {theirs: {managed: false, partitions: 3}, absent: {managed: false}}\n"
        "tables: {absent: {}, archived: {}}"
    )
    assert [row["action"] for row in varve.rows("apply")] == [
        *("leave", "leave", "none"),
        *("leave", "create"),
    ]
    assert [row["topic"] for row in varve.rows("topic", "list")] == ["archived", "theirs"]
    for name in ("theirs", "archived"):
        assert [row["retention.bytes"] for row in described(varve, name)] == [5_000_000]
    assert "managed" in varve.run("topic", "repartition", "theirs", "--partitions=2", code=2).stderr


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        ("partitions: 1, retention.bytes: 1MB}}", 2, "can only be added (varve.yaml:1)"),
        ("replication.factor: 3, retention.bytes: 1MB}}", 2, "moves no replicas"),
        ("cleanup.policy: compact, retention.bytes: 1MB}}", 2, "no compacted topics"),
        ("}, z: {replication.factor: 3}}", 2, 'topic "z"'),
        ("}}\ntables: {z: {reject: [{when: 'n <', reason: x}]}}", 2, 'table "z"'),
        ("retention.bytes: 1GB}}\nallotment: 1GB", 1, "over-allotment"),
        ("partitions: 2}}\nallotment: 1GB", 1, "unbounded-topic"),
        ("min.insync.replicas: 2, retention.bytes: 1MB}}", 1, "min-isr-unreachable"),
        ("}}\ntables: {a: {format: raw}}", 2, "cannot change its format"),
        ("}}\ntables: {a: {reject: [{when: 'n <', reason: x}]}}", 2, 'table "a"'),
    ],
)
def test_one_refusal_stops_every_change(varve, change, code, cause):
    start = "topics: {new: {retention.bytes: 1MB}, a: {retention.bytes: 2MB}, t: {"
    varve.configure("topics: {t: {partitions: 2}}\ntables: {a: {}}")
    varve.run("apply")
    varve.configure(start + change)
    for flags in (["--dry-run"], ["--allow-data-loss"]):
        assert cause in varve.run("apply", *flags, code=code).stderr
    varve.configure("")
    assert [row["topic"] for row in varve.rows("topic", "list")] == ["a", "t"]
    assert described(varve, "a")[0]["retention.bytes"] == -1


def test_unread_records_go_only_when_allowed_and_that_is_audited(varve):
    fill(varve)
    varve.run("consume", "t", "--group", "billing", "--count", "5")
    varve.configure("topics: {t: {segment.bytes: 10KB, retention.bytes: 30KB}}")
    refused = varve.run("apply", "--yes", code=1)
    assert "group billing has not read" in refused.stdout
    assert "--allow-data-loss" in refused.stderr
    assert described(varve)[0]["start_offset"] == 0
    varve.run("apply", "--allow-data-loss")
    lost = described(varve)[0]["start_offset"] - 5
    assert f'topic "t" that are unread by group billing ({lost})' in audit(varve)


def test_a_hold_only_puts_off_the_loss_of_others(varve):
    held = "retention.hold.groups: safe"
    fill(varve, held)
    varve.run("consume", "t", "--group", "safe", "--count", "20")
    varve.run("consume", "t", "--group", "other", "--count", "30")
    varve.configure(f"topics: {{t: {{segment.bytes: 10KB, retention.bytes: 30KB, {held}}}}}")
    foreseen = varve.rows("apply", code=1)[0]["would_delete"]
    assert [loss["name"] for loss in foreseen["unread"]] == ["other"]
    varve.run("consume", "t", "--group", "other")
    varve.run("apply", "--yes")
    assert 0 < described(varve)[0]["start_offset"] == foreseen["records"] <= 20

    varve.configure("topics: {t: {segment.bytes: 10KB, retention.bytes: 30KB}}")
    lifted = varve.rows("apply", code=1)[0]["would_delete"]
    assert lifted["records"] == foreseen["held_records"]
    assert [loss["name"] for loss in lifted["unread"]] == ["safe"]


def test_it_says_when_a_hold_would_stop_the_producers(varve):
    fill(varve)
    held = "segment.bytes: 10KB, retention.bytes: 30KB, retention.hold.groups: safe"
    for room, stops in (("20KB", True), ("90KB", False)):
        varve.configure(f"topics: {{t: {{{held}, retention.hold.bytes: {room}}}}}")
        assert ("producers are refused" in varve.run("apply", "--dry-run").stdout) == stops


def test_a_partition_that_cannot_be_seen_is_not_taken_for_empty(varve):
    fill(varve)
    max(varve.data.glob("log/topics/t-*/0/*.log")).unlink()
    varve.configure("topics: {t: {segment.bytes: 10KB, retention.bytes: 30KB}}")
    assert "cannot tell what the change would delete" in varve.run("apply", code=1).stderr
    varve.configure("topics: {t: {segment.bytes: 10KB, retention.bytes: 30KB, partitions: 2}}")
    assert "partition 0 to be back" in varve.run("apply").stdout
    assert described(varve)[1]["retention.bytes"] == -1


def test_topic_alter_warns_of_what_it_deletes(varve):
    fill(varve)
    varve.run("consume", "t", "--group", "billing", "--count", "5")
    assert varve.run("topic", "alter", "t", "--set=retention.bytes=1MB").stderr == ""
    foreseen = varve.run(*LOWER, "--dry-run").stderr
    assert varve.run(*LOWER, "--yes").stderr == foreseen
    gone = described(varve)[0]["start_offset"]
    assert f"deletes {gone} records" in foreseen
    assert f"unread by group billing ({gone - 5})" in foreseen


@pytest.mark.parametrize("command", [("apply",), LOWER])
@pytest.mark.parametrize(("answer", "code"), [(b"n\n", 1), (b"y\n", 0)])
def test_at_a_terminal_it_asks_before_deleting(varve, command, answer, code):
    fill(varve)
    varve.configure("topics: {t: {segment.bytes: 10KB, retention.bytes: 30KB}}")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    process = varve.start(*command, stdin=terminal, stderr=subprocess.PIPE)
    assert b"[y/N]" in process.communicate(timeout=60)[1]
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == code
    assert (described(varve)[0]["start_offset"] > 0) == (code == 0)


@pytest.mark.parametrize("command", [("apply",), LOWER])
def test_a_script_deletes_nothing_without_yes(varve, command):
    fill(varve)
    varve.run("consume", "t", "--group", "billing")
    varve.configure("topics: {t: {segment.bytes: 10KB, retention.bytes: 30KB}}")
    assert "--yes" in varve.run(*command, code=2).stderr
    assert described(varve)[0]["start_offset"] == 0
    varve.run(*command, "--yes")
    assert described(varve)[0]["start_offset"] > 0


def test_a_default_that_keeps_less_is_not_applied_unasked(varve):
    later = {"VARVE_TEST_CLOCK_SHIFT": str(8 * 86400)}
    fill(varve, "retention.ms: -1")
    varve.configure("topics: {t: {segment.bytes: 10KB}}")
    for clock in ({}, later):
        refused = varve.run("apply", env=clock, code=2)
        assert "the default keeps less" in refused.stderr
        assert "write retention.ms: -1" in refused.stdout
    assert varve.rows("apply", "--yes", env=later)[0]["would_delete"]["records"] == 100
    assert described(varve, env=later)[0]["start_offset"] == 100


def test_more_partitions_alone_say_how_the_total_grows(varve):
    fill(varve, "retention.bytes: 3MB")
    varve.configure("topics: {t: {segment.bytes: 10KB, retention.bytes: 3MB, partitions: 3}}")
    said = varve.run("apply").stdout
    assert "from 3.0 MB to 9.0 MB" in said
    assert "write retention.bytes: 1000000" in said
    assert [row["retention.bytes"] for row in described(varve)] == [3_000_000] * 3


def test_a_running_server_takes_up_what_was_applied(varve):
    varve.serve()
    varve.configure("tables: {t: {aggregation.window-seconds: 1}}")
    varve.run("apply")
    varve.run("produce", "t", stdin="{}\n")
    wait_until(lambda: varve.value("SELECT count(*) FROM t"), "the new table's first row")


def test_a_killed_apply_is_finished_by_the_next(varve):
    varve.configure("topics: {a: {}, b: {}}")
    varve.run("apply")
    varve.configure("topics: {a: {retention.hours: 9, partitions: 2}, b: {retention.hours: 9}}")
    varve.run("apply", env=faults("apply.altered=kill"), code=-9)
    assert [[d["name"] for d in row["differences"]] for row in varve.rows("apply")] == [
        ["partitions"],
        ["retention.ms"],
    ]
    assert varve.run("apply").stdout == "No changes.\n"


def test_a_shorter_ttl_is_foreseen_and_stored_by_no_reader(varve):
    varve.configure(TABLE % "")
    varve.run("produce", "t", stdin=json_lines(map(days_ago, [40, 40, 20, 1])))
    varve.run("archive", "--once")
    old_parts = varve.rows("table", "parts", "t")[:2]
    varve.configure(TABLE % "ttl: 10d, columns: {n: long}")
    for command in (
        ("query", "SELECT count(*) FROM t"),
        ("table", "describe", "t"),
        ("rejects", "list", "t"),
        ("topic", "list"),
        ("produce", "t"),
        ("verify",),
        ("apply", "--dry-run"),
    ):
        varve.run(*command)

    assert "--yes" in varve.run("apply", code=2).stderr
    row = varve.rows("apply", "--yes")[1]
    assert row["differences"] == [
        {"name": "ttl", "live": None, "wanted": "10d"},
        {"name": "columns.n", "live": None, "wanted": "long"},
    ]
    assert [row["would_delete"][name] for name in ("records", "bytes", "from", "to")] == [
        3,
        sum(part["bytes"] for part in old_parts),
        old_parts[0]["min_time"],
        old_parts[1]["max_time"],
    ]
    varve.configure("")
    varve.run("merge")
    assert varve.value("SELECT count(*) FROM t") == 1
    assert 'gave up to expiry in table "t": 3 rows' in audit(varve)


def test_a_ttl_that_would_expire_rows_waits_for_apply(varve):
    varve.configure(TABLE % "ttl: 90d")
    rows = varve.write("rows.jsonl", json_lines(map(days_ago, [40, 20, 1])))
    varve.run("import", rows, "--table", "t")
    varve.configure(TABLE % "ttl: 60d")
    assert "ttl" not in varve.run("merge").stderr
    varve.configure(TABLE % "ttl: 60m, columns: {n: long}")
    warning = "does not take ttl: 1h, which would expire 3 of its rows"
    for command in ("merge --dry-run", "archive --once", "vacuum", f"import {rows} --table t"):
        assert warning in varve.run(*command.split()).stderr
    server = varve.serve()
    assert warning in server.log()
    assert varve.rows("merge") == []
    server.stop()
    assert varve.rows("apply", "--dry-run")[1]["differences"] == [
        {"name": "ttl", "live": "60d", "wanted": "1h"}
    ]
    assert varve.value("SELECT count(*) FROM t") == 3


def test_a_first_dry_run_makes_nothing_and_refuses_what_the_real_run_does(varve):
    varve.configure("topics: {t: {partitions: 2}}\ntables: {t: {}}")
    foreseen = varve.rows("apply", "--dry-run")
    assert not varve.data.exists()
    varve.configure("topics: {t: {replication.factor: 3}}")
    assert '"varve apply" would refuse' in varve.run("plan").stdout
    assert "keeps one copy" in varve.run("apply", "--dry-run", code=2).stderr
    assert not varve.data.exists()
    assert "keeps one copy" in varve.run("apply", code=2).stderr
    varve.configure("topics: {t: {partitions: 2}}\ntables: {t: {}}")
    assert varve.rows("apply") == foreseen


@pytest.mark.parametrize("stream", [pytest.param("kafka", marks=ON_KAFKA)])
def test_a_first_dry_run_asks_the_cluster(varve, request, stream):
    topic = LiveTopic(varve, request, stream)
    topic.configure("partitions: 2")
    assert topic.apply("--dry-run")["action"] == "create"
    topic.configure("replication.factor: 9")
    assert topic.apply("--dry-run", code=None)["refusal"] is not None
    assert not varve.data.exists()


def test_a_first_dry_run_needs_its_cluster_but_makes_no_catalog(varve):
    varve.configure("kafka: {bootstrap.servers: '127.0.0.1:1'}\ntopics: {t: {}}")
    assert "Connection refused" in varve.run("apply", "--dry-run", code=1).stderr
    assert not varve.data.exists()
