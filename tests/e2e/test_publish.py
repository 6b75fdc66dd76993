"""Publishing: what it writes, what it costs, and what a crash or a stall at each step leaves."""

import json
import shutil
import signal
import struct
from datetime import date

import pytest
from archive_helpers import archive, configure, has_stopped, part_folders, send
from harness import wait_until
from published import (
    avro_records,
    current_version,
    manifests,
    metadata,
    metadata_folder,
    published_values,
    referenced_names,
    stored_names,
)

STEPS = ["claimed", "files", "metadata", "recorded", "hint", "group"]
GROUP = "varve.default.events"


def on_day(day, n):
    return {"t": f"2025-01-{day:02}T10:00:00Z", "n": n}


def group_offsets(varve):
    return [row["offset"] for row in varve.rows("group", "describe", GROUP)]


def fault_after_flush(step, action):
    """The catch-up at the start of a run has nothing to write, so passes only the last step."""
    return {"VARVE_TEST_FAULTS": f"publish.{step}={action}:{2 if step == 'group' else 1}"}


def test_a_snapshot_has_the_parts_their_bounds_and_the_offsets(varve):
    configure(varve)
    archive(varve)
    assert published_values(varve, "t") == []
    early = {"t": "1969-12-31T23:59:59Z", "s": "b", "x": 0.0, "ok": True, "hollow": {}}
    archive(varve, [early | {"n": -5}, early | {"n": 7, "s": None}, on_day(15, 9), "broken"])

    document = metadata(varve)
    snapshot = document["snapshots"][-1]
    assert document["properties"]["gc.enabled"] == "false"
    assert json.loads(snapshot["summary"]["varve.offsets"]) == {"0": 4}
    assert snapshot["summary"]["total-records"] == "3"
    assert group_offsets(varve) == [4]
    assert published_values(varve) == [-5, 7, 9]

    ids = {field["name"]: field["id"] for field in document["schemas"][-1]["fields"]}
    assert "hollow" not in ids
    files = [entry["data_file"] for path in manifests(snapshot) for entry in avro_records(path)]
    assert [file["file_path"] for file in files] == [
        str(folder / "data.parquet") for folder in part_folders(varve)
    ]
    assert files[0]["partition"] == {"event_day": date(1969, 12, 31)}
    lower, upper, nulls = (
        {item["key"]: item["value"] for item in files[0][name]}
        for name in ("lower_bounds", "upper_bounds", "null_value_counts")
    )
    assert {name: (lower[ids[name]], upper[ids[name]]) for name in ("n", "s", "x", "ok", "t")} == {
        "n": (struct.pack("<q", -5), struct.pack("<q", 7)),
        "s": (b"b", b"b"),
        "x": (struct.pack("<d", -0.0), struct.pack("<d", 0.0)),
        "ok": (b"\1", b"\1"),
        "t": (struct.pack("<q", -(10**6)),) * 2,
    }
    assert nulls[ids["s"]] == 1


def test_a_commit_rewrites_only_its_own_day_and_reads_only_its_own_part(varve):
    configure(varve)
    archive(varve, [on_day(day, day) for day in (1, 2, 3)])
    before = metadata(varve)["snapshots"][-1]
    unreadable = ",".join(f"store.get@{folder.name}=error:1+" for folder in part_folders(varve))
    archive(varve, [on_day(2, 4)], env={"VARVE_TEST_FAULTS": unreadable})
    after = metadata(varve)["snapshots"][-1]
    assert [a == b for a, b in zip(manifests(before), manifests(after), strict=True)] == [
        True,
        False,
        True,
    ]
    entries = avro_records(manifests(after)[1])
    assert [(entry["status"], entry["sequence_number"]) for entry in entries] == [
        (0, before["sequence-number"]),
        (1, after["sequence-number"]),
    ]
    assert published_values(varve, snapshot_id=before["snapshot-id"]) == [1, 2, 3]

    names = stored_names(varve)
    archive(varve)
    assert stored_names(varve) == names


def test_snapshots_expire_by_count_and_age_with_their_files_and_schemas(varve):
    configure(varve, "snapshots: {max_count: 3, max_age: 1h}")
    for n in range(6):
        archive(varve, [on_day(1 + n % 2, n) | {f"c{n}": n}, "broken"])
        assert stored_names(varve) == referenced_names(varve)
    document = metadata(varve)
    assert [len(document[key]) for key in ("snapshots", "snapshot-log", "schemas")] == [3, 3, 3]
    assert published_values(varve, snapshot_id=document["snapshots"][0]["snapshot-id"]) == [
        0,
        1,
        2,
        3,
    ]

    archive(varve, env={"VARVE_TEST_CLOCK_SHIFT": "3700"})
    assert metadata(varve)["snapshots"] == document["snapshots"][-1:]
    assert stored_names(varve) == referenced_names(varve)

    future_ms = metadata(varve)["last-updated-ms"]
    archive(varve, [on_day(1, 6)])
    assert metadata(varve)["snapshots"][-1]["timestamp-ms"] > future_ms


