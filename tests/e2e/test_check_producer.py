"""`varve check --producer`, held against what the clients themselves make of the same files."""

import itertools
import re
import subprocess

import pytest
from confluent_kafka import KafkaException, Producer
from harness import ROOT
from kafka_cluster import run_java

IN_FLIGHT = "max.in.flight.requests.per.connection"
CHOICES = {
    "acks": (None, "0", "1", "all"),
    "retries": (None, "0", "3"),
    IN_FLIGHT: (None, "1", "6"),
    "enable.idempotence": (None, "true", "false"),
}
COMBINATIONS = [
    {name: value for name, value in zip(CHOICES, values, strict=True) if value is not None}
    for values in itertools.product(*CHOICES.values())
]


def as_text(settings):
    return "".join(f"{name}={value}\n" for name, value in settings.items())


def codes(varve, content, *flags):
    varve.write("app.properties", content)
    rows = varve.rows("check", "--producer", "app.properties", *flags, code=None)
    assert all(row["subject"] == "app.properties" for row in rows)
    return {row["code"] for row in rows}


def risks_of(acks, retries, in_flight, idempotence):
    may_repeat = int(retries) > 0 and idempotence == "false"
    risks = {
        "acks-may-lose": acks in ("0", "1"),
        "no-retries": int(retries) == 0,
        "retries-duplicate": may_repeat,
        "retries-reorder": may_repeat and int(in_flight) > 1,
    }
    return {code for code, applies in risks.items() if applies}


@pytest.mark.peers
def test_the_verdict_follows_the_java_client(varve):
    syntax = [
        "acks : 1\n",
        "  acks 0\n",
        "ac\\\n   ks=\\u0031\n",
        "! acks=0\n# acks=1\\\nretries=0\n",
        "sasl.jaas.config=a required \\\n  acks=0;\n",
        "acks=0\nacks=all\n",
        "request.required.acks=0\nmax.in.flight=9\n",
        "transactional.id=x\nacks=1\n",
        "acks=2\n",
        "retries=many\n",
        f"{IN_FLIGHT}=0\n",
    ]
    texts = [*map(as_text, COMBINATIONS), *syntax]
    paths = [varve.write(f"{n}.properties", text) for n, text in enumerate(texts)]
    answers = run_java(ROOT / "tests/clients/java/ProducerDefaults.java", *paths).splitlines()
    for text, answer in zip(texts, answers, strict=True):
        found = codes(varve, text)
        if answer == "refused":
            assert "producer-invalid" in found, text
        else:
            assert found == risks_of(*answer.split()), text


@pytest.mark.peers
def test_the_verdict_follows_librdkafka(varve):
    dump = subprocess.run(["kcat", "-P", "-X", "dump"], capture_output=True, text=True).stdout
    shown = dict(re.findall(r"(?m)^(\S+) = (.*)", dump))
    names = ("request.required.acks", "message.send.max.retries", IN_FLIGHT, "enable.idempotence")
    defaults = {choice: shown.get(name) for choice, name in zip(CHOICES, names, strict=True)}
    defaults["acks"] = defaults["acks"] or "-1"
    for settings in COMBINATIONS:
        found = codes(varve, as_text(settings), "--client", "librdkafka")
        try:
            Producer(settings | {"log_level": 0})
        except KafkaException:
            assert "producer-invalid" in found, settings
        else:
            assert found == risks_of(*(defaults | settings).values()), settings
    aliases = "request.required.acks=1\nmessage.send.max.retries=2\nmax.in.flight=1"
    assert codes(varve, aliases, "--client", "librdkafka") == risks_of("1", 2, 1, "false")


def test_the_clients_defaults_differ(varve):
    assert codes(varve, "client.id=app") == set()
    unsafe = {"retries-reorder", "retries-duplicate"}
    assert codes(varve, "client.id=app", "--client", "librdkafka") == unsafe


PLAIN = "acks=1\nretries=0\n"


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.encode("utf-16"),
        ("# caf\xe9\r" + PLAIN.replace("\n", "\r")).encode("cp1252"),
        'acks = "1"  # for speed\n\nretries\t=\t0 ',
        "[producer]\n; acks=all\nacks=1\nretries=0",
        "spring.kafka.producer.acks=1\nspring.kafka.producer.properties[retries]=0",
        "producer.acks=1\nacks=all\nproducer.override.retries=0\nconsumer.retries=5",
        "spring:\n  kafka:\n    producer:\n      acks: '1'\n      retries: 0\n",
        "export KAFKA_PRODUCER_ACKS=1\nKAFKA_RETRIES=0\n",
        '{"client.id":"a,\\"b","acks":"1","retries":0}',
    ],
)
def test_files_as_people_save_them(varve, content):
    assert codes(varve, content) == {"acks-may-lose", "no-retries"}


def test_it_says_what_it_read_and_prints_no_secret(varve):
    varve.write("p", "sasl.password=hunter2\nacks=1\nretries=${RETRIES}\n")
    done = varve.run("check", "--producer", "p")
    assert "the Java client, p means acks=1, retries=2147483647 (default)" in done.stderr
    assert "enable.idempotence=false (default)" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr


def test_the_topic_written_to_may_tolerate_loss(varve):
    limit = "retention.bytes: 1GB"
    varve.configure(f"topics: {{clicks: {{loss_tolerant: true, {limit}}}, orders: {{{limit}}}}}")
    assert "acks-may-lose" in codes(varve, PLAIN)
    assert "acks-may-lose" in codes(varve, PLAIN, "--topic", "orders")
    assert "acks-may-lose" not in codes(varve, PLAIN, "--topic", "clicks")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--producer", "missing"), "missing"),
        (("--producer", "p.xml"), "XML"),
        (("--producer", "p.jar"), "not text"),
        (("--producer", "p", "--client", "go"), "librdkafka"),
        (("--producer", "p", "--topic", "none"), 'no topic "none"'),
        (("--client", "java"), "--producer"),
    ],
)
def test_what_cannot_be_judged_is_refused(varve, flags, cause):
    varve.write("p", PLAIN)
    varve.write("p.xml", '<properties><entry key="acks">1</entry></properties>')
    varve.write("p.jar", b"PK\x03\x04\x00\x00")
    assert cause in varve.run("check", *flags, code=2).stderr
