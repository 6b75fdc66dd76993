"""Damage made by hand is found, foretold by --dry-run, and repaired or given up."""

import json
import signal

import pytest
from archive_helpers import archive, configure, part_folders, produce, send
from storage_paths import copy_tree, remove_tree
from vacuum_helpers import (
    FILES,
    all_rows,
    configure_eager,
    faults_found,
    fingerprint,
    flip_bit,
    folders_in_storage,
    forget_topic,
    hours_later,
    summary,
    vacuum,
)

pytestmark = pytest.mark.both_drivers

INDEX = ["{name: kind, type: string}"]
FROM_TOPIC = "archived again from the topic"


def at(minute, n, day=15):
    return {"t": f"2025-01-{day}T10:{minute:02}:00Z", "n": n, "kind": "abc"[n % 3]}


def two_parts(varve, table=""):
    """Return the first part's folder, and the table's rows."""
    configure(varve, table, INDEX)
    archive(varve, [at(0, 0), "broken", at(25, 1) | {"kind": None}, at(3, 2) | {"x": {"y": 1}}])
    archive(varve, [at(30, 3) | {"later": True}, at(31, 4)])
    return part_folders(varve)[0], all_rows(varve)


def check_whole(varve, rows):
    assert all_rows(varve) == rows
    assert faults_found(varve, code=0) == []


def truncate(path):
    path.write_bytes(path.read_bytes()[:-1])


def lengthen(path):
    path.write_bytes(path.read_bytes() + b"\n")


@pytest.mark.parametrize(
    ("name", "damage"),
    [(FILES[1], lambda path: path.unlink()), (FILES[1], truncate), (FILES[2], lengthen)],
)
def test_an_index_or_a_manifest_comes_back_byte_for_byte(varve, name, damage):
    folder, rows = two_parts(varve)
    forget_topic(varve)
    before = fingerprint(folder)
    damage(folder / name)
    [fault] = faults_found(varve)
    assert (fault["kind"], fault["path"]) == ("damaged", str(folder))
    [finding] = vacuum(varve)
    assert (finding["kind"], finding["path"]) == ("incomplete", str(folder))
    assert finding["action"].startswith(f"rebuilt from its data: {name}")
    assert fingerprint(folder) == before
    check_whole(varve, rows)


@pytest.mark.one_machine
def test_a_manifest_that_would_differ_makes_a_new_part(varve):
    folder, rows = two_parts(varve)
    configure(varve, "aggregation.window-seconds: 7", INDEX)
    forget_topic(varve)
    (folder / "manifest.json").unlink()
    (folder / "index.parquet").unlink()
    assert summary(vacuum(varve)) == [("incomplete", "rebuilt from its data")]
    assert folder not in part_folders(varve)
    check_whole(varve, rows)


@pytest.mark.parametrize(
    ("kind", "damage"),
    [("missing", remove_tree), ("incomplete", lambda folder: truncate(folder / FILES[0]))],
)
def test_lost_data_is_archived_again(varve, kind, damage):
    folder, rows = two_parts(varve)
    damage(folder)
    assert summary(vacuum(varve)) == [(kind, FROM_TOPIC)]
    check_whole(varve, rows)
    assert len(varve.rows("rejects", "list", "events")) == 1
    assert vacuum(varve) == []
    assert FROM_TOPIC in varve.run("logs").stdout


@pytest.mark.parametrize("name", FILES)
def test_a_flipped_bit_is_found_by_verify_and_repaired_on_request(varve, name):
    folder, rows = two_parts(varve)
    flip_bit(folder / name)
    assert varve.rows("vacuum") == []
    [fault] = faults_found(varve)
    assert fault["detail"] == f"{name} does not match its checksum"
    if name == "data.parquet":
        assert "damaged" in varve.run("query", "SELECT * FROM events", code=1).stderr
    assert [finding["kind"] for finding in vacuum(varve, "--checksums")] == ["incomplete"]
    check_whole(varve, rows)


