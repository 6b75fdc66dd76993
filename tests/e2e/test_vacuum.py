"""The partition vacuum deletes what nothing refers to, and nothing else."""

import os
import shutil
import signal
import subprocess
import uuid

import pytest
from archive_helpers import (
    TIMEWINDOW,
    archive,
    configure,
    has_stopped,
    part_folders,
    send,
    stored,
)
from harness import Varve, faults, wait_until
from storage_paths import copy_tree
from vacuum_helpers import (
    FILES,
    configure_eager,
    faults_found,
    fingerprint,
    flip_bit,
    folders_in_storage,
    hours_later,
    state_of,
    summary,
    vacuum,
)

pytestmark = pytest.mark.both_drivers


def merge_two_parts(varve):
    archive(varve, [{"n": 0}])
    archive(varve, [{"n": 1}])
    inputs = part_folders(varve)
    varve.run("merge")
    return inputs


def copy_as_orphan(folder):
    return copy_tree(folder, folder.with_name(str(uuid.uuid4())))


def test_retired_parts_and_orphans_wait_for_the_grace_period(varve):
    configure(varve)
    inputs = merge_two_parts(varve)
    orphan = copy_as_orphan(inputs[0])
    sizes = {str(f): sum((f / name).stat().st_size for name in FILES) for f in [*inputs, orphan]}
    assert vacuum(varve, env=hours_later(23)) == []
    findings = vacuum(varve, env=hours_later(25))
    assert summary(findings) == [("orphan", "deleted")] + [("retired", "deleted")] * 2
    assert {finding["path"]: finding["bytes"] for finding in findings} == sizes
    assert folders_in_storage(varve) == part_folders(varve)
    assert vacuum(varve, env=hours_later(25)) == []


def test_a_part_that_a_snapshot_lists_is_kept_and_offsets_outlive_snapshots(varve):
    configure(varve, top="partition_vacuum_grace: 0s")
    inputs = merge_two_parts(varve)
    findings = vacuum(varve)
    assert summary(findings) == [("retired", "kept")] * 2
    assert "snapshots.max_age" in findings[0]["action"]
    assert all(folder.exists() for folder in inputs)
    configure_eager(varve)
    varve.run("table", "list")
    assert summary(vacuum(varve)) == [("retired", "deleted")] * 2
    archive(varve, [{"n": 2}])
    assert stored(varve, "n") == [0, 1, 2]


@pytest.mark.parametrize(
    "point", ["flush.reserved", "store.put@index.parquet", "flush.written", "publish.files"]
)
def test_what_a_killed_flush_leaves_is_cleaned(varve, point):
    configure_eager(varve)
    send(varve, [{"n": 0}, "broken"])
    archive(varve, code=-signal.SIGKILL, env=faults(f"{point}=kill"))
    archive(varve)
    assert set(summary(vacuum(varve))) == {("orphan", "deleted")}
    assert folders_in_storage(varve) == part_folders(varve)
    assert len(list((varve.storage / "_rejects").rglob("*.jsonl"))) == 1
    assert vacuum(varve) == []
    assert faults_found(varve, code=0) == []


@pytest.mark.one_machine
def test_unfinished_files_and_empty_folders_go_and_strangers_stay(varve, tmp_path):
    configure_eager(varve)
    archive(varve, [{"n": 0}])
    [live] = part_folders(varve)
    data = live.parents[1]
    orphan = copy_as_orphan(live)
    outside = copy_tree(live, tmp_path / "outside" / live.name)
    (data / "2020-01-01").symlink_to(outside.parent)
    (live.parent / str(uuid.uuid4())).symlink_to(outside)
    strangers = [
        orphan / "notes.txt",
        live / "data.parquet.bak",
        live.parent / "copy/data.parquet",
        data / "2025-13-45" / live.name / "data.parquet",
        data / "mine.tmp",
        data.parent / "metadata/mine.json",
    ]
    for path in strangers:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    unfinished = live / "index.parquet.0123abcd.tmp"
    unfinished.write_text("half")
    empty = [data / "2024-02-29", data / "2024-03-01" / str(uuid.uuid4())]
    for folder in empty:
        folder.mkdir(parents=True)

    assert {row["path"] for row in vacuum(varve)} == set(map(str, [orphan, unfinished, *empty]))
    assert all(path.exists() for path in strangers)
    assert sorted(os.listdir(outside)) == list(FILES)
    assert os.listdir(orphan) == ["notes.txt"]
    assert not any(path.exists() for path in (unfinished, empty[0], empty[1].parent))
    assert vacuum(varve) == []


@pytest.mark.one_machine
def test_a_live_part_behind_a_link_is_neither_followed_nor_given_up(varve, tmp_path):
    configure_eager(varve)
    archive(varve, [{"n": 0}])
    [live] = part_folders(varve)
    moved = live.parent.rename(tmp_path / "elsewhere")
    live.parent.symlink_to(moved)
    assert "is a link" in varve.run("vacuum", "--force", code=1).stderr
    assert part_folders(varve) == [live]
    assert len(os.listdir(moved / live.name)) == 3


