"""`varve catalog rebuild`, and what happens while the catalog is missing."""

import shutil
import signal

import pytest
from archive_helpers import archive, configure, send, stored
from harness import json_lines
from published import current_version, metadata, metadata_folder, published_values
from storage_paths import copy_tree, remove_tree

pytestmark = pytest.mark.both_drivers

# Work in progress, and past runs and drops. Every other table, a future one too, must come back.
NOT_REBUILT = {"reservations", "reserved_paths", "leases", "schedules", "job_runs", "drops"}
NOT_REBUILT |= {"former_tables", "receipts", "repartitions", "stalls", "epochs", "reuses"}
NOT_COMPARED = {"table_id", "last_table_id", "rejects_changed_in", "instance"}
SETTINGS = "reject: [{when: 'n < 0', reason: negative}]"


def contents(varve):
    """The catalog's rows, but for what a rebuild is free to choose."""
    names = varve.catalog.table_names() - NOT_REBUILT
    tables = {name: varve.catalog.rows(f"SELECT * FROM {name}") for name in names}
    owners = {row["id"]: row.pop("id") and row["name"] for row in tables["tables"]}
    for row in tables["parts"]:
        if row["retired_for"] != "loss":
            row.update(retired_us=None, retired_for=None)
    return {
        name: sorted(
            repr(
                (
                    owners.get(row.get("table_id")),
                    [v for k, v in row.items() if k not in NOT_COMPARED],
                )
            )
            for row in rows
        )
        for name, rows in tables.items()
    }


def rebuild(varve, *flags, **options):
    return varve.run("catalog", "rebuild", *flags, **options)


def files_of(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and "_logs" not in path.parts
    }


@pytest.fixture
def archived(varve):
    configure(varve, SETTINGS)
    archive(varve, [{"n": 0}, {"n": -1}])
    archive(varve, [{"n": 1}])
    return varve


def test_the_rebuilt_catalog_is_the_same_and_goes_on(archived):
    varve = archived
    archive(
        varve, [{"n": 2, "deep": {"x": 1, "hollow": {}}, "t": "1969-12-31T00:00:00Z"}, "broken"]
    )
    archive(varve, [{"n": 3, "deep": {"x": 1.5}}, {"n": 4, "deep": {"x": "rescued"}}])
    configure(varve, top="partition_vacuum_grace: 0s")
    varve.run("rejects", "replay", "events")
    varve.run("merge")
    varve.run("topic", "delete", "events", "--yes")
    archive(varve, [{"n": 5}, "broken too"])
    varve.write("other.jsonl", json_lines([{"t": "2025-01-15T10:00:00Z", "x": 1}]))
    varve.run("import", "other.jsonl", "--table", "other")
    varve.run("table", "alter", "other", "--drop", "x", "--yes")
    before, files = contents(varve), files_of(varve.storage)
    assert all(before.values())
    send(varve, [{"n": 6}])

    varve.catalog.lose()
    report = varve.rows("catalog", "rebuild")
    assert [(row["table"], row["rows"]) for row in report] == [("events", 7), ("other", 1)]
    assert contents(varve) == before
    assert files_of(varve.storage) == files

    varve.run("verify")
    varve.run("vacuum", "partitions")
    snapshots = metadata(varve)["snapshots"]
    assert published_values(varve, snapshot_id=snapshots[2]["snapshot-id"]) == [0, 1]
    archive(varve)
    assert sorted(stored(varve, "n")) == published_values(varve) == list(range(-1, 7))
    assert metadata(varve)["snapshots"][:-1] == snapshots
    varve.run("import", "other.jsonl", "--table", "other")
    assert varve.value("SELECT count(*) FROM other") == 1


def test_rejects_that_the_vacuum_removed_stay_removed(archived):
    archived.run("vacuum", "rejects", env={"VARVE_TEST_CLOCK_SHIFT": str(8 * 86400)})
    before = contents(archived)
    assert before["outcomes"]
    archived.catalog.lose()
    rebuild(archived)
    assert contents(archived) == before


@pytest.mark.parametrize("point", ["flush.committed", "publish.files", "publish.metadata"])
def test_a_commit_that_was_not_published_is_archived_once(archived, point):
    archive(archived, [{"n": 2}], env={"VARVE_TEST_FAULTS": f"{point}=kill"}, code=-signal.SIGKILL)
    archived.catalog.lose()
    rebuild(archived)
    archive(archived)
    assert stored(archived, "n") == published_values(archived) == [0, 1, 2]