def test_only_its_own_rows_return_to_one_part_of_a_flush_across_midnight(varve):
    configure(varve, "", INDEX, top="topics: {events: {partitions: 3}}")
    server = varve.serve()
    records = [at(n % 60, n, day=15 + n % 2) for n in range(60)]
    values = [json.dumps(record) for record in records] + [None]
    produce(server, [{"value": v, "partition": n % 3, "key": "k"} for n, v in enumerate(values)])
    server.stop()
    archive(varve, [at(5, 100), at(6, 101, day=16)])
    rows = all_rows(varve)
    assert len(rows) == 62
    remove_tree(part_folders(varve)[0])
    assert summary(vacuum(varve)) == [("missing", FROM_TOPIC)]
    check_whole(varve, rows)


def replayed_among_its_neighbour(varve):
    """Two parts of one day whose offsets and times interleave."""
    configure(varve, "reject: [{when: 'n % 2 = 1', reason: odd}]", INDEX)
    archive(varve, [at(n, n) for n in range(9)])
    configure(varve, "", INDEX)
    varve.run("rejects", "replay", "events")
    folders = part_folders(varve)
    assert len(folders) == 2
    return folders, all_rows(varve)


@pytest.mark.parametrize("lost", [[0], [1], [0, 1]])
@pytest.mark.one_machine
def test_rows_of_other_parts_among_its_offsets_stay_out(varve, lost):
    folders, rows = replayed_among_its_neighbour(varve)
    for position in lost:
        remove_tree(folders[position])
    assert summary(vacuum(varve)) == [("missing", FROM_TOPIC)] * len(lost)
    check_whole(varve, rows)


@pytest.mark.one_machine
def test_rules_that_have_changed_since_do_not_change_the_rows(varve):
    configure(varve, "reject: [{when: n = 1, reason: old}]", INDEX)
    archive(varve, [at(n, n) for n in range(4)])
    configure(varve, "reject: [{when: n = 2, reason: new}]", INDEX)
    rows = all_rows(varve)
    remove_tree(part_folders(varve)[0])
    assert summary(vacuum(varve)) == [("missing", FROM_TOPIC)]
    check_whole(varve, rows)


@pytest.mark.one_machine
def test_deleted_rows_are_never_brought_back(varve):
    configure(varve, "", INDEX)
    archive(varve, [at(n, n) for n in range(4)])
    varve.run("table", "delete", "events", "--where", "n = 1", "--yes")
    remove_tree(part_folders(varve)[0])
    [finding] = vacuum(varve, code=1)
    assert "does not give exactly its rows" in finding["action"]
    assert all_rows(varve) == []


def test_a_merged_part_is_restored_from_its_inputs(varve):
    _, rows = two_parts(varve)
    varve.run("merge")
    forget_topic(varve)
    [merged] = part_folders(varve)
    remove_tree(merged)
    assert summary(vacuum(varve)) == [("missing", "restored from the merge's inputs")]
    check_whole(varve, rows)


def test_a_merged_part_is_read_before_its_inputs_go(varve):
    _, rows = two_parts(varve)
    varve.run("merge")
    forget_topic(varve)
    flip_bit(part_folders(varve)[0] / "data.parquet")
    assert summary(vacuum(varve, env=hours_later(25))) == [
        ("incomplete", "restored from the merge's inputs"),
        *[("retired", "deleted")] * 2,
    ]
    check_whole(varve, rows)


def test_a_merged_part_larger_than_memory_is_archived_again_in_pieces(varve):
    configure_eager(varve, top="archive_memory: 16MiB", index=INDEX)
    for first in (0, 4000):
        archive(varve, [at(n % 60, n) | {"text": f"{n:0900}"} for n in range(first, first + 4000)])
    varve.run("merge")
    varve.run("vacuum")
    [merged] = folders_in_storage(varve)
    sql = "SELECT count(*), count(DISTINCT n), sum(CAST(text AS INTEGER) = n) FROM events"
    remove_tree(merged)
    assert summary(varve.rows("vacuum")) == [("missing", FROM_TOPIC)]
    assert len(part_folders(varve)) > 1
    assert list(varve.query(sql)[0].values()) == [8000] * 3
    varve.run("verify")


def lose_first_part(varve):
    folder, rows = two_parts(varve)
    backup = copy_tree(folder, varve.directory / "backup")
    forget_topic(varve)
    (folder / "data.parquet").unlink()
    assert summary(vacuum(varve, code=1)) == [("incomplete", "marked lost")]
    assert not folder.exists()
    return folder, backup, rows


