"""Measure what this machine allows: parsing JSON, zstd, loopback TCP and the disk, each alone."""

import functools
import os
import socket
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import zstandard
from kafka_client import JAVA_BATCH_BYTES
from measure import BENCH, run, run_duckdb, scratch_directory
from samples import Sample, make_parser, make_sample, sql_text

MIB = 1 << 20
ZSTD_LEVEL = 1
REPLY = bytes(64)
EXCHANGES = 8000
SYNCED_WRITES = 1000

Seconds = tuple[float, float]  # of CPU time and of wall time


def timed(work: Callable[[], object]) -> Seconds:
    cpu_start, wall_start = time.process_time(), time.perf_counter()
    work()
    return time.process_time() - cpu_start, time.perf_counter() - wall_start


def parse(program: Path, sample: Sample) -> Seconds:
    records, seconds = run([program, sample.path], program.parent).stdout.split()
    if int(records) != sample.rows:
        sys.exit(f"simdjson parsed {records} records, and not {sample.rows}")
    return float(seconds), float(seconds)


def compress(data: bytes) -> Seconds:
    compressor = zstandard.ZstdCompressor(level=ZSTD_LEVEL)
    pages = [memoryview(data)[start : start + MIB] for start in range(0, len(data), MIB)]
    return timed(lambda: [compressor.compress(page) for page in pages])


def converse(
    serve: Callable[[socket.socket], object], visit: Callable[[socket.socket], object]
) -> Seconds:
    """Time the server's side of a connection, whose client is another process."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection(listener.getsockname())
        server, _ = listener.accept()
    for end in (client, server):
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if (child := os.fork()) == 0:
        try:
            server.close()
            visit(client)
        finally:
            os._exit(0)
    client.close()
    with server:
        seconds = timed(lambda: serve(server))
    os.waitpid(child, 0)
    return seconds


def answer_batches(connection: socket.socket) -> None:
    batch = bytearray(JAVA_BATCH_BYTES)
    while connection.recv_into(batch, 0, socket.MSG_WAITALL):
        connection.sendall(REPLY)


def send_batches(connection: socket.socket) -> None:
    batch = bytes(JAVA_BATCH_BYTES)
    for _ in range(EXCHANGES):
        connection.sendall(batch)
        connection.recv(len(REPLY), socket.MSG_WAITALL)


def send_file(path: Path, connection: socket.socket) -> None:
    with path.open("rb") as file:
        connection.sendfile(file)


def drain(connection: socket.socket) -> None:
    room = bytearray(MIB)
    while connection.recv_into(room):
        pass


def append(path: Path, block_bytes: int, blocks_per_sync: int, syncs: int) -> Seconds:
    block = os.urandom(block_bytes)

    def write() -> None:
        with path.open("xb", buffering=0) as file:
            for _ in range(syncs):
                for _ in range(blocks_per_sync):
                    file.write(block)
                os.fdatasync(file)

    path.unlink(missing_ok=True)
    os.sync()
    return timed(write)


def measure_all(sample: Sample, scratch: Path, runs: int) -> None:
    """Print each limit, and then what those that a job needs come to together."""

    def report(name: str, size_bytes: int, work: Callable[[], Seconds]) -> float:
        cpu, wall = map(statistics.median, zip(*(work() for _ in range(runs)), strict=True))
        print(
            f"{name:56}{size_bytes / 1e6 / cpu:10,.0f}{size_bytes / 1e6 / wall:10,.0f}", flush=True
        )
        return float(cpu / size_bytes)

    size, batch = sample.size_bytes, JAVA_BATCH_BYTES
    program, parquet, log = scratch / "simdjson_parse", scratch / "plain.parquet", scratch / "log"
    source = BENCH / "simdjson_parse.cpp"
    run(["g++", "-O2", "-DSIMDJSON_THREADS_ENABLED", source, "-lsimdjson", "-o", program], scratch)
    run_duckdb(
        f"COPY (FROM {sample.reader()}) TO {sql_text(parquet)} (COMPRESSION uncompressed)", scratch
    )
    columns = parquet.read_bytes()

    print(f"{'':56}{'MB/CPU s':>10}{'MB/s':>10}")
    parsing = report("simdjson, parsing the sample", size, lambda: parse(program, sample))
    name = f"zstd level {ZSTD_LEVEL}, on its {len(columns) / 1e6:.0f} MB of columns"
    packing = report(name, len(columns), lambda: compress(columns)) * len(columns) / size
    receiving = report(
        "loopback, answering 16 KiB requests",
        EXCHANGES * batch,
        lambda: converse(answer_batches, send_batches),
    )
    serve_sample = functools.partial(send_file, sample.path)
    sending = report("loopback, sending a file", size, lambda: converse(serve_sample, drain))
    streaming = report("loopback, receiving a file", size, lambda: converse(drain, serve_sample))
    writing = report(
        "disk, 16 KiB writes and a sync for each MiB",
        128 * MIB,
        lambda: append(log, batch, MIB // batch, 128),
    )
    syncing = report(
        "disk, 16 KiB writes and a sync for each",
        SYNCED_WRITES * batch,
        lambda: append(log, batch, 1, SYNCED_WRITES),
    )
    report("disk, 1 MiB writes and one sync", 512 * MIB, lambda: append(log, MIB, 512, 1))
    print()
    for job, cost in (
        ("log to Parquet: simdjson, zstd", parsing + packing),
        ("Kafka to Iceberg: receiving, simdjson, zstd", streaming + parsing + packing),
        ("broker, acks=1: answering, writing, sending", receiving + writing + sending),
        ("broker, acks=all: the same with a sync for each", receiving + syncing + sending),
    ):
        print(f"{job:56}{1 / cost / 1e6:10,.0f}")


def main() -> int:
    """Run the benchmark, which has no goal."""
    args = make_parser(__doc__, rows=2_000_000, runs=3).parse_args()
    with scratch_directory() as scratch:
        measure_all(make_sample(args, scratch), scratch, args.runs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
