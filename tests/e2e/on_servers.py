"""Varve on Kafka, S3 and PostgreSQL, for the tests that are marked `both_drivers`."""

from contextlib import contextmanager
from functools import cached_property
from pathlib import PurePosixPath

from cluster import settings_for
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from harness import Varve, wait_until
from storage_paths import S3Path

# Parts of the ids of those that every run has on servers. The others are left to --long.
REPRESENTATIVE = (
    "test_a_kill_at_each_step[servers-catalog.commit.reply]",
    "test_a_stale_worker_commits_nothing[servers-flush.written]",
    "test_a_past_day_becomes_one_sorted_part",
    "test_retired_parts_and_orphans_wait",
    "test_lost_data_is_archived_again[servers-missing",
    "test_a_dry_run_then_a_replay_then_nothing",
    "test_where_and_older_incarnations_first",
    "test_the_rebuilt_catalog_is_the_same",
    "test_drop_removes_a_table_and_its_topic",
)


class VarveOnServers(Varve):
    def __init__(self, directory, kafka, s3, postgres, s3_endpoint=None):
        super().__init__(directory)
        self.kafka_address = kafka.address
        self.s3 = s3
        self.storage = self.locate(s3.new_location())
        self.catalog = postgres.new_catalog()
        self.environment = s3.environment(s3_endpoint)
        self.use()

    def use(self, catalog=None, session_ms=6000):
        client = {"bootstrap.servers": self.kafka_address, "session.timeout.ms": session_ms}
        self.driver_settings = settings_for(client, self.storage, catalog or self.catalog.url)
        self.configure(self.settings)

    @cached_property
    def admin(self):
        return AdminClient({"bootstrap.servers": self.kafka_address, "log_level": 0})

    def shares(self):
        """How many partitions each worker on the one table has, or None while Kafka cannot say."""
        try:
            [table] = self.catalog.rows("SELECT project, name, uuid FROM tables")
            group = "varve.{project}.{name}.workers-{uuid:.8}".format(**table)
            members = self.admin.describe_consumer_groups([group])[group].result().members
        except KafkaException:
            return None
        return [len(member.assignment.topic_partitions) for member in members]

    def locate(self, text):
        return S3Path(PurePosixPath(self.s3.key_of(text)), self.s3)

    def iceberg_properties(self):
        return {
            "s3.endpoint": self.s3.endpoint,
            "s3.region": self.environment["AWS_REGION"],
            "s3.access-key-id": self.environment["AWS_ACCESS_KEY_ID"],
            "s3.secret-access-key": self.environment["AWS_SECRET_ACCESS_KEY"],
        }


@contextmanager
def topics_removed_afterwards(kafka):
    """The tests take turns at one Kafka, and use the same names."""
    admin = AdminClient({"bootstrap.servers": kafka.address})

    def names():
        return {name for name in admin.list_topics(timeout=60).topics if name[:2] != "__"}

    before = names()
    yield
    if made := names() - before:
        for deletion in admin.delete_topics(list(made)).values():
            deletion.result()
        wait_until(lambda: not names() & made, "the topics to go")
