"""Kafka's command-line tools, started as its bin/*.sh start them. Needs CLASSPATH."""

import json
import re
import tempfile

from driver import Driver, ProcessMember, record_of, run

TOPICS = "TopicCommand"
GROUPS = "consumer.group.ConsumerGroupCommand"
NULL = "<null>"
SHOWN = ("timestamp", "partition", "offset", "headers", "key")
FORMAT = (f"null.literal={NULL}", *(f"print.{field}=true" for field in SHOWN))


def each(flag, values):
    return [word for value in values for word in (flag, value)]


def pairs(settings):
    return [f"{name}={value}" for name, value in settings.items()]


def parse(line):
    *labelled, headers, key, value = line.removesuffix("\n").split("\t")
    timestamp, partition, offset = (int(field.split(":")[1]) for field in labelled)
    headers = [] if headers == "NO_HEADERS" else [h.split(":") for h in headers.split(",")]
    key, value = (None if text == NULL else text for text in (key, value))
    return record_of(key, value, headers, partition, offset, timestamp)


def line_for(record):
    headers = ",".join(":".join(pair) for pair in record["headers"]) or None
    fields = (headers, record["key"], record["value"])
    return "\t".join(NULL if field is None else field for field in fields) + "\n"


class KafkaTools(Driver):
    def command(self, tool, *arguments):
        main = f"org.apache.kafka.tools.{tool}"
        return ("java", main, *arguments, "--bootstrap-server", self.address)

    def tool(self, tool, arguments=(), stdin=""):
        return run(*self.command(tool, *arguments), stdin=stdin)

    def consumer(self, topic, *arguments):
        options = ("--topic", topic, *each("--formatter-property", FORMAT), *arguments)
        return self.command("consumer.ConsoleConsumer", *options)

    def version(self):
        return self.tool(TOPICS, ("--version",)).split()[0]

    def produce(self, topic, codec, records):
        syntax = ("parse.key=true", "parse.headers=true", f"null.marker={NULL}")
        options = ("--topic", topic, "--compression-codec", codec)
        lines = "".join(map(line_for, records))
        self.tool("ConsoleProducer", (*options, *each("--reader-property", syntax)), lines)

    def read(self, topic, offset, count):
        place = ("--partition", 0, "--offset", offset, "--max-messages", count)
        return [parse(line) for line in run(*self.consumer(topic, *place)).splitlines()]

    def offset_at(self, topic, timestamp):
        output = self.tool("GetOffsetShell", ("--topic", topic, "--time", timestamp))
        return int(output.split(":")[-1])

    def start_member(self, member, group, topic, cooperative):
        assignor = "CooperativeStickyAssignor" if cooperative else "RangeAssignor"
        settings = {
            "client.id": member,
            "partition.assignment.strategy": f"org.apache.kafka.clients.consumer.{assignor}",
            "auto.commit.interval.ms": 100,
            "heartbeat.interval.ms": 200,
        }
        options = ("--group", group, "--from-beginning")
        command = self.consumer(topic, *options, *each("--command-property", pairs(settings)))
        return ProcessMember(command, parse)

    def create_topic(self, topic, partitions, settings):
        options = ("--partitions", partitions, *each("--config", pairs(settings)))
        self.tool(TOPICS, ("--create", "--topic", topic, *options))

    def count_partitions(self, topic):
        return self.tool(TOPICS, ("--describe", "--topic", topic)).count("Leader: 1")

    def grow_topic(self, topic, partitions):
        self.tool(TOPICS, ("--alter", "--topic", topic, "--partitions", partitions))

    def alter_topic(self, topic, settings):
        changes = ",".join(pairs(settings))
        self.tool("ConfigCommand", ("--alter", "--topic", topic, "--add-config", changes))

    def topic_settings(self, topic):
        output = self.tool("ConfigCommand", ("--describe", "--topic", topic))
        return dict(re.findall(r"^ +([\w.]+)=(\S*)", output, re.MULTILINE))

    def delete_records(self, topic, offset):
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump({"partitions": [{"topic": topic, "partition": 0, "offset": offset}]}, file)
            file.flush()
            self.tool("DeleteRecordsCommand", ("--offset-json-file", file.name))

    def delete_topic(self, topic):
        self.tool(TOPICS, ("--delete", "--topic", topic))

    def list_groups(self):
        return self.tool(GROUPS, ("--list",)).split()

    def group_offset(self, group, topic):
        output = self.tool(GROUPS, ("--describe", "--group", group))
        return int(re.search(rf"{topic} +0 +(\d+)", output)[1])

    def delete_group(self, group):
        self.tool(GROUPS, ("--delete", "--group", group))


KafkaTools().serve()
