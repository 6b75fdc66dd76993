"""Merge, deletion, repair, rebuild and the vacuum where they meet."""

import shutil
import signal

import pytest
from archive_helpers import (
    archive,
    configure,
    has_stopped,
    part_folders,
    produce,
    resume,
    start_stopped,
)
from harness import wait_until
from storage_paths import copy_tree, remove_tree
from vacuum_helpers import (
    all_rows,
    configure_eager,
    faults_found,
    folders_in_storage,
    forget_topic,
    hours_later,
    state_of,
    summary,
    vacuum,
)

pytestmark = pytest.mark.both_drivers

LATER = hours_later(48)


def numbers(varve):
    return [row["n"] for row in all_rows(varve)]


def rebuild(varve):
    varve.catalog.lose()
    varve.run("catalog", "rebuild")


def lose_first_part(varve):
    """Return a function that copies the part back."""
    configure(varve)
    archive(varve, [{"n": 0, "secret": "a"}, {"n": 1}])
    folder = part_folders(varve)[0]
    archive(varve, [{"n": 2}])
    forget_topic(varve)
    backup = copy_tree(folder, varve.directory / "backup")
    remove_tree(folder)
    assert summary(vacuum(varve, code=1)) == [("missing", "marked lost")]
    return lambda: copy_tree(backup, folder)


def test_a_dry_run_tries_a_changed_definition_and_does_not_store_it(varve):
    configure(varve, "reject: [{when: n < 0, reason: negative}]")
    archive(varve, [{"n": 1}, {"n": -1}])
    configure(varve, "ttl: 1d\ncolumns: {n: double}\nsnapshots: {max_count: 1}")
    before = state_of(varve)
    assert "does not take ttl" in varve.run("merge", "--dry-run").stderr
    assert varve.rows("rejects", "replay", "events", "--dry-run")[0]["replayed"] == 1
    varve.run("vacuum", "--dry-run")
    varve.run("table", "delete", "events", "--where", "n = 1", "--dry-run")
    assert state_of(varve) == before


@pytest.mark.parametrize(
    "deletion", [("delete", "events", "--where", "n = 1"), ("alter", "events", "--drop", "secret")]
)
@pytest.mark.one_machine
def test_what_was_deleted_does_not_come_back_with_a_lost_part_unasked(varve, deletion):
    copy_back = lose_first_part(varve)
    varve.run("table", *deletion, "--yes")
    rebuild(varve)
    copy_back()
    [finding] = vacuum(varve, "--force", env=LATER)
    assert finding["action"].startswith("kept")
    assert "--adopt" in finding["action"]
    assert numbers(varve) == [2]
    assert summary(vacuum(varve, "--adopt")) == [("orphan", "adopted")]
    assert numbers(varve) == [0, 1, 2]
    assert faults_found(varve, code=0) == []


@pytest.mark.one_machine
def test_a_part_restored_from_before_a_retype_keeps_its_values(varve):
    copy_back = lose_first_part(varve)
    varve.run("table", "alter", "events", "--retype", "n=string", "--yes")
    others = part_folders(varve)
    copy_back()
    assert summary(vacuum(varve)) == [("orphan", "adopted")]
    [adopted] = set(part_folders(varve)) - set(others)
    remove_tree(adopted)
    assert summary(vacuum(varve)) == [("missing", "restored from the merge's inputs")]
    assert numbers(varve) == ["0", "1", "2"]


def test_the_surviving_input_of_a_lost_merge_is_kept(varve):
    configure_eager(varve)
    for n in range(2):
        archive(varve, [{"n": n}])
    survivor, other = part_folders(varve)
    varve.run("merge")
    forget_topic(varve)
    for folder in (other, *part_folders(varve)):
        remove_tree(folder)
    expected = [("missing", "marked lost"), ("retired", "deleted"), ("retired", "kept")]
    assert summary(vacuum(varve, code=1)) == expected
    assert summary(vacuum(varve, "--force")) == [("retired", "kept")]
    assert folders_in_storage(varve) == [survivor]
    remove_tree(survivor)
    assert ("retired", "deleted") in summary(vacuum(varve))


def go_back_to(varve, metadata):
    folder = varve.storage / "default/events/metadata"
    remove_tree(folder)
    copy_tree(metadata, folder)
    rebuild(varve)


def save_metadata(varve):
    return copy_tree(varve.storage / "default/events/metadata", varve.directory / "old")


