"""What a user sees of the embedded log after crashes, damage and a full disk."""

import json
import shutil

import pytest
from harness import free_port, json_lines, wait_until

RECORDS = [{"n": n, "padding": "x" * 200} for n in range(2000)]
SMALL_BATCHES = ("-X", "batch.num.messages=20", "-X", "compression.type=none")


def fill(varve):
    varve.run("topic", "create", "t", "--partitions", 1)
    varve.run("produce", "t", *SMALL_BATCHES, stdin=json_lines(RECORDS))
    [segment] = varve.data.glob("log/topics/t-*/0/*.log")
    return segment


def consume(varve, **options):
    return varve.run("consume", "t", "--from", "earliest", **options)


def test_a_torn_tail_is_set_aside_and_named(varve):
    segment = fill(varve)
    whole = segment.read_bytes()
    segment.write_bytes(whole + whole[:100])
    result = consume(varve)
    [torn] = segment.parent.glob("*.torn")
    assert torn.read_bytes() == whole[:100]
    assert torn.name in result.stderr
    assert len(result.stdout.splitlines()) == len(RECORDS)


def test_a_flipped_bit_is_reported_and_never_delivered(varve):
    segment = fill(varve)
    damaged = bytearray(segment.read_bytes())
    damaged[damaged.index(b"xxx", len(damaged) // 2)] ^= 1
    segment.write_bytes(damaged)
    result = consume(varve, code=1)
    assert f"{segment.name} is damaged at byte" in result.stderr
    assert "y" not in result.stdout
    assert segment.read_bytes() == damaged


def test_groups_and_topics_can_be_managed_beside_a_stopped_partition(varve):
    segment = fill(varve)
    varve.run("topic", "alter", "t", "--partitions", 2)
    varve.run("group", "reset", "g", "--topic", "t", "--to", "earliest", "--yes")
    segment.unlink()
    assert [row["lag"] for row in varve.rows("group", "describe", "g")] == [None, 0]
    assert "leaves it out" in varve.run("group", "list").stderr
    varve.run("group", "delete", "g", "--yes")
    assert "may go uncounted" in varve.run("topic", "delete", "t", "--yes").stderr


def test_a_producer_outlasts_a_failed_sync(varve):
    server = varve.serve(env={"VARVE_TEST_FAULTS": "file.sync@0.log=error:2"})
    fill(varve)
    wait_until(lambda: "has resumed" in server.log(), "the partition to resume")
    server.kill()
    numbers = varve.rows("consume", "t", "--from", "earliest")
    assert [row["offset"] for row in numbers] == list(range(len(RECORDS)))


def test_a_record_whose_sync_failed_is_unconfirmed_since_recovery_may_keep_it(varve):
    server = varve.serve(env={"VARVE_TEST_FAULTS": "file.sync@0.log=error:1+"})
    result = varve.run("produce", "t", "-X", "retries=0", stdin='{"n": 0}', code=1)
    assert "0 acknowledged, 0 failed, 1 unconfirmed" in result.stdout
    assert "Input/output error" in result.stderr
    server.kill()
    assert varve.run("consume", "t").stdout == '{"n": 0}\n'


def test_a_producer_outlasts_a_full_disk(varve):
    server = varve.serve(env={"VARVE_TEST_FAULTS": "file.space=full"})
    fill(varve)
    assert "producers are refused" in server.log()
    assert "producers are accepted again" in server.log()
    assert len(consume(varve).stdout.splitlines()) == len(RECORDS)


@pytest.mark.parametrize("is_serving", [False, True])
@pytest.mark.parametrize("place", [0.5, 0.999], ids=["found by reading", "found at start"])
def test_a_damaged_partition_does_not_keep_the_others_from_the_archive(varve, place, is_serving):
    varve.run("topic", "create", "t", "--partitions", 2)
    varve.run("produce", "t", "--key", "n", *SMALL_BATCHES, stdin=json_lines(RECORDS))
    sound = sum(row["partition"] for row in varve.rows("consume", "t", "--from", "earliest"))
    varve.configure("tables: {t: {}}")
    varve.run("table", "list")
    [segment] = varve.data.glob("log/topics/t-*/0/*.log")
    whole = segment.read_bytes()
    at = whole.index(b"xxx", int(len(whole) * place) - 100)
    segment.write_bytes(whole[:at] + b"y" + whole[at + 1 :])
    server = is_serving and varve.serve()

    assert segment.name in varve.run("archive", "--once", code=1).stderr
    assert varve.value("SELECT count(*) FROM t WHERE _partition = 1") == sound
    if server:
        server.stop()
    segment.write_bytes(whole)
    varve.run("archive", "--once")
    assert [row["n"] for row in varve.query("SELECT n FROM t ORDER BY n")] == list(range(2000))


def numbered(first, end):
    return json_lines({"n": n} for n in range(first, end))


def archive_past_a_backup(varve):
    """The table ends up with 0 to 199, and the backup's log with 0 to 99."""
    varve.configure("storage: lake\ntables: {t: {}}")
    varve.run("produce", "t", stdin=numbered(0, 100))
    varve.run("archive", "--once")
    backup = shutil.copytree(varve.data, varve.directory / "backup")
    varve.run("produce", "t", stdin=numbered(100, 200))
    varve.run("archive", "--once")
    return backup


def put_back(copy, place):
    shutil.rmtree(place)
    copy.rename(place)


def check_stopped_until_made_again(varve):
    reason = "ends at offset 100, but a table has archived it up to offset 200"
    hurried = ("-X", "delivery.timeout.ms=500")
    refusal = varve.run("produce", "t", *hurried, stdin=numbered(200, 350), code=1)
    assert reason in refusal.stderr
    assert " 0 acknowledged" in refusal.stdout
    assert reason in json.dumps(varve.rows("status")[0]["problems"])
    assert len(consume(varve).stdout.splitlines()) == 100

    varve.run("topic", "delete", "t", "--yes")
    varve.run("produce", "t", stdin=numbered(200, 350))
    varve.run("archive", "--once")
    assert [row["n"] for row in varve.query("SELECT n FROM t ORDER BY n")] == list(range(350))
    varve.run("verify")


@pytest.mark.parametrize("is_serving", [False, True])
def test_an_old_copy_of_the_log_takes_no_record_that_a_table_would_pass_over(varve, is_serving):
    put_back(archive_past_a_backup(varve) / "log", varve.data / "log")
    if is_serving:
        varve.serve()
    check_stopped_until_made_again(varve)


def test_an_old_copy_of_the_data_directory_takes_none_either(varve):
    put_back(archive_past_a_backup(varve), varve.data)
    varve.write("more", numbered(200, 350))
    for command in (
        f"serve --listen 127.0.0.1:{free_port()} --http 127.0.0.1:{free_port()}",
        "produce t more",
        "import more --table t",
        "restore t --to t --force",
    ):
        assert "newer than the catalog" in varve.run(*command.split(), code=2).stderr
    varve.catalog.lose()
    varve.run("catalog", "rebuild")
    check_stopped_until_made_again(varve)


def test_a_partition_that_is_too_short_does_not_keep_the_others_from_the_archive(varve):
    varve.configure("topics: {t: {partitions: 2}}\ntables: {t: {}}")

    def send(key, numbers):  # "a" goes to partition 0, and "d" to 1
        varve.run(
            "produce", "t", "--key", "k", stdin=json_lines({"k": key, "n": n} for n in numbers)
        )

    send("a", [0])
    backup = shutil.copytree(varve.data / "log", varve.directory / "backup")
    send("a", [1])
    varve.run("archive", "--once")
    put_back(backup, varve.data / "log")
    send("d", [2, 3])
    assert "partition 0 ends at offset 1" in varve.run("archive", "--once", code=1).stderr
    assert [row["n"] for row in varve.query("SELECT n FROM t ORDER BY n")] == [0, 1, 2, 3]


def rebuild(varve):
    varve.catalog.lose()
    return varve.run("catalog", "rebuild").stderr


@pytest.mark.parametrize("end", [250, 350], ids=["still shorter", "longer"])
def test_a_rebuild_finds_the_records_that_an_old_copy_took_all_the_same(varve, end):
    put_back(archive_past_a_backup(varve), varve.data)
    unmounted = (varve.directory / "lake").rename(varve.directory / "unmounted")
    varve.run("produce", "t", stdin=numbered(200, end))
    shutil.rmtree(varve.directory / "lake", ignore_errors=True)
    unmounted.rename(varve.directory / "lake")
    assert "newer than the catalog" in varve.run("status").stdout
    assert "catalog rebuild" in varve.run("verify", code=1).stdout
    loss = "the topic lost offsets 100 to 199 after they were read"
    assert loss in rebuild(varve)
    assert loss in varve.run("status").stdout
    assert loss in varve.run("verify", code=1).stdout


def test_a_rebuild_tells_them_from_records_that_the_group_does_not_cover(varve):
    varve.configure("storage: lake\ntables: {t: {}}")
    varve.run("produce", "t", stdin=numbered(0, 100))
    backup = shutil.copytree(varve.data, varve.directory / "backup")
    varve.run("produce", "t", stdin=numbered(100, 200))
    varve.run("archive", "--once")
    varve.run("group", "delete", "varve.default.t", "--yes")
    assert rebuild(varve) == ""

    put_back(backup, varve.data)
    varve.configure("storage: elsewhere")
    varve.run("produce", "t", stdin=numbered(200, 350))
    varve.configure("storage: lake")
    assert "lost offsets 100 to 199" in rebuild(varve)
