"""A client of the HTTP API that holds every answer against the OpenAPI file."""

import http.client
import json
import re
import socket
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlencode

from harness import ROOT
from openapi_schema_validator import OAS31Validator, oas31_format_checker

SPEC = json.loads((ROOT / "src/app/http/openapi.json").read_text())
OPERATIONS = {
    (method.upper(), path): operation
    for path, methods in SPEC["paths"].items()
    for method, operation in methods.items()
}

FULL, READ = "full-0123456789abcdef", "read-0123456789abcdef"
TOKENS = f"""
security:
  http:
    tokens:
      admin: {{token: {FULL}, access: full}}
      viewer: {{token: {READ}}}
"""


def resolve(node):
    if "$ref" not in node:
        return node
    *_, kind, name = node["$ref"].split("/")
    return SPEC["components"][kind][name]


def needs_full_access(route):
    return OPERATIONS[route].get("security") == [{"token": ["full"]}]


def route_of(method, path):
    for route in OPERATIONS:
        if route[0] == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", route[1]), path):
            return route
    return None


@cache
def validator_for(route, status, media_type):
    responses = OPERATIONS[route]["responses"]
    described = responses[str(status) if status < 400 else "default"]
    schema = resolve(described)["content"][media_type]["schema"]
    return OAS31Validator(
        schema | {"components": SPEC["components"]}, format_checker=oas31_format_checker
    )


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def check_against(self, route):
        media_type = self.headers.get_content_type()
        content = self.json if media_type == "application/json" else self.body.decode()
        validator_for(route, self.status, media_type).validate(content)


def read_reply(connection):
    """From a socket, after a request that the test wrote itself."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Reply(response.status, response.headers, response.read())


class Api:
    def __init__(self, server, token=None, tls=None):
        self.server = server
        self.token = token
        self.tls = tls

    def connect(self):
        host, port = self.server.http.split(":")
        plain = socket.create_connection((host, int(port)), 120)
        return self.tls.wrap_socket(plain, server_hostname=host) if self.tls else plain

    def begin(self, method, path, body=None, headers=None, **parameters):
        """Send a request, and give its connection without waiting for the answer."""
        connection = http.client.HTTPConnection(self.server.http)
        connection.sock = self.connect()
        own = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        target = f"{path}?{urlencode(parameters)}" if parameters else path
        content = body.encode() if isinstance(body, str) else body
        connection.request(method, target, content, own | (headers or {}))
        return connection

    def request(self, method, path, body=None, headers=None, **parameters):
        connection = self.begin(method, path, body, headers, **parameters)
        try:
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        finally:
            connection.close()
        if route := route_of(method, path):
            reply.check_against(route)
        return reply

    def get(self, path, **parameters):
        reply = self.request("GET", path, **parameters)
        assert reply.status == 200, reply.body
        return reply.json

    def post(self, path, body=None, status=200, **parameters):
        reply = self.request("POST", path, body, **parameters)
        assert reply.status == status, reply.body
        return reply.json

    def refusal(self, method, path, body=None, headers=None, **parameters):
        """The status, and the message with its hint."""
        reply = self.request(method, path, body, headers, **parameters)
        assert reply.status >= 400, (body and body[:100], reply.body)
        error = reply.json["error"]
        return reply.status, f"{error['message']}; {error.get('hint', '')}"