def test_a_part_is_given_up_last_and_adopted_when_it_is_back(varve):
    folder, backup, rows = lose_first_part(varve)
    query = varve.run("query", "SELECT count(*) FROM events", "--format", "csv")
    assert query.stdout.split()[-1] == "2"
    assert "has lost 3 rows" in query.stderr
    [fault] = faults_found(varve)
    assert fault["kind"] == "lost"
    assert "10:00:00.000000Z to 2025-01-15T10:25:00" in fault["detail"]
    assert "partition 0, offsets 0 to 3" in fault["detail"]
    assert vacuum(varve) == []

    copy_tree(backup, folder)
    (folder / "index.parquet").unlink()
    assert summary(vacuum(varve, env=hours_later(48))) == [("orphan", "adopted")]
    check_whole(varve, rows)
    assert varve.run("query", "SELECT count(*) FROM events").stderr == ""


def test_a_rebuilt_catalog_remembers_a_lost_part(varve):
    folder, backup, rows = lose_first_part(varve)
    varve.catalog.lose()
    varve.run("catalog", "rebuild")
    copy_tree(backup, folder)
    assert summary(vacuum(varve)) == [("orphan", "adopted")]
    check_whole(varve, rows)


@pytest.mark.one_machine
def test_a_backup_with_other_bytes_is_not_adopted(varve):
    folder, backup, _ = lose_first_part(varve)
    flip_bit(copy_tree(backup, folder) / "data.parquet")
    assert vacuum(varve) == []
    assert summary(vacuum(varve, env=hours_later(48))) == [("orphan", "deleted")]


@pytest.mark.one_machine
def test_an_adopted_part_catches_up_with_a_retyped_column(varve):
    folder, backup, _ = lose_first_part(varve)
    archive(varve, [at(40, 5) | {"n": 5.5}])
    copy_tree(backup, folder)
    assert summary(vacuum(varve)) == [("orphan", "adopted")]
    assert varve.value("SELECT sum(n) FROM events") == 15.5
    assert faults_found(varve, code=0) == []


def test_it_stops_rather_than_give_up_many_parts(varve):
    configure_eager(varve)
    archive(varve, [at(0, day, day) for day in range(10, 22)])
    forget_topic(varve)
    for folder in part_folders(varve)[:11]:
        remove_tree(folder)
    before = fingerprint(varve.storage / "default")
    refusal = varve.run("vacuum", code=1)
    assert "11 of its 12 parts" in refusal.stderr
    assert "--force" in refusal.stderr
    assert fingerprint(varve.storage / "default") == before
    assert len(part_folders(varve)) == 12
    assert len(varve.rows("vacuum", "--force", code=1)) == 11
    assert len(all_rows(varve)) == 1


@pytest.mark.parametrize(
    "point",
    [
        "store.list@events/data",
        "store.get",
        pytest.param("file.open@data.parquet", marks=pytest.mark.one_machine),
    ],
)
def test_an_error_is_never_taken_for_a_loss(varve, point):
    _, rows = two_parts(varve)
    forget_topic(varve)
    varve.run("vacuum", "--checksums", code=1, env={"VARVE_TEST_FAULTS": f"{point}=error:1+"})
    check_whole(varve, rows)


@pytest.mark.parametrize(
    "point",
    [
        "vacuum.planned",
        "store.put@data.parquet",
        "store.put@index.parquet",
        "store.put.reply@manifest.json",
        "repair.written",
        "catalog.commit.reply",
        "publish.files",
    ],
)
def test_a_killed_repair_is_finished_by_the_next_run(varve, point):
    configure_eager(varve)
    send(varve, [at(0, 0), at(1, 1)])
    archive(varve)
    rows = all_rows(varve)
    remove_tree(part_folders(varve)[0])
    varve.run("vacuum", code=-signal.SIGKILL, env={"VARVE_TEST_FAULTS": f"{point}=kill"})
    varve.run("vacuum")
    check_whole(varve, rows)
    assert folders_in_storage(varve) == part_folders(varve)
