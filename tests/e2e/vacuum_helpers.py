"""Shared by the tests of vacuum, repair and verify, which do their damage by hand."""

import hashlib

from archive_helpers import configure
from storage_paths import S3Path

FILES = ("data.parquet", "index.parquet", "manifest.json")
ONE_SNAPSHOT = "snapshots: {max_count: 1}\n"


def configure_eager(varve, table="", top="", **options):
    """A table whose retired parts may go at once."""
    configure(varve, ONE_SNAPSHOT + table, top=f"partition_vacuum_grace: 0s\n{top}", **options)


def hours_later(hours):
    return {"VARVE_TEST_CLOCK_SHIFT": str(hours * 3600)}


def fingerprint(folder):
    """Every name below the folder, with a hash of each file's bytes."""
    if isinstance(folder, S3Path):
        return folder.tags()
    return {
        path: hashlib.sha256(path.read_bytes()).digest() if path.is_file() else None
        for path in folder.rglob("*")
    }


def state_of(varve):
    """Differs after any write to the data directory, the storage or the catalog."""
    return fingerprint(varve.data) | fingerprint(varve.storage), varve.catalog.fingerprint()


def flip_bit(path, position=40):
    content = bytearray(path.read_bytes())
    content[position] ^= 0x10
    path.write_bytes(content)


def forget_topic(varve):
    """Leave no way back through the topic."""
    varve.run("topic", "delete", "events", "--yes")


def vacuum(varve, *flags, code=0, env=None):
    """Run it dry and then in earnest, and check that the first foretold the second."""
    before = state_of(varve)
    planned = varve.rows("vacuum", "partitions", "--dry-run", *flags, code=code, env=env)
    assert state_of(varve) == before
    done = varve.rows("vacuum", "partitions", *flags, code=code, env=env)
    for plan, deed in zip(planned, done, strict=True):
        assert plan | {"action": ""} == deed | {"action": ""}
        words = plan["action"].removeprefix("would ")
        assert (words != plan["action"]) != words.startswith("kept")
        assert words[:4] == deed["action"][:4]
        assert words.partition(" ")[2] == deed["action"].partition(" ")[2]
    return done


def summary(findings):
    return sorted((row["kind"], row["action"].partition(":")[0]) for row in findings)


def faults_found(varve, code=1):
    return [row for row in varve.rows("verify", code=code) if row["kind"] != "ok"]


def all_rows(varve):
    return varve.query("SELECT * FROM events ORDER BY _partition, _offset")


def folders_in_storage(varve):
    return sorted((varve.storage / "default/events/data").glob("*/*"))
