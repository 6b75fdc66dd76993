"""TLS and SASL on the Kafka listener: who gets in, and how little the others get."""

import contextlib
import json
import random
import signal
import socket
import ssl
import struct
import subprocess

import pytest
from certificates import Authority, openssl
from harness import free_port, wait_until
from kafka import errors
from kafka.net.sasl.scram import ScramClient
from kafka.record import MemoryRecords
from kafka_cluster import java_environment
from kafka_wire import (
    NEWEST,
    Connection,
    batch,
    encode,
    fetch_fields,
    message_class,
    produce_fields,
    values_in,
)

MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
PASSWORD = "correct horse,=é"
USERS = {"alice": PASSWORD, "b,o=b": "battery staple"}
DENIED = errors.SaslAuthenticationFailedError.errno


def configure(varve, users=USERS, tls="server", **others):
    kafka = {"users": users} if users else {}
    if tls:
        kafka["tls"] = {"certificate": f"{tls}.pem", "key": f"{tls}.key"}
    varve.configure(json.dumps({"security": {"kafka": kafka}} | others, ensure_ascii=False))


@pytest.fixture
def authority(varve):
    authority = Authority(varve.directory)
    authority.issue("server")
    return authority


@pytest.fixture
def server(varve, authority):
    """With TLS, users and the topic "t". It must never give a password away."""
    configure(varve)
    server = varve.serve()
    server.connect = lambda: Connection(server, authority.client_context())
    varve.run("produce", "t", "--raw", stdin="first\n")
    yield server
    server.stop()
    stored = b"".join(path.read_bytes() for path in varve.data.rglob("*") if path.is_file())
    for secret in ("correct horse", "battery staple", "wrong guess"):
        assert secret not in server.log() + varve.run("logs").stdout
        assert secret.encode() not in stored


def framed(body):
    return struct.pack(">i", len(body)) + body


def log_in(wire, mechanism="PLAIN", user="alice", password=PASSWORD, version=2):
    """Give the replies. Version None sends bare tokens, as clients did before Kafka 1.0."""
    handshake = wire.call("SaslHandshake", int(version is not None), mechanism=mechanism)
    assert (handshake.error_code, tuple(handshake.mechanisms)) == (0, MECHANISMS)
    replies = []

    def exchange(token):
        if version is None:
            wire.socket.sendall(framed(token))
            replies.append(wire.receive_frame())
            return replies[-1]
        replies.append(wire.call("SaslAuthenticate", version, auth_bytes=token))
        return None if replies[-1].error_code else bytes(replies[-1].auth_bytes)

    if mechanism == "PLAIN":
        exchange(f"\0{user}\0{password}".encode())
        return replies
    scram = ScramClient(user.replace("=", "=3D").replace(",", "=2C"), password, mechanism)
    scram.process_server_first_message(exchange(scram.first_message()))
    if signature := exchange(scram.final_message()):
        scram.process_server_final_message(signature)
    return replies


def logged_in(server, *arguments, **options):
    wire = server.connect()
    assert log_in(wire, *arguments, **options)[-1].error_code == 0
    return wire


def is_closed(wire):
    try:
        return wire.receive_frame() is None
    except ssl.SSLError:
        return True


def test_every_mechanism_in_every_version(server):
    for mechanism in MECHANISMS:
        for version in (None, 0, 1, 2):
            for user, password in USERS.items():
                wire = server.connect()
                assert wire.call("ApiVersions").error_code == 0
                log_in(wire, mechanism, user, password, version)
                assert values_in(wire.fetch("t").records) == [b"first"]
    wire.create("made")
    assert 'of user "b,o=b" at 127.0.0.1 created' in server.log()


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_an_unknown_user_looks_like_a_wrong_password(server, mechanism):
    def attempt(user, password="wrong guess"):
        wire = server.connect()
        *challenge, last = log_in(wire, mechanism, user, password)
        assert last.error_code == DENIED
        assert is_closed(wire)
        salting = [bytes(each.auth_bytes).split(b",")[1:] for each in challenge]
        return (
            last.error_message,
            bytes(last.auth_bytes),
            list(map(len, sum(salting, []))),
        ), salting

    known, unknown = attempt("alice"), attempt("correct horse")
    assert known[0] == unknown[0]
    assert attempt("correct horse", "") == unknown
    assert attempt("alice", USERS["b,o=b"]) == known
    assert mechanism == "PLAIN" or attempt("carol")[1] != unknown[1]
    assert log_in(server.connect(), mechanism, password="wrong guess", version=None)[-1] is None
    assert f'wrong password for user "alice" ({mechanism})' in server.log()


