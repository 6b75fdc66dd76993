"""Each producer setting when a request or a reply is lost: docs/delivery-guarantees.md."""

import json

import pytest
from harness import wait_until
from lossy_proxy import lossy_proxy

SENT = list(range(100))
VICTIMS = SENT[20:30]
SURVIVORS = SENT[:20] + SENT[30:]
ONE_IN_FLIGHT = "max.in.flight.requests.per.connection=1"


class Outcome:
    """Of sending SENT in ten requests, of which the third meets the loss."""

    def __init__(self, varve, loses, *settings):
        varve.run("topic", "create", "t")
        varve.serve()
        batching = ("batch.num.messages=10", "linger.ms=10000", "retry.backoff.ms=10")
        flags = [word for setting in batching + settings for word in ("-X", setting)]
        with lossy_proxy(varve.data, loses):
            lines = "".join(f"{n}\n" for n in SENT)
            result = varve.run(
                "produce", "t", "--raw", "--format", "json", *flags, stdin=lines, code=None
            )
        self.varve = varve
        self.code = result.returncode
        report = json.loads(result.stdout)
        self.counts = {name: count for name, count in report.items() if name != "topic" and count}

    def stored(self):
        return [int(line) for line in self.varve.run("consume", "t").stdout.split()]


def test_acks_0_loses_records_and_succeeds(varve):
    outcome = Outcome(varve, "request", "acks=0")
    assert (outcome.code, outcome.counts) == (0, {"unconfirmed": 100})
    wait_until(lambda: 99 in outcome.stored(), "the sync")
    assert outcome.stored() == SURVIVORS


@pytest.mark.parametrize(("loses", "stored"), [("request", SURVIVORS), ("reply", SENT)])
def test_without_retries_a_loss_is_reported_but_not_which(varve, loses, stored):
    outcome = Outcome(varve, loses, "retries=0", ONE_IN_FLIGHT)
    assert (outcome.code, outcome.counts) == (1, {"acknowledged": 90, "unconfirmed": 10})
    assert outcome.stored() == stored


def test_retries_without_idempotence_duplicate(varve):
    outcome = Outcome(varve, "reply", "enable.idempotence=false", ONE_IN_FLIGHT)
    assert (outcome.code, outcome.counts) == (0, {"acknowledged": 100})
    assert sorted(outcome.stored()) == sorted(SENT + VICTIMS)


def test_retries_with_several_in_flight_reorder(varve):
    outcome = Outcome(varve, "request", "enable.idempotence=false")
    assert (outcome.code, outcome.counts) == (0, {"acknowledged": 100})
    stored = outcome.stored()
    assert sorted(stored) == SENT
    assert stored.index(30) < stored.index(20)


def test_retries_with_one_in_flight_keep_order(varve):
    outcome = Outcome(varve, "request", "enable.idempotence=false", ONE_IN_FLIGHT)
    assert (outcome.code, outcome.stored()) == (0, SENT)


@pytest.mark.parametrize("loses", ["request", "reply"])
def test_the_defaults_deliver_each_record_once_and_in_order(varve, loses):
    outcome = Outcome(varve, loses)
    assert (outcome.code, outcome.counts) == (0, {"acknowledged": 100})
    assert outcome.stored() == SENT


def test_too_few_replicas_refuse_acks_all_only(varve):
    varve.run("topic", "create", "t", "--set", "min.insync.replicas=2")
    refused = varve.run("produce", "t", "--raw", stdin="a\n", code=1)
    assert "has 1 in sync, and min.insync.replicas needs 2" in refused.stderr
    varve.run("produce", "t", "--raw", "--acks", "1", stdin="b\n")
    varve.run("produce", "t", "--raw", "--acks", "0", stdin="c\n")
    assert varve.run("consume", "t").stdout == "b\nc\n"
