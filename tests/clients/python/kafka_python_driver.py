from contextlib import closing
from itertools import chain, islice

import kafka
from driver import Driver, PollingMember, record_of, to_bytes, to_text
from kafka import TopicPartition
from kafka.admin import ConfigResource
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.coordinator.assignors.range import RangePartitionAssignor


def convert(record):
    headers = [[name, to_text(value)] for name, value in record.headers]
    place = (record.partition, record.offset, record.timestamp)
    return record_of(to_text(record.key), to_text(record.value), headers, *place)


class KafkaPython(Driver):
    def __init__(self):
        super().__init__()
        self.admin = kafka.KafkaAdminClient(bootstrap_servers=self.address)

    def version(self):
        return kafka.__version__

    def produce(self, topic, codec, records):
        settings = {"compression_type": None if codec == "none" else codec, "linger_ms": 20}
        with closing(kafka.KafkaProducer(bootstrap_servers=self.address, **settings)) as producer:
            futures = [
                producer.send(
                    topic,
                    key=to_bytes(record["key"]),
                    value=to_bytes(record["value"]),
                    headers=[(name, to_bytes(value)) for name, value in record["headers"]],
                )
                for record in records
            ]
            for future in futures:
                future.get()

    def consumer(self, **settings):
        return kafka.KafkaConsumer(
            bootstrap_servers=self.address, fetch_max_wait_ms=100, **settings
        )

    def read(self, topic, offset, count):
        with closing(self.consumer()) as consumer:
            consumer.assign([TopicPartition(topic, 0)])
            consumer.seek(TopicPartition(topic, 0), offset)
            return [convert(record) for record in islice(consumer, count)]

    def offset_at(self, topic, timestamp):
        with closing(self.consumer()) as consumer:
            [found] = consumer.offsets_for_times({TopicPartition(topic, 0): timestamp}).values()
            return found.offset

    def start_member(self, member, group, topic, cooperative):
        assignor = CooperativeStickyAssignor if cooperative else RangePartitionAssignor
        consumer = self.consumer(
            client_id=member,
            group_id=group,
            partition_assignment_strategy=[assignor],
            auto_offset_reset="earliest",
            auto_commit_interval_ms=100,
            heartbeat_interval_ms=200,
        )
        consumer.subscribe([topic])
        # Otherwise it can lose its assignment: see "Clients" in docs/kafka-compatibility.md.
        assert consumer.partitions_for_topic(topic)
        return PollingMember(
            lambda: map(convert, chain(*consumer.poll(300).values())), consumer.close
        )

    def create_topic(self, topic, partitions, settings):
        self.admin.create_topics({topic: {"num_partitions": partitions, "configs": settings}})

    def count_partitions(self, topic):
        return len(self.admin.describe_topics([topic])[0]["partitions"])

    def grow_topic(self, topic, partitions):
        self.admin.create_partitions({topic: partitions})

    def alter_topic(self, topic, settings):
        self.admin.alter_configs([ConfigResource("topic", topic, settings)])

    def topic_settings(self, topic):
        entries = self.admin.describe_configs([ConfigResource("topic", topic)])["topic"][topic]
        return {name: entry["value"] for name, entry in entries.items()}

    def delete_records(self, topic, offset):
        self.admin.delete_records({TopicPartition(topic, 0): offset})

    def delete_topic(self, topic):
        self.admin.delete_topics([topic])

    def list_groups(self):
        return [group["group_id"] for group in self.admin.list_groups()]

    def group_offset(self, group, topic):
        return self.admin.list_group_offsets(group)[group][TopicPartition(topic, 0)].offset

    def delete_group(self, group):
        self.admin.delete_groups([group])


KafkaPython().serve()
