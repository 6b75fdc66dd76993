"""Consumer groups: with real consumers, and request by request."""

import pytest
from confluent_kafka import Consumer
from harness import wait_until
from kafka import errors
from kafka_wire import NEWEST, Connection, batch

UNKNOWN_MEMBER = errors.UnknownMemberIdError.errno
REBALANCING = errors.RebalanceInProgressError.errno


def subscription(topic, user_data=b""):
    return (
        b"\0\0\0\0\0\1\0"
        + bytes([len(topic)])
        + topic
        + b"\0\0\0"
        + bytes([len(user_data)])
        + user_data
    )


class Member:
    """A member of the group "g" that does only what it is told, in versions up to `version`."""

    def __init__(self, server, instance=None, version=9, **settings):
        self.wire = Connection(server)
        self.version = version
        self.identity = {"group_id": "g", "member_id": "", "group_instance_id": instance}
        self.generation = -1
        self.settings = {
            "session_timeout_ms": 60000,
            "rebalance_timeout_ms": 60000,
            "protocol_type": "consumer",
        } | settings

    def send(self, api, **fields):
        self.wire.send(api, min(self.version, NEWEST[api]), **self.identity | fields)

    def begin_join(self, names=("range",), topic=b"t", user_data=b""):
        metadata = subscription(topic, user_data)
        fields = self.settings | {
            "protocols": [{"name": name, "metadata": metadata} for name in names]
        }
        if self.version >= 4 and not (
            self.identity["member_id"] or self.identity["group_instance_id"]
        ):
            self.send("JoinGroup", **fields)
            assert self.end_join().error_code == errors.MemberIdRequiredError.errno
        self.send("JoinGroup", **fields)

    def end_join(self):
        joined = self.wire.receive()
        self.identity["member_id"], self.generation = joined.member_id, joined.generation_id
        return joined

    def join(self, **options):
        self.begin_join(**options)
        return self.end_join()

    def sync(self, *members):
        """Assigns each of `members` its own id."""
        ids = [member.identity["member_id"] for member in members]
        self.send(
            "SyncGroup",
            generation_id=self.generation,
            assignments=[{"member_id": each, "assignment": each.encode()} for each in ids],
        )
        return self.wire.receive()

    def heartbeat(self):
        self.send("Heartbeat", generation_id=self.generation)
        return self.wire.receive().error_code

    def commit(self, offset):
        member = {key: value for key, value in self.identity.items() if key != "group_id"}
        return self.wire.commit(
            "g", "t", offset, generation_id_or_member_epoch=self.generation, **member
        )


def form_pair(first, second):
    first.join()
    first.sync(first)
    second.begin_join()
    wait_until(lambda: first.heartbeat() == REBALANCING, "the rebalance")
    assert len(first.join().members) == 2
    assert second.end_join().members == []
    first.sync(first, second)
    assert second.sync().assignment == second.identity["member_id"].encode()


@pytest.fixture
def server(varve):
    server = varve.serve()
    Connection(server).create("t", partitions=6)
    return server


@pytest.mark.parametrize("strategy", ["range", "cooperative-sticky"])
def test_consumers_share_partitions_as_they_come_and_go(server, strategy):
    settings = {
        "bootstrap.servers": server.address,
        "group.id": "g",
        "partition.assignment.strategy": strategy,
        "heartbeat.interval.ms": 50,
        "fetch.wait.max.ms": 20,
    }
    consumers = []

    def share_evenly():
        for consumer in consumers:
            consumer.poll(0)
        shares = [[each.partition for each in consumer.assignment()] for consumer in consumers]
        return sorted(sum(shares, [])) == list(range(6)) and {len(s) for s in shares} == {
            6 // len(consumers)
        }

    for count in (2, 3):
        while len(consumers) < count:
            consumers.append(Consumer(settings))
            consumers[-1].subscribe(["t"])
        wait_until(share_evenly, f"{count} even shares")
    consumers.pop(0).close()
    wait_until(share_evenly, "the leader's share to be taken over")
    for consumer in consumers:
        consumer.close()


def test_a_consumer_resumes_from_its_commit_after_a_crash(varve, server):
    Connection(server).produce("t", batch([b"a", b"b", b"c"]))

    def consume_one(address):
        consumer = Consumer(
            {
                "bootstrap.servers": address,
                "group.id": "g",
                "auto.offset.reset": "earliest",
                "enable.auto.commit": False,
                "fetch.wait.max.ms": 20,
            }
        )
        consumer.subscribe(["t"])
        message = consumer.poll(60)
        consumer.commit(message, asynchronous=False)
        consumer.close()
        return message.value()

    assert consume_one(server.address) == b"a"
    server.kill()
    assert consume_one(varve.serve().address) == b"b"


