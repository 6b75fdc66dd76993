"""Who reaches the HTTP server, and what SQL can reach. Tokens' rights are with the routes."""

import signal
import socket
import ssl
import warnings

import pytest
from api_client import FULL, READ, TOKENS, Api
from certificates import Authority
from harness import ROOT, Server, free_port, json_lines, wait_until
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import UnauthorizedError

CONSOLE = ROOT / "src/app/http/console"
TLS = "    tls: {certificate: server.pem, key: server.key}\n"


class TlsServer(Server):
    def __init__(self, varve, context):
        self.context = context
        super().__init__(varve, None, None)

    def _is_ready(self):
        assert self.process.poll() is None, self.log()
        try:
            return Api(self, tls=self.context).request("GET", "/readyz").status == 200
        except ConnectionError:
            return False


@pytest.fixture
def authority(varve):
    made = Authority(varve.directory)
    made.issue("server")
    return made


@pytest.fixture
def secure(varve, authority):
    varve.configure(TOKENS + TLS)
    context = authority.client_context()
    return Api(TlsServer(varve, context), FULL, context)


def test_only_probes_and_the_console_s_files_need_no_token(varve):
    varve.configure(TOKENS)
    server = varve.serve()
    for path in ("/healthz", "/readyz", "/"):
        assert Api(server).request("GET", path).status == 200
    for path in ("/metrics", "/iceberg/v1/namespaces"):
        assert Api(server).request("GET", path).status == 401
        assert Api(server, READ).request("GET", path).status == 200
    for path in ("/absent", "/../openapi.json", "//v1/status", "/healthz/../v1/status"):
        assert Api(server).request("GET", path).status == 401
        assert Api(server, READ).request("GET", path).status == 404
    assert Api(server).refusal("GET", "/v1", access_token=FULL)[0] == 401
    assert Api(server).refusal("GET", "/v1", headers={"Authorization": f"Basic {FULL}"})[0] == 401
    seen = Api(server, "wrong-0123456789abcdef").request("GET", "/v1").body.decode()
    assert "0123456789abcdef" not in seen + server.log() + str(Api(server, READ).get("/v1"))


def test_the_console_s_files_have_their_types_and_a_strict_policy(varve):
    api = Api(varve.serve())
    types = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
    types |= {".svg": "image/svg+xml", ".png": "image/png", ".json": "application/json"}
    files = {f"/{path.relative_to(CONSOLE)}": path for path in CONSOLE.rglob("*.*")}
    for address, path in (files | {"/": CONSOLE / "index.html"}).items():
        reply = api.request("GET", address)
        assert reply.body == path.read_bytes()
        assert reply.headers.get_content_type() == types[path.suffix]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        policy = reply.headers["Content-Security-Policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert "unsafe" not in policy
    assert api.refusal("POST", "/")[0] == 405


def test_another_site_s_page_cannot_drive_the_server(varve):
    varve.configure("security: {http: {hosts: [varve.example]}}")
    api = Api(varve.serve())
    port = api.server.http.split(":")[1]
    for headers in (
        {"Host": f"other.example:{port}"},
        {"Host": "localhost.other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": f"http://{api.server.http}.other.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "cors"},
    ):
        assert api.refusal("POST", "/v1/topics/t/records", "{}", headers)[0] == 403, headers
        for path in ("/", "/v1/topics", "/metrics"):
            assert api.refusal("GET", path, None, headers)[0] == 403, headers
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    assert api.refusal("POST", "/v1/vacuum", None, link)[0] == 403
    assert api.refusal("GET", "/v1/tables/t/index", None, link, where="rows > 0")[0] == 403
    for path in ("/", "/metrics"):
        assert api.request("GET", path, None, link).status == 200
    preflight = {"Origin": "http://other.example", "Access-Control-Request-Method": "POST"}
    assert "Access-Control" not in str(api.request("OPTIONS", "/v1/query", None, preflight).headers)
    for headers in (
        {"Sec-Fetch-Site": "none", "Sec-Fetch-Mode": "navigate"},
        {"Origin": f"http://{api.server.http}", "Sec-Fetch-Site": "same-origin"},
        {"Host": f"localhost:{port}"},
        {"Host": f"[::1]:{port}"},
        {"Host": "Varve.Example", "Origin": "https://varve.example"},
    ):
        assert api.get("/v1/topics", headers=headers) == {"topics": []}


def test_listening_beyond_loopback_takes_tokens_or_the_setting(varve):
    # The certificate is looked at next, and is absent, so nothing here ever listens there.
    def refusal(host, settings):
        varve.configure(settings + TLS)
        addresses = ("--listen", f"127.0.0.1:{free_port()}", "--http", f"{host}:{free_port()}")
        return varve.run("serve", *addresses, code=2).stderr

    for host in ("0.0.0.0", "0"):
        assert "security.allow_unauthenticated" in refusal(host, "security:\n  http:\n")
    for host, settings in (
        ("localhost", "security:\n  http:\n"),
        ("0.0.0.0", "security:\n  allow_unauthenticated: true\n  http:\n"),
        ("0.0.0.0", TOKENS),
    ):
        assert "server.pem" in refusal(host, settings)


def test_large_requests_and_answers_through_tls(secure):
    events = [{"n": n, "padding": "x" * 100000} for n in range(50)]
    assert secure.post("/v1/topics/t/records", json_lines(events))["acknowledged"] == 50
    records = secure.get("/v1/topics/t/records")["records"]
    assert "".join(each["value"] + "\n" for each in records) == json_lines(events)
    assert Api(secure.server, tls=secure.tls).refusal("GET", "/v1")[0] == 401
    assert secure.refusal("GET", "/v1", None, {"Origin": f"http://{secure.server.http}"})[0] == 403
    secure.server.stop()


def test_tls_never_falls_back(secure, authority):
    request = (
        "POST /v1/topics/t/records HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {FULL}\r\nContent-Length: 2\r\n\r\n{{}}"
    ).encode()

    def answer_in_plain_text(client):
        try:
            client.sendall(request)
            return client.makefile("rb").read()
        except ConnectionError:
            return b""

    with Api(secure.server).connect() as client:
        assert b"HTTP" not in answer_in_plain_text(client)
    with secure.connect() as client, socket.socket(fileno=client.detach()) as beneath:
        beneath.settimeout(60)
        assert b"HTTP" not in answer_in_plain_text(beneath)
    old = authority.client_context()
    old.set_ciphers("ALL:@SECLEVEL=0")
    with warnings.catch_warnings(action="ignore"):
        old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        Api(secure.server, tls=old).connect()
    assert secure.get("/v1/topics") == {"topics": []}


def test_a_reload_replaces_tokens_and_certificate_but_never_drops_tls(secure, varve, authority):
    def certificate():
        with secure.connect() as client:
            return client.getpeercert(binary_form=True)

    first = certificate()
    renewed = Api(secure.server, "new-0123456789abcdef", secure.tls)
    authority.issue("server")
    varve.configure(TOKENS.replace(FULL, renewed.token) + TLS)
    secure.server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: renewed.request("GET", "/v1").status == 200, "the new token")
    assert secure.refusal("GET", "/v1")[0] == 401
    assert certificate() != first

    varve.configure(TOKENS)
    secure.server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "security.http.tls" in secure.server.log(), "the refusal")
    assert renewed.get("/v1")["access"] == "full"


