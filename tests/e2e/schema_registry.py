"""The part of Confluent's Schema Registry API that serializers and readers use, on loopback."""

import base64
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


def not_found(code):
    return 404, {"error_code": code, "message": "not found"}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = [unquote(step) for step in urlsplit(self.path).path.split("/")[1:]]
        registry = self.server.registry
        registry.requests.append((self.command, self.path))
        if registry.hangs:
            registry.closing.wait()
            return
        if registry.login and self.headers.get("Authorization") != registry.authorization():
            code, reply = 401, {"error_code": 401, "message": "Unauthorized"}
        else:
            code, reply = registry.fault or registry.route(self.command, path, body)
        text = reply.encode() if isinstance(reply, str) else json.dumps(reply).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


class SchemaRegistry:
    def __init__(self):
        self.schemas = []  # an id is a position, from 1
        self.subjects = {}
        self.requests = []
        self.login = None  # "user:password"
        self.fault = None  # (code, body) of every answer
        self.hangs = False
        self.closing = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.registry = self
        self.address = f"127.0.0.1:{self.server.server_port}"
        self.url = f"http://{self.address}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()

    def authorization(self):
        return "Basic " + base64.b64encode(self.login.encode()).decode()

    def register(self, schema, subject="events-value", **more):
        """Return the id. `more` is schemaType or references."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        entry = {"schema": text} | {name: value for name, value in more.items() if value}
        if entry.get("schemaType") == "AVRO":
            del entry["schemaType"]
        if entry not in self.schemas:
            self.schemas.append(entry)
        number = self.schemas.index(entry) + 1
        if number not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(number)
        return number

    def describe(self, number):
        return self.schemas[number - 1] | {"id": number, "guid": str(uuid.UUID(int=number))}

    def version(self, subject, number):
        version = self.subjects[subject].index(number) + 1
        return 200, self.describe(number) | {"subject": subject, "version": version}

    def route(self, method, path, body):
        match method, path:
            case "GET", ["schemas", "ids" | "guids" as kind, name]:
                number = int(name) if kind == "ids" else uuid.UUID(name).int
                is_known = 1 <= number <= len(self.schemas)
                return (200, self.describe(number)) if is_known else not_found(40403)
            case "GET", ["subjects", subject, "versions", version]:
                if subject not in self.subjects:
                    return not_found(40401)
                if int(version) > len(self.subjects[subject]):
                    return not_found(40402)
                return self.version(subject, self.subjects[subject][int(version) - 1])
            case "POST", ["subjects", subject, "versions"]:
                return self.version(subject, self.register(subject=subject, **json.loads(body)))
        return not_found(404)
