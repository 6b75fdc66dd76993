"""The line protocol of ../README.md, and the two kinds of group member."""

import json
import signal
import subprocess
import sys
import threading
import traceback


class Driver:
    """An operation is a method. A subclass adds `start_member` and whatever its client can do."""

    def __init__(self):
        self.address = sys.argv[1]
        self.members = {}

    def join(self, member, **options):
        self.members[member] = self.start_member(member, **options)

    def received(self, member):
        assert self.members[member].thread.is_alive(), f"{member} has stopped"
        return list(self.members[member].records)

    def leave(self, member):
        self.members.pop(member).stop()

    def serve(self):
        for line in sys.stdin:
            request = json.loads(line)
            try:
                reply = {"result": getattr(self, request.pop("op"))(**request)}
            except Exception:
                reply = {"error": traceback.format_exc()}
            print(json.dumps(reply), flush=True)


class PollingMember:
    """Calls `poll`, which returns records, on a thread of its own."""

    def __init__(self, poll, close):
        self.records = []
        self.is_stopping = False
        self.close = close
        self.thread = threading.Thread(target=self._run, args=(poll,), daemon=True)
        self.thread.start()

    def _run(self, poll):
        while not self.is_stopping:
            self.records.extend(poll())

    def stop(self):
        self.is_stopping = True
        self.thread.join()
        self.close()


class ProcessMember:
    """A program that prints a record a line, and leaves its group on SIGTERM."""

    def __init__(self, command, parse):
        self.records = []
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, encoding="utf-8", **pipes)
        self.thread = threading.Thread(target=self._run, args=(parse,), daemon=True)
        self.thread.start()

    def _run(self, parse):
        for line in self.process.stdout:
            self.records.append(parse(line))

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self.process.wait()


def run(*command, stdin=""):
    done = subprocess.run(map(str, command), input=stdin, capture_output=True, encoding="utf-8")
    sys.stderr.write(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def to_bytes(text):
    return None if text is None else text.encode()


def to_text(data):
    return None if data is None else data.decode()


def record_of(key, value, headers, partition, offset, timestamp):
    return {
        "key": key,
        "value": value,
        "headers": headers,
        "partition": partition,
        "offset": offset,
        "timestamp": timestamp,
    }
