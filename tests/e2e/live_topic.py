"""One configured topic on either stream driver, looked at through librdkafka rather than Varve."""

import uuid
from contextlib import ExitStack

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource
from harness import wait_until
from kafka_cluster import ON_KAFKA, use_kafka
from on_servers import topics_removed_afterwards

MIB = 1 << 20
BOTH_STREAMS = ["embedded", pytest.param("kafka", marks=ON_KAFKA)]


class LiveTopic:
    def __init__(self, varve, request, stream):
        self.varve = varve
        self.name = uuid.uuid4().hex[:12]
        self.is_on_kafka = stream == "kafka"
        self.server = None
        if self.is_on_kafka:
            kafka = request.getfixturevalue("apache_kafka")
            self.address = kafka.address
            if varve.kafka_address is None:
                use_kafka(varve, kafka.address)
                cleanup = ExitStack()
                cleanup.enter_context(topics_removed_afterwards(kafka))
                request.addfinalizer(cleanup.close)
        else:
            self.server = varve.serve()
            self.address = self.server.address
        self.client = {"bootstrap.servers": self.address, "log_level": 0}

    def configure(self, settings, rest=""):
        self.varve.configure(f"topics: {{{self.name}: {{{settings}}}}}\n{rest}")

    def apply(self, *flags, **options):
        """The topic's row."""
        return self.varve.rows("apply", "--yes", *flags, **options)[0]

    def produce(self, messages, **settings):
        """Each is a dict of `Producer.produce`'s arguments."""
        producer = Producer(self.client | {"enable.idempotence": True} | settings)
        failures = []
        for message in messages:
            producer.produce(self.name, on_delivery=lambda e, _: failures.append(e), **message)
        assert producer.flush(120) == 0
        assert not any(failures)

    def consumer(self, group, **settings):
        defaults = {"group.id": f"{group}-{self.name}", "enable.auto.commit": False}
        return Consumer(self.client | defaults | settings)

    def commit(self, group, offsets):
        consumer = self.consumer(group)
        places = [TopicPartition(self.name, p, offset) for p, offset in enumerate(offsets)]
        consumer.commit(offsets=places, asynchronous=False)
        consumer.close()
        return f"{group}-{self.name}"

    def ranges(self):
        consumer = self.consumer("looker")
        count = len(consumer.list_topics(self.name, 60).topics[self.name].partitions)
        places = [TopicPartition(self.name, p) for p in range(count)]
        ranges = [consumer.get_watermark_offsets(place, 60) for place in places]
        consumer.close()
        return ranges

    def starts(self):
        return [start for start, _ in self.ranges()]

    def setting(self, name):
        admin = AdminClient(self.client)
        [described] = admin.describe_configs([ConfigResource("topic", self.name)]).values()
        return described.result()[name].value

    def let_retention_run(self):
        """Kafka has been through all of its topics once it has emptied two more, one by one."""
        for _ in range(2 if self.is_on_kafka else 0):
            name = uuid.uuid4().hex[:12]
            self.varve.run("topic", "create", name, "--set", "retention.ms=1")
            self.varve.run("produce", name, stdin="{}\n")
            wait_until(
                lambda name=name: self.varve.rows("topic", "describe", name)[0]["start_offset"],
                "Kafka's retention",
                seconds=120,
            )
