"""The log vacuum and the rejects vacuum."""

import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from archive_helpers import archive, configure, has_stopped, reasons, send
from harness import wait_until


def days_on(days):
    return {"VARVE_TEST_CLOCK_SHIFT": str(days * 86400)}


def files(varve, folder):
    return {path for path in (varve.data / "archive" / folder).rglob("*") if path.is_file()}


def removed_rejects(varve):
    with closing(sqlite3.connect(varve.data / "catalog.db")) as catalog:
        return catalog.execute("SELECT total(rejects_removed) FROM outcomes").fetchone()[0]


def actions(findings):
    return [(finding["kind"], finding["action"]) for finding in findings]


def test_logs_go_at_their_age_and_other_files_stay(varve):
    varve.run("topic", "create", "old")
    [old] = files(varve, "_logs")
    notes = old.with_name("notes.txt")
    notes.write_text("mine")
    varve.run("topic", "create", "new", env=days_on(3))
    assert varve.rows("vacuum", "logs", env=days_on(6)) == []
    before = files(varve, "")
    [finding] = varve.rows("vacuum", "logs", "--dry-run", env=days_on(8))
    assert (finding["action"], finding["bytes"]) == ("would delete", old.stat().st_size)
    assert files(varve, "") == before
    assert actions(varve.rows("vacuum", "logs", env=days_on(8))) == [("log", "deleted")]
    assert before - files(varve, "") == {old}
    kept, audit = (line["message"] for line in varve.rows("logs", "--level", "audit"))
    assert '"new"' in kept
    assert audit.startswith("deleted 1 log file")


def test_rejects_go_at_their_age_and_are_counted(varve):
    configure(varve, top="rejects_vacuum_max_age: 2")
    archive(varve, ["{", "[", {"n": 1}])
    archive(varve, ["}"], env=days_on(2))
    before = files(varve, "")
    planned = varve.rows("vacuum", "rejects", "--dry-run", env=days_on(3))
    assert actions(planned) == [("rejects", "would delete")]
    assert (files(varve, ""), removed_rejects(varve)) == (before, 0)
    assert actions(varve.rows("vacuum", "rejects", env=days_on(3))) == [("rejects", "deleted")]
    assert (len(reasons(varve)), len(files(varve, "_rejects")), removed_rejects(varve)) == (1, 1, 2)
    assert varve.rows("vacuum", "rejects", env=days_on(3)) == []
    assert varve.rows("logs", "--level", "audit", "--grep", 'removed 2 rejects from table "events"')
    varve.run("verify")


@pytest.mark.parametrize("point", ["vacuum.rejects.removed", "vacuum.rejects.published"])
def test_a_killed_vacuum_leaves_an_orphan_and_no_dangling_entry(varve, point):
    configure(varve, top="rejects_vacuum_max_age: 0s")
    archive(varve, ["{"])
    varve.run("vacuum", "rejects", env={"VARVE_TEST_FAULTS": f"{point}=kill"}, code=-signal.SIGKILL)
    assert (reasons(varve), len(files(varve, "_rejects"))) == ([], 1)
    assert actions(varve.rows("vacuum", "rejects")) == [("orphan", "deleted")]
    assert (files(varve, "_rejects"), removed_rejects(varve)) == (set(), 1)
    assert varve.rows("status")[0]["tables"][0]["unpublished"] == 0


def test_a_flush_whose_reject_file_is_taken_for_an_orphan_does_not_commit_it(varve):
    configure(varve, top="rejects_vacuum_max_age: 0s")
    send(varve, ["{"])
    faults = {"VARVE_TEST_FAULTS": "store.put.reply@_rejects=stop"}
    flush = varve.start("archive", "--once", env=faults, stdout=subprocess.DEVNULL)
    wait_until(lambda: has_stopped(flush), "the upload")
    assert actions(varve.rows("vacuum", "rejects")) == [("orphan", "deleted")]
    flush.send_signal(signal.SIGCONT)
    flush.wait(60)
    archive(varve)
    assert len(reasons(varve)) == 1


def test_a_second_vacuum_is_refused_until_the_first_has_stalled_past_its_lease(varve):
    configure(varve, top="rejects_vacuum_max_age: 0s")
    archive(varve, ["{"])
    faults = {"VARVE_TEST_FAULTS": "store.list@_rejects=stop"}
    first = varve.start("vacuum", "rejects", env=faults, stderr=subprocess.PIPE)
    wait_until(lambda: has_stopped(first), "the first vacuum")
    assert "is held by process" in varve.run("vacuum", "rejects", code=1).stderr
    configure(varve)
    assert varve.rows("vacuum", "rejects", env=days_on(1)) == []
    first.send_signal(signal.SIGCONT)
    assert b"no longer" in first.communicate(timeout=60)[1]
    assert len(reasons(varve)) == 1


def test_one_projects_age_does_not_apply_to_anothers_rejects(varve):
    configure(varve, top="rejects_vacuum_max_age: 90d")
    archive(varve, ["{"])
    other = varve.write("other.yaml", "project: hasty\nrejects_vacuum_max_age: 0s")
    assert varve.rows("vacuum", "rejects", "--config", other, env=days_on(1)) == []
    assert len(reasons(varve)) == 1
