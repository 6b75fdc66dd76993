"""Whichever operation of a job fails, once or for good, the table ends up as was acknowledged."""

import json
import os
from subprocess import CompletedProcess

import pytest
from archive_helpers import archive, part_folders, send
from fault_sweep import sweep
from harness import free_port, json_lines, wait_until
from published import metadata
from vacuum_helpers import FILES, configure_eager, folders_in_storage, hours_later

SEED = int(os.environ.get("VARVE_TEST_SEED", "1"))
SAMPLE_SIZE = 3
BRIEF_MS, PATIENT_MS = 500, 30_000
STRICT = "reject: [{when: 'n < 0', reason: negative}]"
LENIENT = "reject: [{when: 'n < -5', reason: far below zero}]"


def records(*numbers, day=15, **fields):
    return [{"t": f"2025-01-{day}T10:00:00Z", "n": n} | fields for n in numbers]


def configure(varve, table=STRICT, top="topics: {events: {segment.bytes: 1024}}"):
    configure_eager(varve, table, top=top)


def published_count(varve):
    snapshots = metadata(varve)["snapshots"]
    return int(snapshots[-1]["summary"]["total-records"])


def check_table(varve, numbers, rejects):
    """After a vacuum with no grace, which would delete whatever the fault had left unprotected."""
    findings = varve.rows("vacuum", "partitions")
    assert {row["kind"] for row in findings} <= {"orphan", "retired"}, findings
    varve.run("verify")
    assert [row["n"] for row in varve.query("SELECT n FROM events ORDER BY n")] == sorted(numbers)
    [kept] = varve.catalog.rows("SELECT total(record_count) AS count FROM reject_files")
    assert kept["count"] == rejects, kept
    summary = metadata(varve)["snapshots"][-1]["summary"]
    assert int(summary["total-records"]) == len(numbers), summary
    folders = folders_in_storage(varve)
    assert len(folders) == int(summary["total-data-files"]), folders
    assert all(sorted(os.listdir(folder)) == list(FILES) for folder in folders), folders


class Job:
    """A command that is run again if it says that it failed, and trusted if it does not."""

    rejects = 0

    @property
    def name(self):
        return type(self).__name__.lower()

    def run(self, varve, environment, is_hopeless):
        return varve.run(*self.command, env=environment, code=None)

    def recover(self, varve, outcome):
        if outcome.returncode != 0:
            varve.run(*self.command)
        self.check(varve)

    def check(self, varve):
        check_table(varve, self.numbers, self.rejects)


class Produce(Job):
    """Three batches, each of which starts a segment."""

    def prepare(self, varve):
        configure(varve)
        archive(varve, records(0))
        varve.write("input", json_lines(records(1, 2, 3, padding="x" * 1000)))

    def run(self, varve, environment, is_hopeless):
        patience_ms = BRIEF_MS if is_hopeless else PATIENT_MS
        settings = (
            "batch.num.messages=1",
            "compression.type=none",
            f"delivery.timeout.ms={patience_ms}",
        )
        flags = [word for setting in settings for word in ("-X", setting)]
        command = ("produce", "events", "input", "--format", "json", *flags)
        return varve.run(*command, env=environment, code=None)

    def recover(self, varve, outcome):
        assert outcome.returncode != 0 or json.loads(outcome.stdout)["acknowledged"] == 3
        self.check_kept(varve, outcome.stdout)

    def check_kept(self, varve, report):
        told = json.loads(report or '{"acknowledged": 0, "unconfirmed": 0}')
        archive(varve)
        count = published_count(varve)
        assert 0 <= count - 1 - told["acknowledged"] <= told["unconfirmed"], (count, told)
        check_table(varve, range(count), 0)


class Import(Job):
    """Into an empty directory, so the log, the catalog and the storage are all created."""

    command = ("import", "input", "--table", "events", "--time", "t")
    numbers = range(3)

    def prepare(self, varve):
        varve.write("input", json_lines(records(*self.numbers)))

    def be_patient(self, varve, patience_ms):
        topic = f"{{producer: {{delivery.timeout.ms: {patience_ms}}}}}"
        varve.configure(f"partition_vacuum_grace: 0s\ntopics: {{events: {topic}}}")

    def run(self, varve, environment, is_hopeless):
        self.be_patient(varve, BRIEF_MS if is_hopeless else PATIENT_MS)
        outcome = super().run(varve, environment, is_hopeless)
        self.be_patient(varve, PATIENT_MS)
        return outcome


