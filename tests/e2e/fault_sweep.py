"""Runs a job once for each operation that it makes, with that operation failing."""

import os
import queue
import random
import re
import shutil
import sqlite3
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

from harness import Varve, faults

SEAMS = ("file.", "store.", "catalog.")
TAKES_SPACE = ("file.write", "file.sync", "file.mkdir", "file.space", "store.put", "catalog.end")
CAUSES = {"error": "Input/output error", "full": "No space left on device|is nearly full"}
TOLD = re.compile(r"fault point: (\S+) (.*)\n")
SIZED = (".parquet", ".log", ".torn")
# Ids, times, checksums and the names of temporary files.
CHANCE = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|-?[0-9a-f]{8,}")
# Most of a case's time goes to syncs, and to the pauses before retries.
BENCH_COUNT = 6


@dataclass(frozen=True)
class Fault:
    point: str
    hit: int
    action: str
    is_lasting: bool

    def __str__(self):
        return f"{self.point}={self.action}:{self.hit}{'+' * self.is_lasting}"

    def environment(self):
        return faults(f"{self.point}=tell:{self.hit},{self}")


def fault_for(point, hit, seed):
    """Neighbours fail in different ways, and any four seeds in a row try each in every way."""
    ways = [("error", False)]
    if point != "catalog.statement":  # for good, that is catalog.begin over again
        ways.append(("error", True))
    if point in TAKES_SPACE:
        ways += [("full", False), ("full", True)]
    return Fault(point, hit, *ways[(hit + seed) % len(ways)])


def aftermath(varve):
    """The files and the catalog's rows, without what differs from one run to the next."""
    files = [
        (name, os.path.getsize(f"{folder}/{name}") if name.endswith(SIZED) else None, folder)
        for folder, _, names in os.walk(varve.data)
        for name in [".", *names]
        if "_logs" not in folder
    ]
    rows = []
    if varve.catalog.path.exists():
        with closing(sqlite3.connect(f"file:{varve.catalog.path}?mode=ro", uri=True)) as database:
            tables = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
            for (name,) in tables.fetchall():
                if name != "leases":  # whose holder has ended
                    rows += [(name, row) for row in database.execute(f"SELECT * FROM {name}")]
    lines = "\n".join(map(str, files + rows)).replace(str(varve.directory), "")
    return tuple(sorted(CHANCE.sub("", lines).splitlines()))


class Bench:
    """A job's prepared directory. It is put back in the same place, which its metadata names."""

    def __init__(self, job, directory, recovered):
        self.job = job
        self.recovered = recovered
        self.saved = directory / "saved"
        self.varve = Varve(directory / "work")
        self.varve.directory.mkdir(parents=True)
        job.prepare(self.varve)
        shutil.copytree(self.varve.directory, self.saved, ignore=shutil.ignore_patterns("*.sock"))

    def reset(self):
        self.varve.close()
        self.varve.processes.clear()
        shutil.rmtree(self.varve.directory)
        shutil.copytree(self.saved, self.varve.directory)

    def list_faults(self, seed):
        outcome = self.job.run(self.varve, faults("*=tell:1+"), is_hopeless=False)
        assert outcome.returncode == 0, outcome.stderr
        self.job.recover(self.varve, outcome)
        self.reset()
        counts = Counter(point for point, _ in TOLD.findall(outcome.stderr))
        return [
            fault_for(point, hit, seed)
            for point, count in sorted(counts.items())
            if point.startswith(SEAMS)
            for hit in range(1, count + 1)
        ]

    def judge(self, fault, outcome):
        assert outcome.returncode in (0, 1), "it crashed, or blamed the user"
        if outcome.returncode == 0:
            self.job.recover(self.varve, outcome)
            return
        assert "error: " in outcome.stderr, "it failed without a word"
        assert re.search(CAUSES[fault.action], outcome.stderr), "the cause is not named"
        # Most failures leave the same as their neighbours, and one recovery does for those.
        state = outcome.stdout, aftermath(self.varve)
        if state not in self.recovered:
            self.job.recover(self.varve, outcome)
            self.recovered.add(state)

    def suffer(self, fault):
        """Whether the job came as far as the fault. Its threads do not always take the same way."""
        outcome = None
        try:
            outcome = self.job.run(self.varve, fault.environment(), fault.is_lasting)
            self.judge(fault, outcome)
            return bool(TOLD.search(outcome.stderr))
        except Exception as failure:
            if outcome is not None:
                failure.add_note(f"the job's exit {outcome.returncode}: {outcome.stderr}")
            raise
        finally:
            self.reset()


def sweep(job, directory, seed, sample_size=None):
    """Fail each operation, or a sample of them, and report every fault that does harm."""
    bench_count = 1 if sample_size else BENCH_COUNT
    benches = queue.SimpleQueue()
    recovered = set()
    for number in range(bench_count):
        benches.put(bench := Bench(job, directory / str(number), recovered))
    chosen = bench.list_faults(seed)
    if sample_size:
        chosen = random.Random(seed).sample(chosen, sample_size)
    harmful = []

    def attempt(fault):
        bench = benches.get()
        try:
            return bench.suffer(fault)
        except Exception as failure:
            harmful.append(str(fault))
            print(
                f"== {fault}\n{''.join(traceback.format_exception(failure, limit=-2))}", flush=True
            )
            return True
        finally:
            benches.put(bench)

    with ThreadPoolExecutor(bench_count) as pool:
        reached = sum(pool.map(attempt, chosen))
    print(f"{job.name}: {len(chosen)} faults, {reached} reached, {len(recovered)} aftermaths")
    assert harmful == []
    assert reached >= len(chosen) / 2
