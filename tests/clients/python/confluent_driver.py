import confluent_kafka
from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, Producer, TopicPartition, admin
from driver import Driver, PollingMember, record_of, to_text


def convert(message):
    assert not message.error(), message.error()
    headers = [[name, to_text(value)] for name, value in message.headers() or []]
    place = (message.partition(), message.offset(), message.timestamp()[1])
    return record_of(to_text(message.key()), to_text(message.value()), headers, *place)


def outcome(futures):
    [future] = futures.values()
    return future.result()


class Confluent(Driver):
    def __init__(self):
        super().__init__()
        self.common = {"bootstrap.servers": self.address}
        self.admin = admin.AdminClient(self.common)

    def version(self):
        return confluent_kafka.__version__

    def produce(self, topic, codec, records):
        settings = {"compression.type": codec, "enable.idempotence": True}
        producer = Producer(self.common | settings)
        errors = []
        for record in records:
            producer.produce(
                topic,
                key=record["key"],
                value=record["value"],
                headers=[tuple(pair) for pair in record["headers"]],
                on_delivery=lambda error, _: errors.append(error),
            )
        producer.flush()
        assert errors == [None] * len(records), errors

    def consumer(self, group, settings):
        common = {"group.id": group, "check.crcs": True, "fetch.wait.max.ms": 100}
        return Consumer(self.common | common | settings)

    def read(self, topic, offset, count):
        consumer = self.consumer("unused", {"enable.auto.commit": False})
        consumer.assign([TopicPartition(topic, 0, offset)])
        records = [convert(message) for message in consumer.consume(count)]
        consumer.close()
        return records

    def offset_at(self, topic, timestamp):
        wanted = {TopicPartition(topic, 0): admin.OffsetSpec.for_timestamp(timestamp)}
        return outcome(self.admin.list_offsets(wanted)).offset

    def start_member(self, member, group, topic, cooperative):
        settings = {
            "client.id": member,
            "partition.assignment.strategy": "cooperative-sticky" if cooperative else "range",
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": 100,
            "heartbeat.interval.ms": 200,
        }
        consumer = self.consumer(group, settings)
        consumer.subscribe([topic])
        return PollingMember(lambda: map(convert, consumer.consume(100, 0.1)), consumer.close)

    def create_topic(self, topic, partitions, settings):
        outcome(self.admin.create_topics([admin.NewTopic(topic, partitions, config=settings)]))

    def count_partitions(self, topic):
        topics = confluent_kafka.TopicCollection([topic])
        return len(outcome(self.admin.describe_topics(topics)).partitions)

    def grow_topic(self, topic, partitions):
        outcome(self.admin.create_partitions([admin.NewPartitions(topic, partitions)]))

    def alter_topic(self, topic, settings):
        entries = [
            admin.ConfigEntry(name, value, incremental_operation=admin.AlterConfigOpType.SET)
            for name, value in settings.items()
        ]
        resource = admin.ConfigResource("topic", topic, incremental_configs=entries)
        outcome(self.admin.incremental_alter_configs([resource]))

    def topic_settings(self, topic):
        entries = outcome(self.admin.describe_configs([admin.ConfigResource("topic", topic)]))
        return {name: entry.value for name, entry in entries.items()}

    def delete_records(self, topic, offset):
        outcome(self.admin.delete_records([TopicPartition(topic, 0, offset)]))

    def delete_topic(self, topic):
        outcome(self.admin.delete_topics([topic]))

    def list_groups(self):
        return [group.group_id for group in self.admin.list_consumer_groups().result().valid]

    def group_offset(self, group, topic):
        wanted = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0)])
        return outcome(self.admin.list_consumer_group_offsets([wanted])).topic_partitions[0].offset

    def delete_group(self, group):
        outcome(self.admin.delete_consumer_groups([group]))


Confluent().serve()