@pytest.mark.parametrize("loss", ["deleted", "emptied", "with the storage"])
@pytest.mark.one_machine
def test_nothing_opens_the_log_while_the_catalog_is_missing(varve, loss):
    configure(varve, top="topics: {events: {retention.ms: 1}}")
    archive(varve)
    send(varve, [{"n": 0}])
    (varve.directory / "varve.yaml").unlink()
    varve.catalog.lose()
    if loss == "emptied":
        (varve.data / "catalog.db").touch()
    if loss == "with the storage":
        varve.storage.rename(varve.directory / "away")
    later = {"VARVE_TEST_CLOCK_SHIFT": "3600"}
    for command in (("topic", "list"), ("archive", "--once")):
        assert "rebuild" in varve.run(*command, env=later, code=2).stderr
    if loss == "with the storage":
        assert "nothing of Varve's" in rebuild(varve, code=1).stderr
        (varve.directory / "away").rename(varve.storage)
    rebuild(varve)
    archive(varve, env=later)
    assert stored(varve, "n") == [0]


@pytest.mark.one_machine
@pytest.mark.parametrize("loss", ["with the log", "replaced"])
def test_storage_that_cannot_name_its_catalog_is_not_taken_for_unused(archived, loss):
    marker = archived.storage / "_varve.json"
    original = marker.read_text()
    marker.unlink()
    marker.write_text("{")
    archived.catalog.lose()
    (archived.directory / "varve.yaml").unlink()
    (archived.data / "log-catalog.json").unlink(missing_ok=True)
    if loss == "replaced":
        archived.run("topic", "create", "t", "--data-dir", "other")
        shutil.copy(archived.directory / "other/catalog.db", archived.data)
    else:
        shutil.rmtree(archived.data / "log")
    assert "_varve.json is damaged" in archived.run("topic", "create", "t", code=1).stderr
    assert (archived.data / "catalog.db").exists() == (loss == "replaced")
    marker.write_text(original)
    rebuild(archived)
    assert stored(archived, "n") == [0, 1]


@pytest.mark.one_machine
def test_topics_that_never_had_a_table_need_only_an_empty_catalog(varve):
    send(varve, [{"n": 0}])
    varve.catalog.lose()
    shutil.rmtree(varve.storage, ignore_errors=True)
    rebuild(varve, "--allow-empty")
    assert [topic["topic"] for topic in varve.rows("topic", "list")] == ["events"]


@pytest.mark.one_machine
def test_a_catalog_in_use_is_never_overwritten(archived):
    assert "never overwritten" in rebuild(archived, code=1).stderr
    server = archived.serve()
    archived.catalog.lose()
    assert "another varve command is running" in rebuild(archived, code=1).stderr
    server.kill()
    catalog = archived.write("varve-data/catalog.db", "not a database, but someone's file")
    for journal in archived.data.glob("catalog.db-*"):
        journal.unlink()
    assert "never overwritten" in rebuild(archived, code=1).stderr
    assert catalog.read_text().startswith("not a database")


def test_a_killed_rebuild_leaves_no_catalog_and_can_be_repeated(archived):
    archived.serve().kill()
    archived.catalog.lose()
    rebuild(archived, env={"VARVE_TEST_FAULTS": "rebuild.built=kill"}, code=-signal.SIGKILL)
    assert not (archived.data / "catalog.db").exists()
    assert "rebuild" in archived.run("archive", "--once", code=2).stderr
    rebuild(archived)
    assert stored(archived, "n") == [0, 1]


@pytest.mark.one_machine
def test_storage_alone_is_enough_wherever_it_is(archived):
    archived.storage.rename(archived.directory / "lake")
    remove_tree(archived.data)
    archived.configure("storage: lake")
    rebuild(archived)
    assert archived.value("SELECT count(*) FROM events") == 2
    assert [reject["reason"] for reject in archived.rows("rejects", "list", "events")] == [
        "negative"
    ]


def test_damage_is_named_and_the_version_before_it_will_do(archived):
    version = current_version(archived)
    [manifest] = metadata_folder(archived).glob(f"{version}-day-*")
    manifest.write_bytes(manifest.read_bytes().replace(b'"row_count":1', b'"row_count":7'))
    archived.catalog.lose()
    assert f"{manifest} is damaged" in rebuild(archived, code=1).stderr
    assert not list(archived.data.glob("catalog.db*"))

    (metadata_folder(archived) / f"v{version}.metadata.json").unlink()
    assert "goes back to version" in rebuild(archived).stderr
    archive(archived)
    assert stored(archived, "n") == published_values(archived) == [0, 1]


def test_what_cannot_be_restored_is_refused(archived):
    archived.catalog.lose()
    folder = metadata_folder(archived)
    copy = copy_tree(folder.parent, folder.parent.with_name("backup"))
    assert "is that of default/events" in rebuild(archived, code=1).stderr
    remove_tree(copy / "metadata")
    assert "has parts, but no metadata" in rebuild(archived, code=1).stderr
    remove_tree(copy)
    path = folder / f"v{current_version(archived)}.metadata.json"
    path.write_text(
        path.read_text().replace('varve.format-version":"1', 'varve.format-version":"2')
    )
    assert "has format version 2" in rebuild(archived, code=1).stderr