@pytest.mark.parametrize("step", STEPS)
def test_a_kill_at_any_step_leaves_a_readable_table_that_the_next_run_completes(varve, step):
    configure(varve, "snapshots: {max_count: 1}")
    archive(varve, [on_day(1, 0)])
    archive(varve, [on_day(1, 1)], env=fault_after_flush(step, "kill"), code=-signal.SIGKILL)
    assert published_values(varve) == ([0, 1] if step in ("hint", "group") else [0])
    archive(varve)
    assert published_values(varve) == [0, 1]
    assert group_offsets(varve) == [2]
    varve.run("vacuum", "partitions", env={"VARVE_TEST_CLOCK_SHIFT": str(2 * 86400)})
    assert stored_names(varve) == referenced_names(varve)


def test_after_a_crash_and_no_more_traffic_a_server_publishes_and_lifts_the_hold(varve):
    configure(varve, top="topics: {events: {retention.ms: 1}}")
    crash = {"VARVE_TEST_FAULTS": "flush.committed=kill"}
    archive(varve, [on_day(1, 0), on_day(1, 1)], env=crash, code=-signal.SIGKILL)
    later = {"VARVE_TEST_CLOCK_SHIFT": "3600"}

    def kept():
        return varve.run("consume", "events", "--from", "earliest", env=later).stdout.count("\n")

    assert varve.value("SELECT count(*) FROM events") == 2
    assert kept() == 2
    varve.serve(env=later)
    wait_until(lambda: kept() == 0, "retention")
    assert published_values(varve) == [0, 1]
    wait_until(lambda: group_offsets(varve) == [2], "the group")


def test_a_failed_publish_is_reported_and_undoes_no_commit(varve):
    configure(varve)
    archive(varve, [on_day(1, 0)])
    result = archive(
        varve, [on_day(1, 1)], env={"VARVE_TEST_FAULTS": "store.put@/metadata/=full:1+"}, code=1
    )
    assert 'error: cannot publish table "events"' in result.stderr
    assert varve.value("SELECT count(*) FROM events") == 2
    assert (published_values(varve), group_offsets(varve)) == ([0], [1])
    archive(varve)
    assert published_values(varve) == [0, 1]


@pytest.mark.parametrize("step", ["claimed", "files", "metadata", "recorded"])
def test_a_stalled_publisher_cannot_undo_its_successor(varve, step):
    configure(varve, "snapshots: {max_count: 1}")
    archive(varve, [on_day(1, 0)])
    crash = {"VARVE_TEST_FAULTS": "flush.committed=kill"}
    archive(varve, [on_day(1, 1)], env=crash, code=-signal.SIGKILL)
    # This owns the log, so that the stalled process does not.
    varve.start("consume", "events", "--follow", stdout=(varve.directory / "out").open("w"))
    wait_until(lambda: (varve.directory / "out").read_text(), "the log's owner")
    stalled = varve.start("archive", "--once", env=fault_after_flush(step, "stop"))
    wait_until(lambda: has_stopped(stalled), "the stall")

    for n in (2, 3):
        archive(varve, [on_day(1, n)], env={"VARVE_TEST_CLOCK_SHIFT": "60"})
    version = current_version(varve)
    stalled.send_signal(signal.SIGCONT)
    assert stalled.wait(60) == 0
    assert current_version(varve) == version
    assert published_values(varve) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "pattern",
    ["*", "v*.json", "*hint*", "*-day-*01-01-*", "*-snapshot-*", "*-state-*", "*-rejects-*"],
)
@pytest.mark.parametrize("harm", ["delete", "damage"])
def test_lost_metadata_is_published_again(varve, pattern, harm):
    configure(varve)
    archive(varve, [on_day(1, 0), on_day(2, 1), "broken"])
    for path in metadata_folder(varve).glob(pattern):
        if harm == "delete":
            path.unlink()
        else:
            path.write_bytes(path.read_bytes()[:-1] + b"?")
    archive(varve, [on_day(2, 2)] if harm == "damage" else [])
    assert published_values(varve) == ([0, 1, 2] if harm == "damage" else [0, 1])
    assert referenced_names(varve) <= stored_names(varve)


def test_a_moved_data_directory_is_published_at_its_new_place(varve):
    configure(varve)
    archive(varve, [on_day(1, 0)])
    varve.data = varve.data.rename(varve.directory / "new place é")
    varve.storage = varve.data / "archive"
    assert "is published again" in varve.run("archive", "--once", "--data-dir", varve.data).stderr
    assert published_values(varve) == [0]


def test_an_old_copy_of_the_catalog_changes_nothing(varve):
    configure(varve)
    archive(varve, [on_day(1, 0)])
    shutil.copy(varve.data / "catalog.db", varve.directory / "old.db")
    archive(varve, [on_day(1, 1)])
    send(varve, [on_day(1, 2)])
    shutil.copy(varve.directory / "old.db", varve.data / "catalog.db")
    files = set((varve.data / "archive").rglob("*"))
    for _ in range(2):
        assert "the storage is newer than the catalog" in archive(varve, code=2).stderr
    assert set((varve.data / "archive").rglob("*")) == files