def test_nothing_else_is_answered_before_a_login(server, varve):
    keys = [message_class(api + "Request").API_KEY for api in NEWEST]
    requests = [framed(struct.pack(">hhih", key, 1, 0, -1) + bytes(40)) for key in keys]
    requests = [frame for key, frame in zip(keys, requests, strict=True) if key not in (17, 18, 36)]
    produce = encode("Produce", **produce_fields("t", batch([b"intruder"])))
    sound = [produce, encode("Metadata", topics=None), encode("Fetch", **fetch_fields("t"))]
    for frame in [*sound, *requests]:
        wire = server.connect()
        wire.socket.sendall(frame)
        assert is_closed(wire)
    assert "it did not log in" in server.log()

    # Nor when it is sent along with a login that is under way or has failed.
    for mechanism, token in [("PLAIN", b"\0alice\0x"), ("SCRAM-SHA-256", b"n,,n=alice,r=abc")]:
        wire = server.connect()
        handshake = encode("SaslHandshake", mechanism=mechanism)
        wire.socket.sendall(handshake + encode("SaslAuthenticate", auth_bytes=token) + produce)
        assert [is_closed(wire) for _ in range(3)] == [False, False, True]
    assert varve.run("consume", "t").stdout == "first\n"


def test_steps_out_of_order_and_malformed_tokens(server):
    def ends_with(wire, code, api, **fields):
        assert wire.call(api, **fields).error_code == code, fields
        assert is_closed(wire)

    out_of_order = errors.IllegalSaslStateError.errno
    token = f"\0alice\0{PASSWORD}".encode()
    ends_with(server.connect(), out_of_order, "SaslAuthenticate", auth_bytes=token)
    ends_with(logged_in(server), out_of_order, "SaslHandshake", mechanism="PLAIN")
    unsupported = errors.UnsupportedSaslMechanismError.errno
    ends_with(server.connect(), unsupported, "SaslHandshake", mechanism="GSSAPI")

    plain = [b"", b"\0\0", b"alice", b"\0alice", b"root" + token, token + b"\0"]
    first = [b"", b"n,,", b"n,,n=alice", b"n,,n=alice,r=", b"p=tls-unique,,n=alice,r=a"]
    first += [b"n,,n=,r=a"]
    first += [b"n,,n=ali=,r=a", b"n,a=root,n=alice,r=a", b"n,,m=x,n=alice,r=a"]
    wires = []
    for mechanism, tokens in [("PLAIN", plain), ("SCRAM-SHA-512", first)]:
        for each in tokens:
            wires.append(server.connect())
            wires[-1].call("SaslHandshake", mechanism=mechanism)
            wires[-1].send("SaslAuthenticate", auth_bytes=each)
    assert {wire.receive().error_code for wire in wires} == {DENIED}