@pytest.mark.parametrize("has_topic", [True, False])
def test_an_orphan_stays_until_its_offsets_are_archived_again(varve, has_topic):
    configure_eager(varve)
    archive(varve, [{"n": 0}])
    old = save_metadata(varve)
    archive(varve, [{"n": 1}])
    if not has_topic:
        forget_topic(varve)
    go_back_to(varve, old)
    assert summary(vacuum(varve)) == [("orphan", "kept")]
    archive(varve)
    assert summary(vacuum(varve)) == [("orphan", "deleted" if has_topic else "kept")]
    assert numbers(varve) == [0, 1][: 1 + has_topic]


def test_a_merged_part_outlives_a_catalog_that_knows_only_its_inputs(varve):
    configure_eager(varve)
    for n in range(2):
        archive(varve, [{"n": n}])
    old = save_metadata(varve)
    varve.run("merge")
    varve.run("vacuum")
    [merged] = folders_in_storage(varve)
    forget_topic(varve)
    go_back_to(varve, old)
    assert summary(vacuum(varve, code=1)) == [("missing", "marked lost")] * 2 + [("orphan", "kept")]
    assert folders_in_storage(varve) == [merged]


@pytest.mark.one_machine
def test_a_server_whose_disk_is_unmounted_waits_for_it(varve):
    configure(varve, "aggregation.window-seconds: 1")
    archive(varve, [{"n": 0}])
    server = varve.serve()
    storage = varve.storage
    disk = storage.rename(varve.directory / "disk")
    storage.mkdir(exist_ok=True)
    produce(server, [{"value": '{"t": "2025-01-15T10:00:00Z", "n": 1}'}])
    wait_until(lambda: "the storage has gone" in server.log(), "the flush to fail")
    assert list(storage.iterdir()) == []
    disk.replace(storage)
    wait_until(lambda: numbers(varve) == [0, 1], "the flush")
    server.stop()
    assert faults_found(varve, code=0) == []


@pytest.mark.one_machine
def test_a_disk_that_goes_during_a_vacuum_is_not_taken_for_a_loss(varve):
    configure(varve)
    archive(varve, [{"n": 0}])
    forget_topic(varve)
    fault = {"VARVE_TEST_FAULTS": "store.list@events/data=stop"}
    process = varve.start("vacuum", "partitions", env=fault)
    wait_until(lambda: has_stopped(process), "the vacuum to list the parts")
    disk = varve.storage.rename(varve.directory / "disk")
    varve.storage.mkdir()
    process.send_signal(signal.SIGCONT)
    assert process.wait(60) == 1
    disk.replace(varve.storage)
    assert numbers(varve) == [0]


def test_a_backup_that_arrives_during_a_vacuum_is_not_taken_for_remains(varve):
    copy_back = lose_first_part(varve)
    folder = copy_back()
    (folder / "data.parquet").write_bytes(b"")
    configure_eager(varve)
    process = start_stopped(varve, "vacuum.planned", "vacuum", "partitions")
    remove_tree(folder)
    copy_back()
    resume(process)
    assert ("orphan", "adopted") in summary(vacuum(varve))


@pytest.mark.one_machine
def test_a_copied_data_directory_is_published_again_and_leaves_the_original_alone(varve):
    configure_eager(varve)
    for n in range(2):
        archive(varve, [{"n": n}])
    before = state_of(varve)
    env = {"VARVE_DATA_DIR": str(shutil.copytree(varve.data, varve.directory / "copy"))}
    assert summary(vacuum(varve, env=env)) == [("incomplete", "published again")]
    for command in ("merge", "vacuum", "verify"):
        varve.run(command, env=env)
    assert state_of(varve) == before


@pytest.mark.parametrize("setting", ["", "infer: false"])
@pytest.mark.one_machine
def test_a_dropped_column_stays_out_of_a_part_that_is_archived_again(varve, setting):
    configure(varve)
    first = {"n": 0, "secret": "a", "gone": {"x": 1}, "half": {"x": 1, "y": 2}, "back": 1}
    archive(varve, [first, {"n": 1, "secret": {"a": "clash"}}])
    for column in ("secret", "gone.x", "half.x", "back"):
        varve.run("table", "alter", "events", "--drop", column, "--yes")
    archive(varve, [{"n": 2, "back": 7}])
    configure(varve, setting)
    rows = all_rows(varve)
    rebuild(varve)
    for folder in part_folders(varve):
        remove_tree(folder)
    assert summary(vacuum(varve)) == [("missing", "archived again from the topic")] * 2
    assert all_rows(varve) == rows
    assert faults_found(varve, code=0) == []
