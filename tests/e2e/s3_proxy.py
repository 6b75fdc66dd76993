"""A bad network on loopback, between Varve and a test's own S3 server.

Requests pass unchanged, so their signatures hold. A fault is a function of a `Request` that
returns the `Reply` to give, or None to hang up.
"""

import contextlib
import http.client
import http.server
import random
import socket
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote, urlsplit


@dataclass
class Reply:
    code: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    is_cut: bool = False


@dataclass
class Request:
    upstream: str
    method: str
    target: str
    headers: dict
    body: bytes
    connection: socket.socket
    arrived: float = field(default_factory=time.monotonic)

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def operation(self):
        query = parse_qs(urlsplit(self.target).query, keep_blank_values=True)
        kind = next((k for k in ("uploads", "uploadId", "list-type", "delete") if k in query), "")
        return OPERATIONS.get((self.method, kind), self.method)

    def forward(self):
        with contextlib.closing(http.client.HTTPConnection(self.upstream, timeout=120)) as server:
            server.putrequest(self.method, self.target, skip_host=True, skip_accept_encoding=True)
            for name, value in self.headers.items():
                if name != "expect":
                    server.putheader(name, value)
            server.endheaders(self.body)
            answer = server.getresponse()
            headers = {name.lower(): value for name, value in answer.getheaders()}
            return Reply(answer.status, answer.read(), headers)


OPERATIONS = {
    ("GET", ""): "GetObject",
    ("PUT", ""): "PutObject",
    ("DELETE", ""): "DeleteObject",
    ("POST", "delete"): "DeleteObjects",
    ("GET", "list-type"): "ListObjectsV2",
    ("POST", "uploads"): "CreateMultipartUpload",
    ("PUT", "uploadId"): "UploadPart",
    ("POST", "uploadId"): "CompleteMultipartUpload",
    ("DELETE", "uploadId"): "AbortMultipartUpload",
    ("GET", "uploads"): "ListMultipartUploads",
    ("GET", "uploadId"): "ListParts",
}


def refuse(code, name):
    body = f"<Error><Code>{name}</Code><Message>refused by the proxy</Message></Error>"
    return lambda _: Reply(code, body.encode())


fail = refuse(500, "InternalError")
throttle = refuse(503, "SlowDown")
deny = refuse(403, "AccessDenied")


def lose_request(_):
    return None


def lose_reply(request):
    request.forward()


def cut_reply(request):
    reply = request.forward()
    reply.is_cut = True
    return reply


def flip_request(request):
    request.body = bytes([request.body[0] ^ 1]) + request.body[1:]
    return request.forward()


def meet(count):
    """A fault that holds requests until `count` are under way at once."""
    barrier = threading.Barrier(count)

    def wait_for_the_others(request):
        barrier.wait()
        return request.forward()

    return wait_for_the_others


def stall(request):
    """Say nothing until the client gives up, which it does after `s3.timeout`."""
    request.connection.recv(1)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def relay(self):
        size = int(self.headers.get("content-length", 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        proxy, body = self.server.proxy, self.rfile.read(size)
        request = Request(proxy.upstream, self.command, self.path, headers, body, self.connection)
        reply = proxy.choose(request)(request) if len(body) == size else None
        self.close_connection = reply is None or reply.is_cut
        if reply is None:
            return
        length = reply.headers.get("content-length", 0) if self.command == "HEAD" else None
        self.send_response_only(reply.code)
        for name, value in reply.headers.items():
            if name not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("content-length", length or len(reply.body))
        self.end_headers()
        self.wfile.write(reply.body[: len(reply.body) // 2] if reply.is_cut else reply.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


class Listener(http.server.ThreadingHTTPServer):
    request_queue_size = 128


@dataclass
class Rule:
    fault: object
    operation: str
    containing: str
    skip: int
    times: float
    hits: int = 0


class S3Proxy:
    """Runs for the length of a `with` block. `tls` is an SSLContext to serve HTTPS with."""

    def __init__(self, server, tls=None):
        self.server = server
        self.upstream = server.address
        self.listener = Listener(("127.0.0.1", 0), Handler)
        self.listener.proxy = self
        if tls is not None:
            self.listener.socket = tls.wrap_socket(self.listener.socket, server_side=True)
        self.port = self.listener.server_port
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.lock = threading.Lock()
        self.requests = []  # without their bodies
        self.fault_count = 0
        self.calm()

    def environment(self):
        return self.server.environment(self.endpoint)

    def inject(self, fault, operation="", containing="", skip=0, times=1):
        """Spoil `times` (which may be math.inf) of the matching requests, after `skip` of them."""
        rule = Rule(fault, operation, containing, skip, times)
        with self.lock:
            self.rules.append(rule)
        return rule

    def chaos(self, seed, rate, faults=(fail, throttle, lose_request, lose_reply, cut_reply)):
        """Spoil this share of all requests."""
        with self.lock:
            self.dice, self.rate, self.faults = random.Random(seed), rate, faults

    def calm(self):
        with self.lock:
            self.rules, self.rate = [], 0

    def choose(self, request):
        with self.lock:
            self.requests.append(Request(**vars(request) | {"body": b""}))
            for rule in self.rules:
                if rule.operation not in ("", request.operation):
                    continue
                if rule.containing in unquote(request.target) and rule.hits < rule.times:
                    rule.skip -= 1
                    if rule.skip < 0:
                        rule.hits += 1
                        self.fault_count += 1
                        return rule.fault
            if self.rate and self.dice.random() < self.rate:
                self.fault_count += 1
                return self.dice.choice(self.faults)
        return Request.forward

    def take_counts(self):
        """The requests by operation since the last call."""
        with self.lock:
            requests, self.requests = self.requests, []
        return Counter(request.operation for request in requests)

    def __enter__(self):
        threading.Thread(target=self.listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown()
        self.listener.server_close()
