"""Runs the real binary as a user would, in a directory of its own."""

import itertools
import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import threading
import time
import urllib.request
from contextlib import closing, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("VARVE_TEST_BINARY", ROOT / "build" / "varve")).resolve()
SHARED_DATA = ROOT.parent / "shared" / "data"


def ports_of_this_worker():
    """Below the range that the kernel gives to outgoing connections, and apart from those of other
    test workers, so that nothing takes a port between its choice and its use."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    first = 12000 + worker % 40 * 500
    for count in itertools.count(os.getpid() * 37):
        yield first + count % 500


PORTS = ports_of_this_worker()
PORTS_LOCK = threading.Lock()


def free_port():
    with PORTS_LOCK:
        for port in itertools.islice(PORTS, 500):
            with socket.socket() as probe, suppress(OSError):
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind(("127.0.0.1", port))
                return port
    raise OSError("no port is free")


def wait_until(condition, what, seconds=60, pause_seconds=0.03):
    """Return the condition's first true result. The time limit only ends a hang."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause_seconds)
    return result


def faults(rules):
    """The environment that injects these faults: see src/base/fault.h."""
    return {"VARVE_TEST_FAULTS": rules}


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


class Server:
    """A running `varve serve` on loopback. `address` is where its topics are."""

    def __init__(self, varve, port, env, **options):
        self.port = port or free_port()
        self.address = varve.kafka_address or f"127.0.0.1:{self.port}"
        self.http = f"127.0.0.1:{free_port()}"
        self.log_path = varve.directory / f"serve-{len(varve.processes)}.log"
        with self.log_path.open("w") as log:
            listen = () if varve.kafka_address else ("--listen", self.address)
            arguments = ("serve", *listen, "--http", self.http)
            self.process = varve.start(*arguments, env=env, stdout=log, stderr=log, **options)
        wait_until(self._is_ready, "the server")

    def _is_ready(self):
        assert self.process.poll() is None, self.log()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://{self.http}/readyz", timeout=5) as response:
                return response.status == 200
        except OSError:
            return False

    def log(self):
        return self.log_path.read_text()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()


class SqliteCatalog:
    def __init__(self, path):
        self.path = path

    def rows(self, sql):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(sql)]

    def execute(self, sql):
        self.rows(sql)

    def table_names(self):
        sql = "SELECT name FROM sqlite_schema WHERE type = 'table'"
        return {row["name"] for row in self.rows(sql)}

    def fingerprint(self):
        return self.path.exists() and self.path.read_bytes()

    def lose(self):
        self.path.unlink()


class Varve:
    """On one machine. on_servers.py has the same on Kafka, S3 and PostgreSQL."""

    def __init__(self, directory):
        self.directory = directory
        self.data = directory / "varve-data"
        self.storage = self.data / "archive"
        self.catalog = SqliteCatalog(self.data / "catalog.db")
        self.kafka_address = None
        self.environment = {}
        self.driver_settings = ""
        self.settings = ""
        self.processes = []

    def configure(self, text):
        self.settings = text
        self.write("varve.yaml", self.driver_settings + text)

    def locate(self, text):
        """A place in the storage, as Varve or its metadata spells it."""
        return Path(text)

    def iceberg_properties(self):
        return {}

    def write(self, name, content):
        path = self.directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def start(self, *arguments, env=None, **options):
        """Start a command and leave it running. It is killed when the test ends."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("VARVE_", "PG"))}
        process = subprocess.Popen(
            [BINARY, *map(str, arguments)],
            cwd=self.directory,
            env=inherited | self.environment | (env or {}),
            **{"stdin": subprocess.DEVNULL} | options,
        )
        self.processes.append(process)
        return process

    def run(self, *arguments, stdin="", code=0, env=None):
        """Run a command to its end, and check its exit code unless `code` is None."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.start(*arguments, env=env, **pipes)
        output = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, 240)
        stdout, stderr = (text.decode(errors="surrogateescape") for text in output)
        assert code is None or process.returncode == code, f"exit {process.returncode}: {stderr}"
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def rows(self, *arguments, **options):
        stdout = self.run(*arguments, "--format", "json", **options).stdout
        return [json.loads(line) for line in stdout.split("\n") if line]

    def commands(self):
        listing = self.run("help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        return re.findall(r"^  (\w+(?: \w+)?)  ", listing, re.MULTILINE)

    def query(self, sql):
        return self.rows("query", sql)

    def value(self, sql):
        [row] = self.query(sql)
        [value] = row.values()
        return value

    def serve(self, port=None, env=None, **options):
        return Server(self, port, env, **options)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