def test_a_scram_proof_holds_for_its_own_exchange_only(server):
    def begin(scram):
        wire = server.connect()
        wire.call("SaslHandshake", mechanism="SCRAM-SHA-256")
        return wire, bytes(
            wire.call("SaslAuthenticate", auth_bytes=scram.first_message()).auth_bytes
        )

    def altered(final):
        at = generator.randrange(len(final) - 2)
        return final[:at] + bytes([final[at] ^ 1]) + final[at + 1 :]

    generator = random.Random(7)
    changes = [lambda final: b"", lambda final: final[:-8], lambda final: final + b"AAAA" * 20]
    wires = []
    for change in [*changes, *[altered] * 20, lambda final: final]:
        scram = ScramClient("alice", PASSWORD, "SCRAM-SHA-256")
        wire, challenge = begin(scram)
        scram.process_server_first_message(challenge)
        wire.send("SaslAuthenticate", auth_bytes=change(scram.final_message()))
        wires.append(wire)
    assert [wire.receive().error_code for wire in wires] == [DENIED] * 23 + [0]

    replayer = ScramClient("alice", "", "SCRAM-SHA-256")
    replayer.nonce = scram.nonce[:32]
    wire, _ = begin(replayer)
    assert wire.call("SaslAuthenticate", auth_bytes=scram.final_message()).error_code == DENIED


def test_frames_and_requests_are_few_and_small_before_a_login(server):
    wire = server.connect()
    wire.socket.sendall(struct.pack(">i", 16 * 1024 + 1))
    assert is_closed(wire)
    assert "a frame of 16385 bytes" in server.log()
    wire = server.connect()
    assert [wire.call("ApiVersions") is not None for _ in range(9)] == [True] * 8 + [False]


def test_idle_strangers_make_way_for_users(server):
    user = logged_in(server)
    strangers = [Connection(server) for _ in range(600)]
    wait_until(
        lambda: "too many connections" in server.log() or "others were" in server.log(), "it"
    )

    def gets_in():
        with contextlib.suppress(OSError):
            return logged_in(server)

    assert wait_until(gets_in, "room for a user").fetch("t").error_code == 0
    assert user.fetch("t").error_code == 0
    for stranger in strangers:
        stranger.close()


@pytest.mark.slow
def test_a_login_has_ten_seconds(server):
    user, silent, halfway = logged_in(server), Connection(server), server.connect()
    halfway.call("SaslHandshake", mechanism="PLAIN")
    assert is_closed(silent)
    assert is_closed(halfway)
    assert "took too long over TLS or SASL" in server.log()
    assert user.fetch("t").error_code == 0


def test_tls_never_falls_back(server):
    plain = Connection(server)
    plain.send("ApiVersions")
    with contextlib.suppress(ConnectionResetError):
        # At most TLS's own alert.
        assert plain.input.read()[:1] in (b"", b"\x15")
    wait_until(lambda: "TLS failed" in server.log(), "the warning")

    for version, works in [("-tls1_1", False), ("-tls1_2", True), ("-tls1_3", True)]:
        client = ("openssl", "s_client", "-connect", server.address, "-cipher", "ALL:@SECLEVEL=0")
        done = subprocess.run((*client, version), input=b"", capture_output=True)
        assert (done.returncode == 0) == works, done.stderr

    # Plain text in the middle of a connection that has logged in.
    wire = logged_in(server)
    with socket.socket(fileno=socket.dup(wire.socket.fileno())) as bare:
        bare.sendall(encode("Metadata", topics=None))
    assert is_closed(wire)


def test_large_and_pipelined_traffic_through_tls(server):
    generator = random.Random(1)
    # Few distinct batches, because Python is slow at their checksums.
    kinds = [generator.randbytes(size) for size in (1, 900, 16384, 70000, 600000)]
    frames = {each: encode("Produce", **produce_fields("t", batch([each]))) for each in kinds}
    values = generator.choices(kinds, k=80)
    wire = logged_in(server)
    wire.socket.sendall(b"".join(frames[value] for value in values))
    assert not any(is_closed(wire) for _ in values)
    # More than the socket holds, so that sending has to stop and go on.
    fetched = wire.fetch("t", 1, partition_max_bytes=50 << 20, max_bytes=50 << 20)
    assert [one.value for each in MemoryRecords(bytes(fetched.records)) for one in each] == values

    leaver = logged_in(server)
    leaver.socket.sendall(encode("Produce", **produce_fields("t", batch([b"last"]), acks=0)))
    leaver.socket.unwrap()
    assert values_in(wire.fetch("t", 81, max_wait_ms=60000).records) == [b"last"]


