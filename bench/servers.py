"""`varve serve` and Apache Kafka on loopback, and the kernel's account of them."""

import contextlib
import http.client
import json
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from measure import VARVE, clean_environment, run

JARS = VARVE.parent / "bench"
PATIENCE_SECONDS = 600
# What Kafka's own start scripts pass. Logging less than they do only helps it.
JVM_FLAGS = (
    "-server",
    "-XX:+UseG1GC",
    "-XX:MaxGCPauseMillis=20",
    "-XX:InitiatingHeapOccupancyPercent=35",
    "-XX:+ExplicitGCInvokesConcurrent",
    "-XX:MaxInlineLevel=15",
    "-XX:-UseDynamicNumberOfCompilerThreads",  # so that their CPU time can be told apart
    "-Djava.awt.headless=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
)


class Server:
    """A process that listens at `address` for the length of each `with` block."""

    def __init__(self, name: str, command: Sequence[object], directory: Path, address: str) -> None:
        self.name = name
        self.directory = directory
        self.address = address
        # It must not outlive a benchmark that is killed.
        self.command = ["setpriv", "--pdeathsig=KILL", *map(str, command)]
        self.log = directory / "server.log"

    def __enter__(self) -> Self:
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.directory, env=clean_environment(), stdout=log, stderr=log
            )
        try:
            self.wait_until(lambda: is_listening(self.address), "listen", pause_seconds=0.001)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        try:
            self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def wait_until(self, is_done: Callable[[], bool], what: str, pause_seconds: float) -> None:
        """Exit with the end of the server's log if it ends first, or takes too long."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_done():
            if self.process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{self.name} did not {what}:\n{self.log.read_text()[-4000:]}")
            time.sleep(pause_seconds)

    def await_http(self, address: str, probe: str) -> None:
        """Wait until a readiness probe passes."""
        self.wait_until(
            lambda: is_listening(address) and ask_http(address, "GET", probe)[0] == 200,
            "get ready",
            pause_seconds=0.1,
        )

    def cpu_seconds(self) -> float:
        """Leave out a JVM's compilers, which a long-running process would have left behind."""
        # The clock that clock_getcpuclockid(3) would name; /proc/PID/stat counts only in ticks.
        seconds = time.clock_gettime(~self.process.pid << 3 | 2)
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if "CompilerThre" in (thread / "comm").read_text():
                    seconds -= int((thread / "schedstat").read_text().split()[0]) / 1e9
        return seconds

    def bytes_read(self) -> int:
        """Return what the process has read from files, cached or not."""
        return int(Path(f"/proc/{self.process.pid}/io").read_text().split()[1])

    def memory_mib(self, field: str) -> float:
        """Return VmRSS, the resident size, or VmHWM, its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def free_address() -> str:
    """Return a loopback address that nothing listens on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def is_listening(address: str) -> bool:
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def ask_http(address: str, method: str, path: str, body: object = None) -> tuple[int, str]:
    """Send JSON, and return the answer's status and text."""
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:
        text = None if body is None else json.dumps(body)
        connection.request(method, path, text, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read().decode()


def java(jars: str, *arguments: object) -> list[object]:
    """Return a command with a folder of jars as its class path."""
    return ["java", *JVM_FLAGS, "-cp", f"{JARS}/{jars}/*", *arguments]


def write_properties(path: Path, settings: dict[str, object]) -> Path:
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return path


def varve_server(directory: Path, http: str) -> Server:
    """Return `varve serve`, with the directory's varve.yaml if it has one."""
    directory.mkdir(exist_ok=True)
    address = free_address()
    command = [VARVE, "serve", "--listen", address, "--http", http]
    return Server("Varve", command, directory, address)


def kafka_server(directory: Path) -> Server:
    """Return one formatted node that is its own controller, with the heap of its start script."""
    directory.mkdir()
    address, controller = free_address(), free_address()
    settings = write_properties(
        directory / "server.properties",
        {
            "node.id": 1,
            "process.roles": "broker,controller",
            "listeners": f"PLAINTEXT://{address},CONTROLLER://{controller}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": directory / "log",
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            # The kernel sizes the buffers, as it does Varve's, in place of a fixed 100 KiB.
            "socket.send.buffer.bytes": -1,
            "socket.receive.buffer.bytes": -1,
        },
    )
    identity = ("--cluster-id", "dmFydmUtYmVuY2gtcGVlcg")
    tool = java("kafka", "kafka.tools.StorageTool")
    run([*tool, "format", *identity, "--config", settings], directory)
    command = java("kafka", "-Xms1G", "-Xmx1G", "kafka.Kafka", settings)
    return Server("Kafka", command, directory, address)
