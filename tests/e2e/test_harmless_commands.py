"""Dry runs and reports create nothing, and no command makes one of Kafka's internal topics."""

import shlex

import pytest
from api_client import Api
from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, NewTopic
from kafka_cluster import ON_KAFKA
from live_topic import LiveTopic

DRY_RUNS = [
    "apply",
    "merge",
    "vacuum",
    "rejects replay t",
    "table alter t --drop n",
    "table delete t --where n=1",
    "table drop t",
    "topic alter t --partitions 2",
    "topic repartition t --partitions 2",
    "topic delete t",
    "group reset g --to latest",
    "group delete g",
]
LOOKS = [
    *(f"{command} --dry-run" for command in DRY_RUNS),
    *("status", "logs", "verify", "plan", "check", "group list", "group describe g"),
]
READS = [
    *("topic list", "topic describe t", "consume t", "rejects list t", "query 'SELECT 1'"),
    *("table list", "table describe t", "table parts t", "table index t"),
]


def test_every_dry_run_is_among_them(varve):
    for command in varve.commands():
        if "  --dry-run" in varve.run("help", *command.split()).stdout:
            assert any(line.startswith(command) for line in DRY_RUNS), command


@pytest.mark.parametrize(
    ("settings", "commands"),
    [("topics: {theirs: {managed: false}}", LOOKS + READS), ("tables: {t: {}}", LOOKS)],
)
def test_they_make_no_data_directory(varve, settings, commands):
    varve.configure(settings)
    for command in commands:
        done = varve.run(*shlex.split(command), code=None)
        assert done.returncode == 0 or "no topics or tables" in done.stderr, command
        assert not varve.data.exists(), command


def test_they_create_nothing_that_the_file_adds(varve):
    varve.run("produce", "old", stdin="{}\n")
    varve.configure("tables: {t: {}}")
    for command in LOOKS:
        assert varve.run(*shlex.split(command), code=None).returncode in (0, 1), command
    varve.configure("")
    assert [row["topic"] for row in varve.rows("topic", "list")] == ["old"]
    assert varve.rows("table", "list") == []


@pytest.mark.parametrize("stream", [pytest.param("kafka", marks=ON_KAFKA)])
def test_they_look_at_a_cluster_without_a_data_directory(varve, request, stream):
    topic = LiveTopic(varve, request, stream)
    name = topic.name
    admin = AdminClient(topic.client)
    admin.create_topics([NewTopic(name, 1)])[name].result()
    topic.produce([{"value": "{}"}])
    assert name in varve.run("topic", "list").stdout
    assert varve.run("consume", name).stdout == "{}\n"
    assert varve.rows("topic", "delete", name, "--dry-run")[0]["records"] == 1
    for change in ("alter", "repartition"):
        assert varve.rows("topic", change, name, "--partitions", 2, "--dry-run")
    for command in ("status", "logs", "table list", "query 'SELECT 1'", "merge --dry-run"):
        varve.run(*shlex.split(command))
    assert not varve.data.exists()


def test_an_internal_topic_s_name_is_refused_everywhere(varve):
    name = "__consumer_offsets"
    server = varve.serve()
    for command in (("produce", name), ("topic", "create", name)):
        assert "internal topics" in varve.run(*command, stdin="{}\n", code=2).stderr
    reply = Api(server).request("POST", f"/v1/topics/{name}/records", body=b"{}")
    assert (reply.status, "internal topics" in reply.body.decode()) == (400, True)

    admin = AdminClient({"bootstrap.servers": server.address, "allow.auto.create.topics": True})
    with pytest.raises(KafkaException, match="internal topics"):
        admin.create_topics([NewTopic(name, 1)])[name].result()
    assert admin.list_topics(name, 60).topics[name].error.code() == KafkaError.TOPIC_EXCEPTION
    assert varve.rows("topic", "list") == []