class Serve(Produce):
    """A server that has started gets over a passing fault by itself, and stops when told to."""

    def prepare(self, varve):
        super().prepare(varve)
        configure(varve, "aggregation.window-seconds: 1")
        varve.run("table", "list")

    def run(self, varve, environment, is_hopeless):
        log = varve.directory / "serve.log"
        with log.open("w") as output:
            ports = ("--listen", f"127.0.0.1:{free_port()}", "--http", f"127.0.0.1:{free_port()}")
            server = varve.start("serve", *ports, env=environment, stderr=output)
        wait_until(lambda: server.poll() is not None or "ready: " in log.read_text(), "the start")
        if "Address already in use" in log.read_text():
            return self.run(varve, environment, is_hopeless)
        told = ""
        if server.poll() is None:
            produced = super().run(varve, {}, is_hopeless)
            told = produced.stdout
            if not is_hopeless and produced.returncode == 0:
                wait_until(lambda: published_count(varve) == 4, "the rows", pause_seconds=0.2)
            server.terminate()
        return CompletedProcess("serve", server.wait(60), told, log.read_text())

    def recover(self, varve, outcome):
        self.check_kept(varve, outcome.stdout)


class Flush(Job):
    """Two days, a reject, and a column that has to be widened."""

    command = ("archive", "--once")
    numbers = range(3)
    rejects = 1

    def prepare(self, varve):
        configure(varve)
        archive(varve, records(0, v=1))
        send(varve, records(1, -1, v=1.5) + records(2, day=16))

    def check(self, varve):
        super().check(varve)
        assert varve.value("SELECT sum(v) FROM events") == 2.5


class Merge(Job):
    command = ("merge",)
    numbers = range(2)

    def prepare(self, varve):
        configure(varve)
        for n in self.numbers:
            archive(varve, records(n))

    def check(self, varve):
        super().check(varve)
        assert len(folders_in_storage(varve)) == 1


class Vacuum(Job):
    """Retired parts, an orphan, a part to be archived again, and old rejects."""

    command = ("vacuum",)
    numbers = range(3)

    def prepare(self, varve):
        configure(varve, top="rejects_vacuum_max_age: 1h\nlog_vacuum_max_age: 1h")
        archive(varve, records(0, -1))
        archive(varve, records(1) + records(2, day=16))
        varve.run("merge")
        (max(part_folders(varve)) / "data.parquet").unlink()
        varve.environment = hours_later(2)


class Replay(Job):
    command = ("rejects", "replay", "events")
    numbers = (-2, -1, 0)
    rejects = 1

    def prepare(self, varve):
        configure(varve)
        archive(varve, records(0, -1, -9))
        archive(varve, records(-2))
        configure(varve, LENIENT)


class RepartitionStart(Job):
    """From one partition to two, with a record that is not yet archived."""

    command = ("topic", "repartition", "events", "--partitions", "2")
    numbers = range(6)

    def prepare(self, varve):
        configure(varve, top="")
        archive(varve, records(0))
        varve.run("topic", "alter", "events", "--set", "retention.bytes=4000", "--yes")
        send(varve, records(1))

    def reach_both_partitions(self, varve):
        varve.run("produce", "events", "--key", "n", stdin=json_lines(records(2, 3, 4, 5)))
        archive(varve)

    def check(self, varve):
        self.reach_both_partitions(varve)
        varve.run(*self.command)
        self.check_finished(varve)

    def check_finished(self, varve):
        limits = [row["retention.bytes"] for row in varve.rows("topic", "describe", "events")]
        assert limits == [2000, 2000], limits
        assert varve.catalog.rows("SELECT * FROM repartitions") == []
        check_table(varve, self.numbers, 0)


class RepartitionEnd(RepartitionStart):
    """Nothing is left to wait for, so the limit comes down."""

    def prepare(self, varve):
        super().prepare(varve)
        varve.run(*self.command)
        self.reach_both_partitions(varve)

    def check(self, varve):
        # With a partition stopped by the fault, it rightly says that it waits, and exits with 0.
        if varve.catalog.rows("SELECT * FROM repartitions"):
            varve.run(*self.command)
        self.check_finished(varve)


JOBS = pytest.mark.parametrize(
    "job",
    [
        Produce(),
        Import(),
        Serve(),
        Flush(),
        Merge(),
        Vacuum(),
        Replay(),
        RepartitionStart(),
        RepartitionEnd(),
    ],
    ids=lambda job: job.name,
)


@JOBS
def test_a_sample_of_the_operations_fail(job, tmp_path):
    sweep(job, tmp_path, SEED, SAMPLE_SIZE)


@JOBS
@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_each_operation_fails_in_turn(job, tmp_path):
    sweep(job, tmp_path, SEED)