def test_users_and_certificate_are_replaced_while_serving(server, varve, authority):
    def subject():
        return server.connect().socket.getpeercert()["subject"][0][0][1]

    def reload_fails(message):
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: message in server.log(), message)
        assert subject() == "server"
        logged_in(server)

    bob = {"user": "b,o=b", "password": USERS["b,o=b"]}
    alice_wire, bob_wire = logged_in(server), logged_in(server, **bob)
    configure(varve, users={"carol": "x"}, tls="absent")
    reload_fails("absent.pem")
    configure(varve, users=None)
    reload_fails('"security.kafka.users" takes a restart')
    configure(varve, tls=None)
    reload_fails('"security.kafka.tls" takes a restart')

    authority.issue("renewed")
    configure(varve, USERS | {"alice": "new", "c": "d"}, "renewed")
    server.process.send_signal(signal.SIGHUP)
    assert is_closed(alice_wire)
    assert bob_wire.fetch("t").error_code == 0
    assert subject() == "renewed"
    assert log_in(server.connect())[-1].error_code == DENIED
    logged_in(server, "SCRAM-SHA-512", password="new")
    logged_in(server, user="c", password="d", version=0)

    configure(varve, {"alice": "new"}, "renewed")
    server.process.send_signal(signal.SIGHUP)
    assert is_closed(bob_wire)


def test_tls_or_sasl_alone(varve, authority):
    configure(varve, users=None)
    server = varve.serve()
    wire = Connection(server, authority.client_context())
    assert wire.create("t").error_code == 0
    assert wire.call("SaslHandshake", mechanism="PLAIN").mechanisms == []
    server.stop()
    assert "there are no security.kafka.users" in server.log()

    configure(varve, tls=None)
    server = varve.serve()
    assert Connection(server).call("Metadata", topics=None) is None
    wire = Connection(server)
    log_in(wire, "SCRAM-SHA-256")
    assert wire.fetch("t", max_wait_ms=0).error_code == 0


def test_the_advertised_address_is_for_tcp_clients_only(varve):
    port = free_port()
    varve.configure(f"advertise: localhost:{port}")
    wire = Connection(varve.serve())
    [broker] = wire.call("Metadata", topics=None).brokers
    [coordinator] = wire.call("FindCoordinator", coordinator_keys=["g"]).coordinators
    assert {(node.host, node.port) for node in (broker, coordinator)} == {("localhost", port)}
    varve.run("produce", "t", "--raw", stdin="a\n")
    assert varve.run("consume", "t", "--group", "g").stdout == "a\n"


def test_listening_beyond_loopback_takes_users_or_the_setting(varve):
    # The port is taken, so that nothing here ever listens beyond loopback.
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]

        def serve(host, code):
            addresses = ("--listen", f"{host}:{port}", "--http", f"127.0.0.1:{free_port()}")
            return varve.run("serve", *addresses, code=code).stderr

        for host in ("0.0.0.0", "0"):
            assert "security.allow_unauthenticated" in serve(host, 2)
        assert "in use" in serve("localhost", 1)
        varve.configure("security: {allow_unauthenticated: true}")
        assert "in use" in serve("0.0.0.0", 1)
        configure(varve, tls=None)
        message = serve("0.0.0.0", 1)
        assert "in use" in message
        assert "unencrypted" in message


def test_a_user_needs_a_name_and_a_password(varve):
    for security, message in [
        ("{kafka: {users: {'': hunter2}}}", "security.kafka.users has an empty name"),
        ("{kafka: {users: {alice: ''}}}", "users.alice: the value is empty"),
        ("{kafka: {users: {alice: }}}", "users.alice: the value is missing"),
        ("{kafka: {users: {alice: '${NOTHING}'}}}", "users.alice: the value that its variable"),
        ("{kafka: {users: {alice: '${VARVE_UNSET}'}}}", "VARVE_UNSET is not set"),
        ("{http: {tokens: {'': {token: hunter2hunter2hunter2}}}}", "tokens has an empty name"),
    ]:
        varve.configure(f"security: {security}")
        addresses = [f"--{flag}=127.0.0.1:{free_port()}" for flag in ("listen", "http")]
        refused = varve.run("serve", *addresses, code=2, env={"NOTHING": ""})
        assert message in refused.stderr
        assert "hunter2" not in refused.stderr