@pytest.mark.parametrize("spelling", ["{link}", "{real}/", "file://{real}"])
@pytest.mark.one_machine
def test_storage_under_another_name_has_no_orphans(varve, tmp_path, spelling):
    configure_eager(varve)
    archive(varve, [{"n": 0}])
    real, link = varve.storage, tmp_path / "link"
    link.symlink_to(real)
    configure_eager(varve, top=f"storage: {spelling.format(real=real, link=link)}")
    assert vacuum(varve) == []
    assert stored(varve, "n") == [0]


def test_a_table_with_a_longer_name_is_left_alone(varve):
    configure_eager(varve, top="")
    with (varve.directory / "varve.yaml").open("a") as file:
        file.write(f"  events_2: {{topic: events, index: [{TIMEWINDOW}]}}\n")
    archive(varve, [{"n": 0}])
    other = fingerprint(varve.storage / "default/events_2")
    orphan = copy_as_orphan(part_folders(varve)[0])
    assert [row["path"] for row in vacuum(varve)] == [str(orphan)]
    assert fingerprint(varve.storage / "default/events_2") == other


def start_paused(varve, point, *arguments):
    process = varve.start(*arguments, env=faults(f"{point}=stop"), stdout=subprocess.DEVNULL)
    wait_until(lambda: has_stopped(process), point)
    return process


def finish(process, code=0):
    process.send_signal(signal.SIGCONT)
    assert process.wait(60) == code


def test_a_flush_between_upload_and_commit_is_redone_after_zero_grace(varve):
    configure_eager(varve)
    send(varve, [{"n": 0}])
    flush = start_paused(varve, "flush.written", "archive", "--once")
    assert summary(varve.rows("vacuum", "partitions")) == [("orphan", "deleted")]
    finish(flush)
    assert stored(varve, "n") == [0]


def test_a_flush_that_commits_after_the_plan_keeps_its_files(varve):
    configure_eager(varve)
    send(varve, [{"n": 0}])
    flush = start_paused(varve, "flush.written", "archive", "--once")
    planned = start_paused(varve, "vacuum.planned", "vacuum")
    assert "cannot start" in varve.run("vacuum", code=1).stderr
    finish(flush)
    finish(planned)
    assert stored(varve, "n") == [0]


def test_a_stalled_vacuum_that_has_lost_its_lease_deletes_nothing(varve):
    configure_eager(varve)
    inputs = merge_two_parts(varve)
    stalled = start_paused(varve, "vacuum.planned", "vacuum")
    varve.run("vacuum", code=1, env=hours_later(1) | faults("vacuum.planned=error"))
    finish(stalled, code=1)
    assert all(folder.exists() for folder in inputs)


@pytest.mark.parametrize(
    "rule",
    [
        "vacuum.released=kill",
        "store.delete@index.parquet=kill",
        "vacuum.deleted=kill",
        "vacuum.cancelled=kill",
    ],
)
def test_a_killed_vacuum_is_finished_by_the_next(varve, rule):
    configure_eager(varve)
    send(varve, [{"n": -1}])
    archive(varve, code=-signal.SIGKILL, env=faults("flush.written=kill"))
    merge_two_parts(varve)
    varve.run("vacuum", code=-signal.SIGKILL, env=faults(rule))
    assert stored(varve, "n") == [-1, 0, 1]
    varve.run("vacuum")
    assert folders_in_storage(varve) == part_folders(varve)


def test_an_interrupted_drop_is_finished(varve):
    configure(varve)
    archive(varve, [{"n": 0}])
    varve.configure("")
    drop = ("table", "drop", "events", "--yes")
    varve.run(*drop, code=-signal.SIGKILL, env=faults("drop.committed=kill"))
    assert varve.rows("table", "list") == []
    [finding] = vacuum(varve)
    assert finding["path"] == str(varve.storage / "default/events")
    assert finding["bytes"] > 0
    assert not (varve.storage / "default").exists()
    configure(varve)
    archive(varve)
    assert stored(varve, "n") == [0]


def test_files_written_after_their_table_was_dropped_go(varve):
    configure(varve)
    send(varve, [{"n": 0}])
    owner_of_log = varve.start(
        "consume", "events", "--from", "earliest", "--follow", stdout=subprocess.PIPE
    )
    owner_of_log.stdout.readline()
    flush = start_paused(varve, "flush.written=kill,flush.reserved", "archive", "--once")
    varve.configure("partition_vacuum_grace: 0s")
    varve.run("table", "drop", "events", "--yes")
    finish(flush, code=-signal.SIGKILL)
    owner_of_log.terminate()
    owner_of_log.communicate()
    assert summary(vacuum(varve)) == [("orphan", "deleted")]
    assert not (varve.storage / "default").exists()


