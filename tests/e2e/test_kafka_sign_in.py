"""TLS, SASL and permissions on Apache Kafka, and what a mistake in them looks like."""

import base64
import http.server
import json
import re
import socket
import threading
import time
import uuid
from contextlib import contextmanager

import pytest
from archive_helpers import TIME, configure, send, stored
from certificates import Authority, openssl
from confluent_kafka import admin
from harness import ROOT, free_port, json_lines, wait_until
from kafka_cluster import KafkaCluster, use_kafka

pytestmark = [pytest.mark.peers, pytest.mark.xdist_group("sign-in")]

SECRET = "s3cret,=word"
WRONG = "wr0ng-s3cret"
MODULES = "org.apache.kafka.common.security"
LIMITED_USERS = ("archive", "produce", "import", "administer", "nobody")


def broker_settings(directory):
    users = " ".join(f'user_{name}="{SECRET}"' for name in ("admin", *LIMITED_USERS))
    logins = {
        "plain": f"plain.PlainLoginModule required {users}",
        "scram-sha-256": "scram.ScramLoginModule required",
        "scram-sha-512": "scram.ScramLoginModule required",
        "oauthbearer": "oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="broker"',
    }
    pair = "".join((directory / f"broker.{end}").read_text() for end in ("key", "pem"))
    (directory / "broker.both").write_text(pair)
    return {
        f"listener.name.sasl_ssl.{name}.sasl.jaas.config": f"{MODULES}.{login};"
        for name, login in logins.items()
    } | {
        "listener.name.sasl_ssl.sasl.enabled.mechanisms": ",".join(logins).upper(),
        "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": f"{MODULES}.{logins['plain']};",
        "listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms": 60000,
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": directory / "broker.both",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": directory / "root.pem",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:admin;User:CN=client",
    }


class Secured:
    def __init__(self, cluster, directory):
        self.directory = directory
        self.listeners = cluster.nodes[0].listeners | {"PLAINTEXT": cluster.address}
        self.admin = admin.AdminClient({"bootstrap.servers": cluster.address, "log_level": 0})
        for mechanism in (admin.ScramMechanism.SCRAM_SHA_256, admin.ScramMechanism.SCRAM_SHA_512):
            kind = admin.ScramCredentialInfo(mechanism, 4096)
            change = admin.UserScramCredentialUpsertion("admin", kind, SECRET.encode())
            self.admin.alter_user_scram_credentials([change])["admin"].result()

    def use(self, varve, listener, settings=None):
        """`{files}` in a value is where the certificates are."""
        usual = {"security.protocol": listener, "delivery.timeout.ms": "20000"}
        if "SSL" in (usual | (settings or {}))["security.protocol"]:
            usual["ssl.ca.location"] = "{files}/root.pem"
        settings = {
            name: value.format(files=self.directory)
            for name, value in (usual | (settings or {})).items()
            if value is not None
        }
        return use_kafka(varve, self.listeners[listener], settings)


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    directory = tmp_path_factory.mktemp("kafka")
    authority = Authority(directory)
    for name in ("broker", "client"):
        authority.issue(name)
    files = ("-in", "client.pem", "-inkey", "client.key", "-out", "client.p12")
    openssl(directory, "pkcs12", "-export", *files, "-passout", f"pass:{SECRET}")
    files = ("-in", "client.key", "-out", "locked.key")
    openssl(directory, "pkey", *files, "-aes128", "-passout", f"pass:{SECRET}")
    listeners = ("SSL", "SASL_SSL", "SASL_PLAINTEXT")
    with KafkaCluster(directory, 1, broker_settings(directory), listeners) as cluster:
        yield Secured(cluster, directory)


def password(mechanism, text=SECRET, user="admin"):
    return {"sasl.mechanism": mechanism, "sasl.username": user, "sasl.password": text}


CERTIFICATE = {
    "ssl.certificate.location": "{files}/client.pem",
    "ssl.key.location": "{files}/locked.key",
    "ssl.key.password": SECRET,
}
KEYSTORE = {"ssl.keystore.location": "{files}/client.p12", "ssl.keystore.password": SECRET}
UNSIGNED_TOKEN = {
    "sasl.mechanism": "OAUTHBEARER",
    "enable.sasl.oauthbearer.unsecure.jwt": "true",
    "sasl.oauthbearer.config": "principal=admin",
}


def check_round_trip(varve):
    """Through the driver's own connections, librdkafka's producer and its group member."""
    name = uuid.uuid4().hex
    lines = "".join(f"{n:1000}\n" for n in range(2000))
    varve.run("produce", name, "--raw", stdin=lines)
    assert varve.run("consume", name, "--group", name).stdout == lines