def test_a_bad_certificate_or_key_stops_the_start(varve, authority):
    directory = varve.directory
    openssl(
        directory, "pkey", "-in", "server.key", "-aes128", "-passout", "pass:x", "-out", "locked"
    )
    openssl(directory, "x509", "-in", "server.pem", "-outform", "der", "-out", "binary")
    varve.write("cut", (directory / "server.pem").read_text()[:-100])
    varve.write("empty", "")
    for certificate, key, message in [
        ("absent", "server.key", "absent: No such file"),
        ("binary", "server.key", "binary holds no certificate"),
        ("empty", "server.key", "empty holds no certificate"),
        ("cut", "server.key", "cannot use the certificates in"),
        ("server.pem", "server.pem", "holds no private key"),
        ("server.pem", "locked", "needs a passphrase"),
        ("server.pem", "root.key", "is not that of the certificate"),
    ]:
        varve.configure(f"security: {{kafka: {{tls: {{certificate: {certificate}, key: {key}}}}}}}")
        addresses = [f"--{flag}=127.0.0.1:{free_port()}" for flag in ("listen", "http")]
        assert message in varve.run("serve", *addresses, code=2).stderr


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_kcat_over_tls(server, varve, authority, mechanism):
    def kcat(password, *arguments):
        settings = {
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": authority.root,
            "sasl.mechanism": mechanism,
            "sasl.username": "alice",
            "sasl.password": password,
            "fetch.wait.max.ms": 10,
        }
        options = [f"-X{name}={value}" for name, value in settings.items()]
        command = ("kcat", "-b", server.address, "-t", "t", *options, *arguments)
        return subprocess.run(command, input="from kcat\n", capture_output=True, text=True)

    assert kcat(PASSWORD, "-P").returncode == 0
    assert kcat(PASSWORD, "-C", "-e").stdout == "first\nfrom kcat\n"
    refused = kcat("wrong guess", "-P")
    assert refused.returncode != 0
    assert "invalid user name or password" in refused.stderr
    refused = kcat("wrong guess", "-C", "-e", "-m", "1")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert varve.run("consume", "t").stdout == "first\nfrom kcat\n"


@pytest.mark.peers
def test_the_java_client_over_tls(server, varve, authority):
    def tool(name, mechanism, password, *arguments):
        module = "plain.Plain" if mechanism == "PLAIN" else "scram.Scram"
        login = f'org.apache.kafka.common.security.{module}LoginModule required username="b,o=b"'
        settings = varve.write(
            "client.properties",
            f"security.protocol=SASL_SSL\nsasl.mechanism={mechanism}\n"
            f'sasl.jaas.config={login} password="{password}";\n'
            f"ssl.truststore.type=PEM\nssl.truststore.location={authority.root}\n",
        )
        command = ("java", f"org.apache.kafka.tools.{name}", "--bootstrap-server", server.address)
        return subprocess.run(
            (*command, "--command-config", settings, "--topic", "t", *arguments),
            env=java_environment(),
            input="from java\n",
            capture_output=True,
            text=True,
        )

    password = USERS["b,o=b"]
    produced = tool("ConsoleProducer", "SCRAM-SHA-512", password)
    assert produced.returncode == 0, produced.stderr
    reading = ("--from-beginning", "--max-messages", "2", "--timeout-ms", "60000")
    for mechanism in ("SCRAM-SHA-256", "PLAIN"):
        consumed = tool("consumer.ConsoleConsumer", mechanism, password, *reading)
        assert "first\nfrom java\n" in consumed.stdout, consumed.stderr
    refused = tool("consumer.ConsoleConsumer", "SCRAM-SHA-512", "wrong guess", *reading)
    assert "SaslAuthenticationException" in refused.stderr
    assert "first" not in refused.stdout