def check_refused(varve, reason, *flags):
    before = fingerprint(varve.storage / "default")
    assert reason in varve.run("vacuum", *flags, code=1).stderr
    assert fingerprint(varve.storage / "default") == before


@pytest.mark.parametrize(
    ("folder", "reason", "flags"),
    [("archive", "holds none of them", ["--force"]), ("archive/default/events", "is empty", [])],
)
@pytest.mark.one_machine
def test_it_refuses_storage_that_is_not_mounted(varve, tmp_path, folder, reason, flags):
    configure_eager(varve)
    archive(varve, [{"n": 0}])
    (varve.data / folder).rename(tmp_path / "disk")
    (varve.data / folder).mkdir()
    check_refused(varve, reason, *flags)
    (varve.data / folder).rmdir()
    (tmp_path / "disk").rename(varve.data / folder)
    assert stored(varve, "n") == [0]


@pytest.mark.one_machine
def test_it_refuses_storage_that_is_newer_than_the_catalog(varve):
    configure_eager(varve)
    archive(varve, [{"n": 0}])
    old_catalog = (varve.data / "catalog.db").read_bytes()
    archive(varve, [{"n": 1}])
    (varve.data / "catalog.db").write_bytes(old_catalog)
    check_refused(varve, "newer", "--force")


@pytest.mark.parametrize("folder", ["data", "metadata"])
def test_it_refuses_another_tables_files(varve, tmp_path, folder):
    (tmp_path / "other").mkdir()
    other = Varve(tmp_path / "other")
    for instance in (varve, other):
        configure_eager(instance)
        archive(instance, [{"n": 0}])
    path = f"default/events/{folder}"
    copy_tree(other.storage / path, varve.storage / path)
    check_refused(varve, "belongs to another table", "--force")


def test_verify_accounts_for_every_offset_and_changes_nothing(varve):
    configure(varve)
    archive(varve, [{"n": 0}, "broken", {"n": 1}, {"n": 2}])
    varve.run("table", "delete", "events", "--where", "n = 1", "--yes")
    before = state_of(varve)
    assert [(row["kind"], row["detail"]) for row in varve.rows("verify", "events")] == [
        ("ok", "every checksum holds: parts 1, rows 2, reject files 1, and the metadata"),
        ("ok", "partition 0: offsets 4 = 2 in parts + 1 in reject files + 1 deleted"),
    ]
    assert state_of(varve) == before


@pytest.mark.parametrize(
    ("sql", "kind", "detail"),
    [
        ("DELETE FROM parts", "ledger", "the ledger has 2 rows, and the parts hold 0"),
        ("DELETE FROM reject_files", "ledger", "the reject files hold 0"),
        ("UPDATE ledger SET first_offset = 1", "ledger", "each offset once"),
        ("UPDATE ledger SET kind = 'lost', archived = 0, rejected = 0", "gap", "offsets 0 to 2"),
        ("UPDATE parts SET offsets_digest = 7", "damaged", "the offsets in data.parquet"),
        ("UPDATE parts SET max_time_us = max_time_us + 1", "damaged", "the times in data.parquet"),
    ],
)
@pytest.mark.one_machine
def test_verify_holds_the_catalog_against_the_files(varve, sql, kind, detail):
    configure(varve)
    archive(varve, [{"n": 0}, "broken", {"n": 1}])
    varve.catalog.execute(sql)
    assert any(row["kind"] == kind and detail in row["detail"] for row in faults_found(varve))


@pytest.mark.one_machine
def test_verify_holds_the_index_against_the_data(varve):
    configure(varve, index=["{name: kind, type: string}"])
    archive(varve, [{"kind": "a"}])
    archive(varve, [{"kind": "b"}])
    first, second = part_folders(varve)
    shutil.copy(first / "index.parquet", second)
    varve.catalog.execute(
        "UPDATE parts SET (index_bytes, index_checksum) = "
        f"(SELECT index_bytes, index_checksum FROM parts WHERE id = '{first.name}')",
    )
    details = [row["detail"] for row in faults_found(varve) if row["path"] == str(second)]
    assert details == ["index.parquet does not describe the rows of data.parquet"]


def test_verify_reads_reject_files_and_metadata(varve):
    configure(varve)
    archive(varve, [{"n": 0}, "broken"])
    [rejects] = (varve.storage / "_rejects").rglob("*.jsonl")
    flip_bit(rejects)
    for manifest in (varve.storage / "default/events/metadata").glob("*.avro"):
        flip_bit(manifest)
    assert [row["kind"] for row in faults_found(varve)] == ["damaged", "metadata"]
    varve.run("vacuum")
    assert [row["path"] for row in faults_found(varve)] == [str(rejects)]