def test_a_group_s_life_in_every_version(server):
    wire = Connection(server)
    for version in range(NEWEST["JoinGroup"] + 1):

        def call(api, version=version, **fields):
            return wire.call(api, min(version, NEWEST[api]), **fields)

        first, second = Member(server, version=version), Member(server, version=version)
        form_pair(first, second)
        assert second.commit(version) == 0
        [group] = call("DescribeGroups", groups=["g"]).groups
        assert (group.group_state, group.protocol_data) == ("Stable", "range")
        assert [m.member_assignment.decode() for m in group.members] == [
            m.member_id for m in group.members
        ]
        assert [(g.group_id, g.protocol_type) for g in call("ListGroups").groups] == [
            ("g", "consumer")
        ]
        assert (
            call("DeleteGroups", groups_names=["g"]).results[0].error_code
            == errors.NonEmptyGroupError.errno
        )
        for member in group.members:
            call(
                "LeaveGroup",
                group_id="g",
                member_id=member.member_id,
                members=[{"member_id": member.member_id}],
            )
        assert first.heartbeat() == UNKNOWN_MEMBER
        assert wire.committed("g", "t") == version
        assert call("DeleteGroups", groups_names=["g"]).results[0].error_code == 0
        assert wire.committed("g", "t") == -1
        assert call("DescribeGroups", groups=["g"]).groups[0].group_state == "Dead"


def test_only_the_present_generation_commits(server):
    first, second = Member(server), Member(server)
    form_pair(first, second)
    assert first.wire.commit("g", "t", 1) == UNKNOWN_MEMBER
    first.begin_join()
    wait_until(lambda: second.heartbeat() == REBALANCING, "the rebalance")
    assert second.commit(2) == 0
    second.join()
    assert second.commit(3) == REBALANCING
    second.generation -= 1
    assert second.commit(4) == errors.IllegalGenerationError.errno
    assert second.wire.committed("g", "t") == 2


@pytest.mark.parametrize("timeouts", [{"session_timeout_ms": 1000}, {"rebalance_timeout_ms": 200}])
def test_a_silent_member_is_dropped(server, timeouts):
    silent, other = Member(server, **timeouts), Member(server, **timeouts)
    silent.join()
    silent.sync(silent)
    assert [member.member_id for member in other.join().members] == [other.identity["member_id"]]
    assert silent.heartbeat() == UNKNOWN_MEMBER


def test_a_leader_that_never_syncs_is_dropped(server):
    leader = Member(server, rebalance_timeout_ms=50)
    leader.join()
    wait_until(lambda: leader.heartbeat() == UNKNOWN_MEMBER, "the leader to be dropped")


def test_members_agree_on_a_protocol(server):
    first, second, stranger = Member(server), Member(server), Member(server, version=3)
    first.join(names=("a", "b"))
    assert stranger.join(names=("c",)).error_code == errors.InconsistentGroupProtocolError.errno
    second.begin_join(names=("c", "b"))
    wait_until(lambda: first.heartbeat() == REBALANCING, "the rebalance")
    assert first.join(names=("a", "b")).protocol_name == "b"


def test_a_static_member_restarts_without_a_rebalance(server):
    first, second = Member(server, "one"), Member(server, "two")
    form_pair(first, second)
    restarted = Member(server, "one")
    joined = restarted.join(user_data=b"owns nothing")
    assert (joined.generation_id, joined.members) == (second.generation, [])
    assert restarted.sync().assignment == first.identity["member_id"].encode()
    assert second.heartbeat() == 0
    assert first.heartbeat() == first.commit(1) == errors.FencedInstanceIdError.errno
    Member(server, "one").begin_join(topic=b"other")
    wait_until(lambda: second.heartbeat() == REBALANCING, "a rebalance for the new topic")


def test_offsets_are_deleted_unless_in_use_and_go_with_their_topic(server):
    member = Member(server)
    wire = member.wire
    wire.create("other")
    assert wire.commit("g", "t", 5) == wire.commit("g", "other", 6) == 0
    member.join()
    topics = [{"name": name, "partitions": [{"partition_index": 0}]} for name in ("t", "other")]
    deleted = wire.call("OffsetDelete", group_id="g", topics=topics).topics
    assert [t.partitions[0].error_code for t in deleted] == [
        errors.GroupSubscribedToTopicError.errno,
        0,
    ]
    assert [t.name for t in wire.call("OffsetFetch", group_id="g", topics=None).topics] == ["t"]
    wire.call("DeleteTopics", topic_names=["t"])
    wire.create("t")
    assert wire.committed("g", "t") == -1


def test_retention_waits_for_a_named_group(server):
    wire = Connection(server)
    wire.create(
        "held",
        settings={"retention.bytes": 0, "segment.bytes": 1024, "retention.hold.groups": "billing"},
    )
    for _ in range(10):
        wire.produce("held", batch([b"x" * 900]))
    assert wire.commit("other", "held", 9) == 0
    assert wire.offset_at("held", -2) == 0
    assert wire.commit("billing", "held", 4) == 0
    wait_until(lambda: wire.offset_at("held", -2) == 4, "retention to follow the group")
    topics = [{"name": "held", "partitions": [{"partition_index": 0, "offset": 5}]}]
    assert (
        wire.call("DeleteRecords", topics=topics).topics[0].partitions[0].error_code
        == errors.PolicyViolationError.errno
    )
