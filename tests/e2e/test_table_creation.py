"""A table's hold on its topic begins before its start is read."""

import signal
import subprocess

from archive_helpers import TIME, has_stopped
from harness import json_lines, wait_until


def test_retention_waits_while_import_creates_its_table(varve):
    varve.serve()
    varve.run("produce", "e", stdin=json_lines([{"t": TIME, "n": 1}]))
    source = varve.write("in.jsonl", json_lines([{"t": TIME, "n": 2}]))
    faults = {"VARVE_TEST_FAULTS": "table.create=stop"}
    importer = varve.start("import", source, "--table", "e", env=faults, stdout=subprocess.DEVNULL)
    wait_until(lambda: has_stopped(importer), "the table's start to be read")
    varve.run("topic", "alter", "e", "--set", "retention.ms=1", "--yes")
    assert "being created" in varve.run("topic", "describe", "e").stdout
    importer.send_signal(signal.SIGCONT)
    assert importer.wait(60) == 0
    assert varve.query("SELECT n FROM e ORDER BY n") == [{"n": 1}, {"n": 2}]
