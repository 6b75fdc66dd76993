"""`serve` and `archive` as long-running processes."""

import http.client
import signal
import socket
import subprocess

import pytest
from harness import free_port, json_lines, wait_until


def status_of(server, path, method="GET", headers=None):
    connection = http.client.HTTPConnection(server.http, timeout=60)
    try:
        connection.request(method, path, headers=headers or {})
        return connection.getresponse().status
    finally:
        connection.close()


def rows_in_tables(varve):
    return [table["rows"] for table in varve.rows("table", "list")]


def test_probes_are_answered_whatever_else_arrives(varve):
    server = varve.serve()
    host, port = server.http.split(":")
    with socket.create_connection((host, port)), socket.create_connection((host, port)) as garbled:
        garbled.sendall(b"\x00\xff nonsense\r\n\r\n")
        assert status_of(server, "/nothing") == 404
        assert status_of(server, "/readyz", "POST") >= 400
        assert status_of(server, "/readyz", headers={"Cookie": "x" * 20000}) >= 400
        assert status_of(server, "/healthz", "HEAD") == 200
        assert status_of(server, "/readyz?verbose") == 200
        server.stop()


def test_sigterm_flushes(varve):
    varve.configure("tables: {a: {aggregation.window-seconds: 3600}, b: {}}")
    server = varve.serve()
    varve.run("produce", "a", stdin=json_lines([{"n": 1}, {"n": 2}]))
    assert rows_in_tables(varve) == [0, 0]
    server.stop()
    assert rows_in_tables(varve) == [2, 0]


def test_a_topic_that_differs_from_the_file_is_kept_and_named(varve):
    varve.run("topic", "create", "t", "--set", "retention.bytes=1GB")
    varve.configure("topics: {t: {partitions: 2, retention.hours: 1, retention.bytes: 1GB}}")
    log = varve.serve().log()
    assert "keeps partitions=1, not 2 (varve.yaml:1)" in log
    assert "not 3600000" in log
    assert "retention.bytes" not in log


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_a_port_in_use_is_named(varve, flag):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = f"127.0.0.1:{other.getsockname()[1]}"
        addresses = {name: f"127.0.0.1:{free_port()}" for name in ("--listen", "--http")}
        flags = [f"{name}={address}" for name, address in (addresses | {flag: taken}).items()]
        message = varve.run("serve", *flags, code=1).stderr
    assert taken in message
    assert "in use" in message
    assert flag in message


def test_a_table_waits_for_a_topic_that_is_someone_else_s(varve):
    varve.configure("topics: {t: {managed: false}}\ntables: {t: {}}")
    server = varve.serve()
    assert "waits for its topic" in server.log()
    assert "managed: false" in varve.run("produce", "t", stdin="{}", code=1).stderr
    unconfigured = {"VARVE_CONFIG": str(varve.write("empty.yaml", ""))}
    varve.run("topic", "create", "t", env=unconfigured)
    wait_until(lambda: varve.rows("table", "list", env=unconfigured), "the table")
    server.stop()


def test_archive_follows_one_table_until_interrupted(varve):
    varve.configure("tables: {a: &t {topic: t, aggregation.window-seconds: 0.1}, b: *t}")
    archiver = varve.start("archive", "a", stderr=subprocess.PIPE)
    assert b"until stopped" in archiver.stderr.readline()
    varve.run("produce", "t", stdin="{}")
    wait_until(lambda: rows_in_tables(varve) == [1, 0], "the flush")
    archiver.send_signal(signal.SIGINT)
    assert archiver.wait(60) == 0


def test_a_configured_topic_that_a_client_brings_back_is_as_configured(varve):
    varve.configure("topics: {t: {partitions: 4, retention.ms: -1, retention.hold.groups: bills}}")
    server = varve.serve()
    varve.run("topic", "delete", "t", "--yes")
    subprocess.run(["kcat", "-P", "-b", server.address, "-t", "t"], input=b"{}\n", check=True)
    partitions = varve.rows("topic", "describe", "t")
    settings = [(each["retention.ms"], each["retention.hold.groups"]) for each in partitions]
    assert settings == [(-1, "bills")] * 4
