"""The read-only Iceberg REST catalog of `serve`, and the HTTP server around it."""

import fcntl
import http.client
import json
import select
import signal
import socket
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa
import pytest
from archive_helpers import archive, configure
from harness import wait_until
from iceberg_readers import rest_catalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError

NAMESPACES = "/iceberg/v1/namespaces"
EVENTS = f"{NAMESPACES}/default/tables/events"


@pytest.fixture
def server(varve):
    configure(varve)
    archive(varve, [{"n": 1}])
    return varve.serve()


def ask(server, path, method="GET", body=None, headers=None):
    connection = http.client.HTTPConnection(server.http, timeout=60)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def refusal(*arguments):
    code, body = ask(*arguments)
    error = json.loads(body)["error"]
    assert error["code"] == code
    assert error["message"]
    return code, error["type"]


def metadata_file(server):
    return Path(json.loads(ask(server, EVENTS)[1])["metadata-location"].removeprefix("file://"))


def test_projects_are_namespaces_and_new_tables_show(varve):
    varve.configure("project: lake")
    catalog = rest_catalog(varve.serve())
    assert catalog.list_namespaces() == [("lake",)]
    assert catalog.list_tables("lake") == []

    other = varve.write("other.yaml", "project: bay\ntables: {b-2: {}, a: {}}")
    varve.run("archive", "--once", "--config", other)
    assert catalog.list_namespaces() == [("bay",), ("lake",)]
    assert catalog.list_namespaces("bay") == []
    assert catalog.load_namespace_properties("bay") == {}
    assert catalog.list_tables("bay") == [("bay", "a"), ("bay", "b-2")]
    assert catalog.load_table("bay.b-2").scan().to_arrow().num_rows == 0
    assert [catalog.namespace_exists(name) for name in ("bay", "sea")] == [True, False]
    assert [catalog.table_exists(name) for name in ("bay.a", "lake.a")] == [True, False]
    with pytest.raises(NoSuchTableError):
        catalog.load_table("sea.a")
    with pytest.raises(NoSuchNamespaceError):
        catalog.list_tables("sea")
    with pytest.raises(NoSuchNamespaceError):
        catalog.list_namespaces("sea")


def test_a_table_is_its_current_metadata_file(server):
    code, body = ask(server, f"{NAMESPACES}/%64efault/tables/EVENTS?snapshots=all")
    assert code == 200
    assert json.loads(body)["metadata"] == json.loads(metadata_file(server).read_text())
    assert ask(server, EVENTS, "HEAD") == (204, b"")


def test_a_name_is_never_a_path(varve, server):
    folder = metadata_file(server).parents[1]
    (varve.data / "outside").symlink_to(folder)
    (folder.parent / "unlisted").symlink_to(folder)
    names = ["..", "%2e%2e", "events%00", "events%2F", "%ff%22", "%", "", "x" * 5000, "unlisted"]
    names += ["..%2F..%2Foutside", "..%2Fdefault%2Fevents", "default%00", "default%1Fevents"]
    for name in names:
        for path in (f"default/tables/{name}", f"{name}/tables/events", f"{name}/tables/outside"):
            assert refusal(server, f"{NAMESPACES}/{path}") == (404, "NoSuchTableException"), path
        assert refusal(server, f"{NAMESPACES}/{name}/tables") == (404, "NoSuchNamespaceException")
    for path in ("/iceberg", "/iceberg/v2/namespaces", f"{EVENTS}/../events"):
        assert refusal(server, path) == (404, "NotFoundException")


def test_writes_are_refused(varve, server):
    commit = json.dumps({"requirements": [], "updates": [{"action": "x" * 100_000}]})
    for method, path, body in [
        ("POST", NAMESPACES, '{"namespace": ["new"]}'),
        ("POST", EVENTS, commit),
        ("DELETE", f"{EVENTS}?purgeRequested=true", None),
        ("PUT", EVENTS, "{}"),
    ]:
        assert refusal(server, path, method, body) == (406, "UnsupportedOperationException")
    catalog = rest_catalog(server)
    with pytest.raises(NotImplementedError):
        catalog.create_table("default.new", pa.schema([("n", pa.int64())]))
    assert catalog.list_tables("default") == [("default", "events")]
    assert varve.value("SELECT count(*) FROM events") == 1


def test_a_foreign_host_or_origin_is_refused(server):
    own = [{"Host": host} for host in ("localhost", "LOCALHOST:9", "127.0.0.2:9", "[::1]:9")]
    own += [{"Origin": f"http://{server.http}"}]
    hosts = [
        "example.com",
        "localhost.example.com",
        "127.0.0.1.example.com",
        "localhost:1@x",
        "[::1",
    ]
    origins = [
        "http://example.com",
        "null",
        "http://127.0.0.1:1",
        f"http://{server.http}.example.com",
    ]
    foreign = [{"Host": host} for host in hosts] + [{"Origin": origin} for origin in origins]
    foreign += [{"Host": "example.com", "Origin": "http://example.com"}]
    for path in (EVENTS, "/readyz"):
        for headers in own + foreign:
            assert ask(server, path, headers=headers)[0] == (200 if headers in own else 403), (
                headers
            )


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("store.get@metadata.json=error:1+", (500, "InternalServerError")),
        ("store.put@metadata=error:1+", (503, "ServiceUnavailableException")),
    ],
    ids=["unreadable", "damaged and not published again"],
)
def test_bad_metadata_is_not_a_missing_table(varve, fault, expected):
    configure(varve)
    archive(varve, [{"n": 1}])
    for path in varve.data.rglob("v*.metadata.json"):
        path.write_text(path.read_text()[:-20])
    assert refusal(varve.serve(env={"VARVE_TEST_FAULTS": fault}), EVENTS) == expected


def take_lease(file):
    try:
        return fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK) == 0
    except BlockingIOError:  # the server has it open
        return False


@contextmanager
def stalled(path):
    """Make whoever opens the file wait, as on storage that does not answer."""
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)
    try:
        with path.open("rb") as file:
            wait_until(lambda: take_lease(file), "the lease")
            yield
    finally:
        signal.signal(signal.SIGIO, before)


def test_slow_requests_are_bounded_and_do_not_hold_up_probes(server):
    request = f"GET {EVENTS} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    with ExitStack() as stack:
        with stalled(metadata_file(server)):
            clients = [
                stack.enter_context(socket.create_connection(server.http.split(":"), 60))
                for _ in range(70)
            ]
            for client in clients:
                client.sendall(request)

            def answered():
                return select.select(clients, [], [], 0)[0]

            wait_until(lambda: len(answered()) >= 6, "the requests beyond the limit")
            assert ask(server, "/readyz")[0] == 200
            assert [client.recv(12) for client in answered()] == [b"HTTP/1.1 503"] * 6
            gone, talkative, *waiting = (c for c in clients if c not in answered())
            gone.close()
            talkative.sendall(request)
        assert {client.recv(12) for client in waiting} == {b"HTTP/1.1 200"}
    assert all(ask(server, EVENTS)[0] == 200 for _ in range(70))
    server.stop()
