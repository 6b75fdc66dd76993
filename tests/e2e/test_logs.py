"""Logs in storage, audit lines and `varve logs`."""

import json
import re
import signal

from archive_helpers import TIME
from confluent_kafka import ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)
from harness import json_lines, wait_until


def log_files(varve):
    return sorted((varve.data / "archive" / "_logs").glob("*/*"))


def messages(varve, *flags):
    return [line["message"] for line in varve.rows("logs", *flags)]


def write_log(varve, day, name, lines):
    path = varve.data / "archive" / "_logs" / day / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(lines)


def line(time, message, level="info", component="archiver", version=1):
    fields = {"version": version, "time": time, "level": level, "component": component}
    return json_lines([fields | {"message": message}])


def test_each_change_by_a_command_is_audited_once(varve):
    varve.run("topic", "create", "t", "--partitions", 2, "--set", "retention.ms=3600000")
    varve.run("topic", "alter", "t", "--set", "retention.ms=7200000")
    varve.run("produce", "t", stdin='{"n": 1}\n')
    varve.run("consume", "t", "--group", "g")
    varve.run("group", "reset", "g", "--to", "earliest", "--yes")
    varve.run("group", "delete", "g", "--yes")
    varve.run("topic", "delete", "t", "--yes")
    varve.run("topic", "delete", "t", "--yes", code=1)
    varve.run("import", varve.write("in.jsonl", json_lines([{"t": TIME}])).name, "--table", "e")
    audit = messages(varve, "--level", "audit")
    assert audit[:5] == [
        'created topic "t", partitions=2, retention.ms=3600000',
        'altered topic "t", retention.ms=7200000',
        'moved group "g" to earliest in topic "t"',
        'deleted group "g" and its offsets',
        'deleted topic "t"',
    ]
    assert {'created table "e" on topic "e"', 'imported in.jsonl into table "e"'} < set(audit[5:])
    for path in log_files(varve):
        component = re.fullmatch(r"([a-z]+)-[0-9a-f-]{36}\.jsonl", path.name)[1]
        for entry in map(json.loads, path.read_text().splitlines()):
            assert (entry["version"], entry["component"]) == (1, component)
            assert entry["time"].startswith(path.parent.name)
    assert varve.rows("logs", "--grep", "DELETED TOPIC")[0]["command"] == "topic delete"


def test_a_clients_admin_requests_are_audited_and_followed(varve):
    server = varve.serve()
    output = varve.directory / "followed"
    with output.open("w") as file:
        follower = varve.start("logs", "--follow", "--component", "broker", stdout=file)
    settings = {"bootstrap.servers": server.address, "client.id": "ops"}
    admin = AdminClient(settings)
    admin.create_topics([NewTopic("unmade", 1)], validate_only=True)["unmade"].result()
    admin.create_topics([NewTopic("t", 1)])["t"].result()
    admin.create_partitions([NewPartitions("t", 2)])["t"].result()
    entry = ConfigEntry("retention.ms", "60000", incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", "t", incremental_configs=[entry])
    admin.incremental_alter_configs([resource])[resource].result()
    wait_until(lambda: "retention.ms" in output.read_text(), "the follower")
    producer = Producer(settings)
    producer.produce("auto", b"x", partition=0)
    assert producer.flush(60) == 0
    end = TopicPartition("auto", 0, 1)
    admin.alter_consumer_group_offsets([ConsumerGroupTopicPartitions("g", [end])])["g"].result()
    [deletion] = admin.delete_records([end]).values()
    deletion.result()
    admin.delete_consumer_groups(["g"])["g"].result()
    admin.delete_topics(["t"])["t"].result()
    wait_until(lambda: "deleted topic" in output.read_text(), "the follower")
    follower.send_signal(signal.SIGINT)
    assert follower.wait(60) == 0
    assert re.findall(r'audit broker: client "ops" at \S+ (.*) \[', output.read_text()) == [
        'created topic "t", partitions=1',
        'altered topic "t", partitions=2',
        'altered topic "t", retention.ms=60000',
        'created topic "auto" by asking for it',
        'deleted the records before offset 1 of topic "auto", partition 0',
        'deleted group "g" and its offsets',
        'deleted topic "t"',
    ]
    server.stop()
    assert len(varve.run("logs").stdout.splitlines()) == len(server.log().splitlines())


def test_reading_and_dry_runs_leave_no_log(varve):
    assert varve.run("logs").stdout == ""
    assert not varve.data.exists()
    varve.run("import", varve.write("in.jsonl", json_lines([{"t": TIME}])), "--table", "e")
    before = log_files(varve)
    varve.query("SELECT * FROM e")
    varve.run("query", "SELECT nonsense", code=None)
    varve.run("consume", "e")
    varve.run("archive", "--once")
    varve.run("topic", "delete", "e", "--dry-run")
    varve.run("logs")
    assert log_files(varve) == before


def test_a_command_works_while_its_log_cannot_be_stored(varve):
    varve.run("import", varve.write("in.jsonl", json_lines([{"t": TIME}])), "--table", "e")
    storage = varve.data / "archive"
    storage.rename(varve.data / "away")
    assert "audit log could not be stored" in varve.run("topic", "create", "t").stderr
    assert not storage.exists()


def test_a_server_stores_its_lines_once_when_storage_returns(varve):
    faults = "store.put@_logs=error:1,store.put.reply@_logs=error:1"
    server = varve.serve(env={"VARVE_TEST_FAULTS": faults})
    wait_until(lambda: "waits in memory" in server.log(), "the failure")
    wait_until(lambda: log_files(varve), "the next attempt")
    server.stop()
    assert len(messages(varve, "--grep", "ready")) == 1
    assert len(messages(varve, "--level", "warning")) == 1


def test_files_are_merged_by_time_and_filtered(varve):
    varve.run("topic", "create", "t")
    day = "2025-01-15"
    write_log(varve, day, "z", line(f"{day}T10:00Z", "1") + line(f"{day}T13:00Z", "4", "error"))
    write_log(varve, day, "a", line(f"{day}T11:00Z", "2") + "{torn\n" + line(f"{day}T12:00Z", "3"))
    write_log(varve, day, "m", line(f"{day}T12:30Z", "\x1b[2J", "warning", "broker"))
    write_log(varve, "2025-01-14", "a", line("2025-01-14T23:59Z", "0"))
    assert messages(varve, "--until", "1d") == ["0", "1", "2", "3", "\x1b[2J", "4"]
    assert messages(varve, "--since", f"{day}T11:00Z", "--until", f"{day}T12:30Z") == ["2", "3"]
    assert messages(varve, "--level", "warning") == ["\x1b[2J", "4"]
    assert len(messages(varve, "--since", "1h")) == 1
    result = varve.run("logs", "--component", "broker")
    assert "[2J" in result.stdout
    assert "\x1b" not in result.stdout
    assert result.stderr.count("a.jsonl: a line is damaged") == 1
    assert "neither a time nor an age" in varve.run("logs", "--since", "soon", code=2).stderr
    write_log(varve, day, "new", line(f"{day}T10:00Z", "", version=2))
    assert "format version 2" in varve.run("logs", code=1).stderr
