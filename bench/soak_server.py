"""The soak's server: killed and started again on the same ports, and measured in between."""

import http.client
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import VARVE, clean_environment

PATIENCE_SECONDS = 120


class SoakError(Exception):
    """Varve did something that it must not."""


def require(condition: bool, message: str) -> None:
    if not condition:
        raise SoakError(message)


def spare_port() -> int:
    """Return one below those that the kernel hands out, so that it stays free between lives."""
    while True:
        port = random.randrange(20000, 30000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port


@dataclass(frozen=True)
class Usage:
    memory_mib: float
    open_files: int


class Server:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.binary = shutil.copy(VARVE, directory)  # a build meanwhile does not change it
        self.log_path = directory / "serve.log"
        self.address = f"127.0.0.1:{spare_port()}"
        self.http = f"127.0.0.1:{spare_port()}"
        self.life: object | None = None  # None while it is not expected to answer
        self.launch()

    def launch(self) -> None:
        command = [self.binary, "serve", "--listen", self.address, "--http", self.http]
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                command, cwd=self.directory, env=clean_environment(), stdout=log, stderr=log
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.send("GET", "/readyz")[0] != 200:
            self.require_alive()
            require(time.monotonic() < deadline, "the server does not become ready")
            time.sleep(0.05)
        self.life = object()

    def require_alive(self) -> None:
        require(self.process.poll() is None, f"the server ended with {self.process.returncode}")

    def end(self, how: signal.Signals) -> None:
        self.require_alive()
        self.life = None
        self.process.send_signal(how)
        code = self.process.wait(PATIENCE_SECONDS)
        require(how == signal.SIGKILL or code == 0, f"the server stopped with {code}")

    def send(self, method: str, path: str, body: str | None = None) -> tuple[int, str]:
        connection = http.client.HTTPConnection(self.http, timeout=PATIENCE_SECONDS)
        try:
            connection.request(method, path, body)
            response = connection.getresponse()
            return response.status, response.read().decode()
        except (OSError, http.client.HTTPException) as failure:
            return 0, repr(failure)
        finally:
            connection.close()

    def ask(self, method: str, path: str, body: str | None = None) -> Any:
        """Return the answer, or None if a kill or the scheduled vacuum came between."""
        life = self.life
        if life is None:
            return None
        status, text = self.send(method, path, body)
        if status == 200:
            return json.loads(text) if path.startswith("/v1") else text
        is_taken = (path, status) == ("/v1/vacuum", http.client.CONFLICT)
        require(is_taken or self.life is not life, f"{method} {path} gave {status}: {text}")
        return None

    def usage(self) -> Usage:
        """Memory is what it has allocated and touched, without the pages of its libraries."""
        self.require_alive()
        facts = Path(f"/proc/{self.process.pid}")
        [kib] = re.findall(r"RssAnon:\s*(\d+)", (facts / "status").read_text())
        return Usage(int(kib) / 1024, len(os.listdir(facts / "fd")))