def test_sql_cannot_write_attach_or_read_files(varve):
    varve.configure("tables: {t: {}}")
    api = Api(varve.serve())
    api.post("/v1/topics/t/records", '{"n": 1}')
    api.post("/v1/tables/t/flush")
    made = varve.directory / "made.db"
    for sql in (
        "DELETE FROM t",
        "UPDATE t SET n = 2",
        "WITH x AS (SELECT 1) INSERT INTO t (n) SELECT * FROM x",
        "WITH x AS (SELECT 1) DELETE FROM t RETURNING *",
        "DROP TABLE t",
        "CREATE TEMP TABLE u AS SELECT 1",
        f"ATTACH '{varve.data}/catalog.db' AS c",
        f"SELECT 1; ATTACH '{made}' AS c",
        f"/* SELECT */ VACUUM INTO '{made}'",
        "PRAGMA query_only = OFF",
        "SELECT * FROM pragma_database_list",
        "SELECT readfile('varve.yaml')",
        f"SELECT writefile('{made}', 'x')",
        "SELECT * FROM fsdir('.')",
        "SELECT * FROM dbstat",
        "SELECT load_extension('absent')",
        "SELECT fts3_tokenizer('simple')",
        'SELECT * FROM "../catalog.db"',
        "SELECT 1\0; DELETE FROM t",
    ):
        assert api.refusal("POST", "/v1/query", sql)[0] in (400, 404), sql
    for where in (
        f"1); ATTACH '{made}' AS c; --",
        "1) UNION SELECT (1",
        "load_extension('absent')",
    ):
        for route in ("index", "windows"):
            assert api.refusal("GET", f"/v1/tables/t/{route}", where=where)[0] == 400, where
    assert not made.exists()
    assert api.post("/v1/query", "SELECT n FROM t")["rows"] == [{"n": 1}]


def test_an_iceberg_client_sends_its_token(varve):
    varve.configure("tables: {t: {}}" + TOKENS)
    uri = f"http://{varve.serve().http}/iceberg"
    assert RestCatalog("varve", uri=uri, token=READ).list_tables("default") == [("default", "t")]
    with pytest.raises(UnauthorizedError):
        RestCatalog("varve", uri=uri, token="wrong-0123456789abcdef")