@pytest.mark.parametrize(
    ("listener", "settings"),
    [
        ("SASL_PLAINTEXT", password("PLAIN")),
        ("SASL_SSL", password("SCRAM-SHA-256")),
        ("SASL_SSL", password("SCRAM-SHA-512")),
        ("SASL_SSL", UNSIGNED_TOKEN),
        ("SSL", CERTIFICATE),
        ("SSL", KEYSTORE),
    ],
)
def test_each_way_to_sign_in_works(varve, kafka, listener, settings):
    check_round_trip(kafka.use(varve, listener, settings))


class TokenEndpoint(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        expected = "Basic " + base64.b64encode(f"varve:{SECRET}".encode()).decode()
        is_known = self.headers["Authorization"] == expected
        self.server.forms.append(form)
        life = self.server.life_seconds
        claims = {"sub": "admin", "iat": int(time.time()) - 1, "exp": time.time() + life}
        parts = [json.dumps(part).encode() for part in ({"alg": "none"}, claims)]
        token = "".join(base64.urlsafe_b64encode(p).decode().rstrip("=") + "." for p in parts)
        answer = {"access_token": token, "expires_in": life} if is_known else {"error": WRONG}
        self.send_response(200 if is_known else 401)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@contextmanager
def token_endpoint(life_seconds):
    with http.server.HTTPServer(("127.0.0.1", 0), TokenEndpoint) as server:
        server.forms, server.life_seconds = [], life_seconds
        server.settings = {
            "sasl.mechanism": "OAUTHBEARER",
            "sasl.oauthbearer.method": "oidc",
            "sasl.oauthbearer.token.endpoint.url": f"http://127.0.0.1:{server.server_port}/token",
            "sasl.oauthbearer.client.id": "varve",
            "sasl.oauthbearer.client.secret": SECRET,
            "sasl.oauthbearer.scope": "read write",
            "sasl.oauthbearer.extensions": "cluster=one, pool=two",
        }
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_token_is_fetched_once_for_all_connections(varve, kafka):
    with token_endpoint(3600) as endpoint:
        check_round_trip(kafka.use(varve, "SASL_SSL", endpoint.settings))
    assert endpoint.forms == ["grant_type=client_credentials&scope=read%20write"] * 2


@pytest.mark.slow
@pytest.mark.sanitized
def test_a_server_outlasts_its_tokens(varve, kafka):
    with token_endpoint(4) as endpoint:
        kafka.use(varve, "SASL_SSL", endpoint.settings)
        configure(varve, "aggregation.window-seconds: 1")
        server = varve.serve()
        wait_until(lambda: len(endpoint.forms) > 4, "new tokens")
        send(varve, [{"n": 1}])
        wait_until(lambda: stored(varve, "n") == [1], "the row")
        server.stop()
    assert "error" not in server.log()


def complaint(varve, *command):
    done = varve.run(*(command or ("topic", "list")), code=None)
    assert done.returncode in (1, 2)
    assert "s3cret" not in done.stdout + done.stderr
    lines = [line for line in done.stderr.splitlines() if not line.startswith("hint: ")]
    assert len(lines) == 1, done.stderr
    return lines[0]


@pytest.mark.parametrize(
    ("listener", "settings", "expected"),
    [
        ("SASL_PLAINTEXT", password("PLAIN", WRONG), "wrong user name or password"),
        ("SASL_SSL", password("SCRAM-SHA-256", WRONG), "wrong user name or password"),
        ("SASL_SSL", password("SCRAM-SHA-512", user="other"), 'cannot sign in as "other"'),
        ("SASL_PLAINTEXT", password("SCRAM-SHA-256"), "it offers only PLAIN"),
        ("PLAINTEXT", password("PLAIN") | {"security.protocol": "SASL_PLAINTEXT"}, "not use SASL"),
        ("PLAINTEXT", password("PLAIN"), "need security.protocol"),
        ("SASL_PLAINTEXT", {"security.protocol": "PLAINTEXT"}, "wants SASL"),
        ("SSL", {"security.protocol": "PLAINTEXT"}, "answers in TLS"),
        ("SSL", {}, "wants a client certificate"),
        ("SSL", CERTIFICATE | {"ssl.ca.location": None}, "its certificate is not accepted"),
        ("SSL", CERTIFICATE | {"ssl.key.password": WRONG}, "cannot use ssl.key.location"),
        ("SSL", KEYSTORE | {"ssl.keystore.password": WRONG}, "cannot use ssl.keystore.location"),
        ("PLAINTEXT", {"security.protocol": "SSL"}, "Kafka at 127.0.0.1"),
        ("PLAINTEXT", {"sasl.pasword": WRONG}, "sasl.pasword"),
        ("PLAINTEXT", {"isolation.level": "read_uncommitted"}, "committed records only"),
    ],
)
def test_a_mistake_gives_one_line_without_the_secret(varve, kafka, listener, settings, expected):
    assert expected in complaint(kafka.use(varve, listener, settings))


def test_a_wrong_client_secret_or_a_refused_token_is_named(varve, kafka):
    with token_endpoint(3600) as endpoint:
        kafka.use(varve, "SASL_SSL", endpoint.settings | {"sasl.oauthbearer.client.secret": WRONG})
        assert '/token gives client "varve" no token (HTTP 401)' in complaint(varve)
    with token_endpoint(-60) as endpoint:
        kafka.use(varve, "SASL_SSL", endpoint.settings)
        assert "does not accept the token" in complaint(varve)


def test_every_command_stops_at_a_wrong_password(varve, kafka):
    kafka.use(varve, "SASL_PLAINTEXT", password("PLAIN", WRONG))
    varve.write("in.jsonl", json_lines([{"t": TIME}]))
    serve = f"serve --http 127.0.0.1:{free_port()}"
    for command in (
        serve,
        "archive",
        "import in.jsonl --table t --time t",
        "produce t in.jsonl",
        "consume t",
    ):
        assert "wrong user name or password" in complaint(varve, *command.split()), command
    status = varve.run("status", code=None)
    assert "wrong user name or password" in " ".join((status.stdout + status.stderr).split())
    assert "under `kafka:`" in complaint(
        kafka.use(varve, "PLAINTEXT"), "produce", "t", "in.jsonl", "-X", f"sasl.password={SECRET}"
    )


def test_a_wrong_address_is_named(varve):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        use_kafka(varve, address)
        assert f"{address}: Connection refused" in complaint(varve)
        assert address in complaint(varve, "serve", "--http", f"127.0.0.1:{free_port()}")
        taken.listen()
        assert f"{address}: no answer within 4 s" in complaint(varve)
    assert "is not HOST:PORT" in complaint(use_kafka(varve, "127.0.0.1:port"))
    assert "takes no user" in complaint(use_kafka(varve, f"me:{SECRET}@{address}"))


def documented_permissions(job):
    """The rows of the manual's table, as (resource, name, operation)."""
    page = (ROOT / "docs" / "production.md").read_text().partition("### Kafka permissions")[2]
    rows = [line.split("|")[1:-1] for line in page.partition("\n#")[0].splitlines()]
    return [
        (resource.strip(), name.strip(" `"), operation)
        for task, resource, name, operations in (row for row in rows if len(row) == 4)
        if task.strip() == job
        for operation in operations.replace(",", " ").split()
    ]


def grant(kafka, user, topic, permissions):
    def constant(text):
        return re.sub(r"(?<=[a-z]) ?(?=[A-Z]|id$)", "_", text).upper()

    bindings = {
        admin.AclBinding(
            constant(resource),
            topic if resource == "topic" else name.rstrip("*"),
            "PREFIXED" if name.endswith("*") else "LITERAL",
            f"User:{user}",
            "*",
            constant(operation),
            "ALLOW",
        )
        for resource, name, operation in permissions
    }
    for created in kafka.admin.create_acls(list(bindings)).values():
        created.result()


def test_the_documented_permissions_are_enough(varve, kafka):
    def become(user):
        return kafka.use(varve, "SASL_PLAINTEXT", password("PLAIN", user=user))

    for job in ("archive", "produce", "administer"):
        grant(kafka, job, "guarded", documented_permissions(job))
    needs = [row for job in ("archive", "produce", "import") for row in documented_permissions(job)]
    grant(kafka, "import", "guarded", needs)

    become("administer").run("topic", "create", "guarded")
    varve.run("topic", "alter", "guarded", "--partitions", 2, "--set", "retention.ms=1h", "--yes")
    become("produce").run("produce", "guarded", stdin=json_lines([{"t": TIME, "n": 0}]))
    assert "denies this user access" in complaint(varve, "consume", "guarded")
    assert "denies this user access" in complaint(become("nobody"), "consume", "guarded")

    configure(become("archive"), "topic: guarded\naggregation.window-seconds: 1")
    server = varve.serve()
    wait_until(lambda: stored(varve, "n") == [0], "the row")
    varve.run("status")
    server.stop()
    assert not re.search("denies|uthoriz|error", server.log()), server.log()
    assert varve.rows("group", "describe", "varve.default.events")[0]["lag"] == 0
    assert varve.rows("topic", "describe", "guarded")[0]["retention.ms"] == 3_600_000
    varve.write("in.jsonl", json_lines([{"t": TIME, "n": 1}]))
    assert "uthorization failed" in complaint(varve, "produce", "guarded", "in.jsonl")

    become("import").run("import", "in.jsonl", "--table", "events")
    assert sorted(stored(varve, "n")) == [0, 1]
    varve.configure("")
    become("administer").run("topic", "delete", "guarded", "--yes")
