"""Three Kafka nodes, PostgreSQL and S3 together. As a program, it is scripts/cluster's engine."""

import fcntl
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import BINARY, wait_until
from kafka_cluster import KafkaCluster
from postgres_server import PostgresServer
from s3_server import S3Server

EXAMPLE = """
topics:
  events: {partitions: 12, replication.factor: 3, min.insync.replicas: 2}
tables:
  events: {aggregation.window-seconds: 5}
"""
HEADING = "# Written by scripts/cluster, which removes it with the cluster.\n"
WRITTEN = ("varve.yaml", "env")


def settings_for(kafka, storage, catalog):
    """The three keys of varve.yaml. `kafka` holds librdkafka's settings."""
    return f"kafka: {json.dumps(kafka)}\nstorage: {storage}\ncatalog: {catalog}\n"


@contextmanager
def three_servers(directory):
    with (
        PostgresServer(directory) as postgres,
        S3Server(directory / "s3") as s3,
        KafkaCluster(directory, node_count=3) as kafka,
    ):
        yield kafka, s3, postgres


def is_running(directory):
    """The keeper holds a lock for as long as it lives, so a stale process id is never used."""
    try:
        with (directory / "servers" / "keeper.pid").open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def keep(directory):
    """Runs the servers until SIGTERM. They die with it, however it ends."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        lock = stack.enter_context((directory / "servers" / "keeper.pid").open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX)
        print(os.getpid(), file=lock, flush=True)
        kafka, s3, postgres = stack.enter_context(three_servers(directory / "servers"))
        os.umask(0o077)
        variables = s3.environment() | {"VARVE_CONFIG": str(directory / "varve.yaml")}
        exports = (f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        (directory / "env").write_text(HEADING + "".join(exports))
        keys = settings_for(
            {"bootstrap.servers": kafka.address}, f"s3://{s3.bucket}/varve", postgres.url()
        )
        (directory / "varve.yaml").write_text(HEADING + keys + EXAMPLE)
        print(f"Kafka       {kafka.address}\nPostgreSQL  127.0.0.1:{postgres.port}")
        print(f"S3          {s3.endpoint} ({'MinIO' if s3.is_minio else 'moto, not MinIO'})\n")
        sys.stdout.flush()
        while True:
            signal.pause()


def is_ours(path):
    return path.is_file() and path.read_bytes().startswith(HEADING.encode())


def clear(directory):
    if (directory / "servers" / "keeper.log").exists():
        shutil.rmtree(directory / "servers")
    for name in WRITTEN:
        if is_ours(directory / name):
            (directory / name).unlink()


def start(directory):
    clear(directory)
    for name in (*WRITTEN, "servers"):
        if (directory / name).exists():
            sys.exit(f"error: {directory / name} is in the way; name another directory")
    (directory / "servers").mkdir(parents=True)
    log_path = directory / "servers" / "keeper.log"
    with log_path.open("w") as log:
        keeper = subprocess.Popen(
            (sys.executable, __file__, "keep", directory),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        )
    addresses = "".join(keeper.stdout.readline() for _ in range(4))
    if not addresses:
        sys.exit(f"{log_path.read_text()}error: the servers did not start; see {log_path.parent}")
    print(addresses, end="")


def up(directory):
    if is_running(directory):
        print(f"the cluster in {directory} is already running\n")
    else:
        start(directory)
    varve = shlex.quote(str(BINARY))
    print(f"""\
The first line exports VARVE_CONFIG, AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID and
AWS_SECRET_ACCESS_KEY, and hides your own AWS settings. scripts/build makes the program.

  source {shlex.quote(str(directory / "env"))}
  echo '{{"speed": 88}}' | {varve} produce events
  {varve} archive --once
  {varve} query 'SELECT * FROM events'""")


def down(directory):
    was_running = is_running(directory)
    if was_running:
        os.kill(int((directory / "servers" / "keeper.pid").read_text()), signal.SIGTERM)
        wait_until(lambda: not is_running(directory), "the servers to stop")
    clear(directory)
    print("the cluster is gone" if was_running else f"no cluster is running in {directory}")


if __name__ == "__main__":
    {"up": up, "down": down, "keep": keep}[sys.argv[1]](Path(sys.argv[2]))
