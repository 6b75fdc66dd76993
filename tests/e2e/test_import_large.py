"""`varve import` and `produce` of files that take many batches and checkpoints."""

import subprocess

import pytest
from harness import faults, json_lines, wait_until

pytestmark = pytest.mark.heavy

COUNT = 14_000
TABLE = "tables: {t: {topic: t, index: [{name: ts, type: timewindow, duration: 1h}]}}\n"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def line(n, padding_bytes=4000):
    return f'{{"ts":1736935200,"n":{n},"pad":"{n:0{padding_bytes}}"}}\n'


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """56 MB: three checkpoints before the last."""
    path = tmp_path_factory.mktemp("large") / "large.jsonl"
    path.write_text("".join(map(line, range(COUNT))))
    return path


def check_rows(varve, count=COUNT, first=0):
    in_place = f"sum(n - _offset = {first}) AS in_place"
    [found] = varve.query(f"SELECT count(*) AS count, {in_place} FROM t")
    assert found == {"count": count, "in_place": count}


def await_fault(process):
    assert any("fault point" in told for told in process.stderr)


def log_bytes(varve):
    return sum(segment.stat().st_size for segment in varve.data.glob("log/**/*.log"))


def test_rows_are_committed_meanwhile_but_never_past_the_checkpoint(varve, large):
    topic = "topics: {t: {retention.bytes: 1000, segment.bytes: 1048576}}\n"
    varve.configure(f"archive_memory: 16MiB\n{topic}{TABLE}")
    hold = varve.write("varve-test-hold", "")
    first = varve.start("import", large, "--table", "t", env=faults(f"import.record=hold:{COUNT}"))
    wait_until(lambda: list(varve.data.glob("archive/**/data.parquet")), "a part")
    wait_until(lambda: not list(varve.data.glob(f"log/**/{0:020}.log")), "retention")
    first.kill()
    first.wait()
    hold.unlink()
    assert "resumed after record" in varve.run("import", large, "--table", "t").stderr
    check_rows(varve)


def test_a_file_that_was_sent_whole_may_have_left_the_topic(varve, large):
    topic = "topics: {t: {partitions: 1, retention.bytes: 1000, segment.bytes: 1048576}}\n"
    varve.configure(f"archive_memory: 16MiB\n{topic}{TABLE}")
    varve.write("small", line(-1))
    command = ("import", "small", large, "--table", "t")
    hold = varve.write("varve-test-hold", "")
    first = varve.start(*command, env=faults(f"import.record=hold:{COUNT}"))
    wait_until(lambda: list(varve.data.glob("archive/**/data.parquet")), "a part")
    wait_until(lambda: not list(varve.data.glob(f"log/**/{0:020}.log")), "retention")
    first.kill()
    first.wait()
    hold.unlink()
    assert "14,001 rows added" in varve.run(*command).stdout
    check_rows(varve, COUNT + 1, first=-1)


@pytest.mark.parametrize("fault", ["file.write@.log=full:30+", "file.sync@.log=error:3+"])
def test_an_import_that_waits_for_the_disk_can_be_stopped_and_resumed(varve, large, fault):
    varve.configure(TABLE)
    first = varve.start("import", large, "--table", "t", env=faults(fault), **PIPES)
    assert any('waiting for topic "t"' in told for told in first.stderr)
    first.terminate()
    assert first.communicate(timeout=60)[0] == ""  # it would give up only after two minutes
    assert "14,000 rows added" in varve.run("import", large, "--table", "t").stdout
    check_rows(varve)


@pytest.mark.parametrize("fault", ["store.put@data.parquet=error", "file.sync@.log=error:3"])
def test_a_passing_fault_costs_no_row_and_doubles_none(varve, large, fault):
    varve.configure(f"archive_memory: 16MiB\n{TABLE}")
    point = fault.replace("=error", "=tell")
    done = varve.run("import", large, "--table", "t", env=faults(f"{point},{fault}"))
    assert "fault point" in done.stderr
    check_rows(varve)
    varve.run("verify")


def test_a_checkpoint_counts_the_records_that_were_skipped(varve):
    varve.configure("topics: {t: {max.message.bytes: 100000}}\n" + TABLE)
    lines = [line(n) for n in range(5000)]
    lines.insert(4100, line(-1, 200_000))  # among those in flight at the first checkpoint
    varve.write("f", "".join(lines))
    varve.run("import", "f", "--table", "t", env=faults("import.record=kill:4900"), code=-9)
    assert "1 record was too large" in varve.run("import", "f", "--table", "t", code=1).stderr
    check_rows(varve, 5000)


def test_a_server_that_starts_meanwhile_takes_the_rest(varve, large):
    hold = varve.write("varve-test-hold", "")
    pause = faults("import.record=tell:6000,import.record=hold:6000")
    importer = varve.start("import", large, "--table", "t", env=pause, **PIPES)
    await_fault(importer)
    varve.serve()
    hold.unlink()
    assert "14,000 rows added" in importer.communicate()[0]
    check_rows(varve)


def test_batches_that_a_killed_server_stored_are_not_stored_again(varve):
    """More of them are unanswered than the five that the log recognises."""
    varve.write("f", "".join(map(line, range(1500))))
    varve.write("varve-test-hold", "")
    server = varve.serve(env=faults("file.write@.log=hold:15"))
    importer = varve.start("import", "f", "--table", "t", **PIPES)
    wait_until(lambda: log_bytes(varve) > 13 * 255_000, "the batches")
    server.kill()
    assert "1,500 rows added" in importer.communicate()[0]
    check_rows(varve, 1500)


def test_batches_are_compressed_while_the_disk_is_behind(varve, large):
    hold = varve.write("varve-test-hold", "")
    slow = faults("file.sync@.log=hold:2,import.record=tell:4000")
    importer = varve.start("import", large, "--table", "t", env=slow, **PIPES)
    await_fault(importer)
    hold.unlink()
    assert importer.wait() == 0
    assert log_bytes(varve) < large.stat().st_size
    check_rows(varve)
    command = ["kcat", "-b", varve.serve().address, "-Cqet", "t", "-X", "check.crcs=true"]
    assert subprocess.run(command, capture_output=True, check=True).stdout == large.read_bytes()


@pytest.mark.parametrize("is_served", [False, True])
def test_a_file_is_placed_as_librdkafka_places_a_pipe(varve, is_served):
    if is_served:
        varve.serve()
    lines = json_lines({"k": n % 997 or "", "pad": "x" * 900, "n": n} for n in range(3000))
    varve.write("f", lines)
    placed = {}
    for topic, source in (("file", "f"), ("pipe", "-")):
        varve.run("topic", "create", topic, "--partitions", 5)
        varve.run("produce", topic, source, "--key", "k", stdin=lines if source == "-" else "")
        records = varve.rows("consume", topic)
        placed[topic] = {(r["partition"], r["offset"]): (r["key"], r["value"]) for r in records}
    assert len(placed["file"]) == 3000
    assert placed["file"] == placed["pipe"]

    varve.run("topic", "create", "keyless", "--partitions", 5)
    varve.run("produce", "keyless", "f")
    assert len({record["partition"] for record in varve.rows("consume", "keyless")}) == 5
    before = log_bytes(varve)
    varve.run("produce", "keyless", "f", "-X", "compression.type=zstd")
    assert log_bytes(varve) - before < len(lines) / 10
