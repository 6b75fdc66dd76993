"""Starts the programs of tests/clients, whose README has the protocol."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

from harness import ROOT
from kafka_cluster import PEERS, java_environment

PYTHON_DRIVERS = ROOT / "tests" / "clients" / "python"
COMMANDS = {
    "java": ("java", "Driver"),
    "kafka-tools": (sys.executable, PYTHON_DRIVERS / "kafka_tools_driver.py"),
    "confluent-kafka": (sys.executable, PYTHON_DRIVERS / "confluent_driver.py"),
    "kcat": (sys.executable, PYTHON_DRIVERS / "kcat_driver.py"),
    "kafka-python": (sys.executable, PYTHON_DRIVERS / "kafka_python_driver.py"),
    "franz-go": (PEERS / "go" / "driver",),
    "kafkajs": ("node", PEERS / "node" / "driver.js"),
}


class ClientError(Exception):
    pass


class ClientDriver:
    def __init__(self, name, address):
        self.name = name
        self.process = subprocess.Popen(
            (*COMMANDS[name], address),
            env=java_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )

    def call(self, operation, **arguments):
        self.process.stdin.write(json.dumps({"op": operation} | arguments).encode() + b"\n")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        assert line, f"the {self.name} driver has ended"
        reply = json.loads(line)
        if "error" in reply:
            raise ClientError(reply["error"])
        return reply["result"]

    def close(self):
        """Also ends the programs that it started."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
