"""Files stay their owner's, names stay names, text stays text, and SQL only reads."""

import contextlib
import csv
import io
import json
import os
import pty
import re
import sqlite3
import stat
import tty

import pytest
from harness import free_port, json_lines
from kafka_wire import Connection, batch

EVENTS = json_lines({"time": f"2025-01-15T10:00:0{n}Z", "n": n} for n in range(3)) + "broken\n"
OTHER_ID = 54321


def modes_below(directory):
    return {path: stat.S_IMODE(path.lstat().st_mode) for path in directory.rglob("*")}


def make_every_kind_of_file(varve, umask):
    """Give the server, which is still running."""
    for n in range(2):
        events = varve.write(f"events-{n}.jsonl", EVENTS * (n + 1))
        assert varve.start("import", events, "--table", "t", umask=umask).wait(60) in (0, 1)
    for command in ("merge", "vacuum"):
        assert varve.start(command, umask=umask).wait(60) == 0
    server = varve.serve(umask=umask)
    assert Connection(server).commit("g", "t", 1) == 0
    return server


@pytest.mark.parametrize("umask", [0, 0o777])
def test_every_file_is_private_whatever_the_umask(varve, umask):
    make_every_kind_of_file(varve, umask)
    modes = modes_below(varve.data) | {varve.data: stat.S_IMODE(varve.data.stat().st_mode)}
    names = " ".join(map(str, modes))
    for kind in ("broker.sock", "catalog.db-wal", ".parquet", ".avro", "group-offsets", "rejects"):
        assert kind in names
    assert modes == {path: 0o700 if path.is_dir() else 0o600 for path in modes}


def test_a_shared_parent_does_not_share_the_data(varve):
    varve.directory.chmod(0o2775)
    make_every_kind_of_file(varve, 0o002)
    assert not any(mode & 0o077 for mode in modes_below(varve.data).values())


def test_the_archive_alone_can_be_shared_with_a_group(varve):
    lake = varve.directory / "lake"
    lake.mkdir()
    group = OTHER_ID if os.geteuid() == 0 else os.getegid()
    os.chown(lake, -1, group)
    lake.chmod(0o2750)
    varve.configure("storage: lake")
    make_every_kind_of_file(varve, 0o077).stop()
    modes = modes_below(lake)
    assert any(path.suffix == ".parquet" for path in modes)
    assert modes == {path: 0o2750 if path.is_dir() else 0o640 for path in modes}
    assert {path.stat().st_gid for path in modes} == {group}
    assert not any(mode & 0o077 for mode in modes_below(varve.data).values())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root could do the harm")
def test_root_leaves_another_accounts_data_alone(varve):
    varve.data.mkdir()
    os.chown(varve.data, OTHER_ID, OTHER_ID)
    varve.run("topic", "create", "t")
    before = modes_below(varve.data)
    for path in before:
        os.chown(path, OTHER_ID, OTHER_ID)
    assert f"sudo -u '#{OTHER_ID}' varve" in varve.run("topic", "create", "u", code=2).stderr
    assert modes_below(varve.data) == before


def test_no_name_leaves_the_data_directory(varve):
    # Deep enough that whatever did get out would still be in this test's own folder.
    data = varve.directory / "a" / "b" / "c" / "data"
    varve.configure(f"data_dir: {data}")
    events = varve.write("events.jsonl", EVENTS)
    varve.run("import", events, "--table", "t", code=None)
    server = varve.serve()
    wire = Connection(server)
    canary = data.parent / "out"
    canary.mkdir()
    (canary / "keep").write_text("kept")

    def outside():
        return {p for p in varve.directory.rglob("*") if not p.is_relative_to(data)}

    before = outside()
    for name in ("..", ".", "../../out", "../../../out", "t/../../../out", str(canary), "x" * 300):
        for command in [
            ("topic", "create", name),
            ("topic", "delete", name, "--yes"),
            ("produce", name, events),
            ("import", events, "--table", name),
            ("table", "drop", name, "--yes"),
            ("restore", "t", "--to", name),
            ("rejects", "list", name),
        ]:
            assert varve.run(*command, code=None).returncode in (1, 2), command
        quoted = json.dumps(name)
        for text in [
            f"project: {quoted}",
            f"tables: {{{quoted}: {{}}}}",
            f"tables: {{u: {{topic: {quoted}}}}}",
            f"environments: {{{quoted}: {{}}}}",
        ]:
            bad = varve.write("bad.yaml", f"data_dir: {data}\n{text}")
            assert "name" in varve.run("archive", "--once", "--config", bad, code=2).stderr
            bad.unlink()
        assert wire.create(name).error_code != 0
        assert wire.produce(name, batch([b"a"])).error_code != 0
        assert wire.call("DeleteTopics", topic_names=[name]).responses[0].error_code != 0
        # A group may be called anything, since its name is never part of a path.
        assert wire.commit(name, "t", 1) == 0
        assert wire.committed(name, "t") == 1
        assert wire.call("DeleteGroups", groups_names=[name]).results[0].error_code == 0
    server.stop()
    assert outside() == before


HOSTILE = "=1+\x1b]0;title\x07\x9b2J\x7f\rx\nFORGED error"


def on_a_terminal(varve, *arguments):
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    process = varve.start(*arguments, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while part := os.read(screen, 65536):
            shown += part
    os.close(screen)
    process.wait(60)
    # Varve's own, from its progress line.
    return re.sub(r"\r?\x1b\[2?K\r?|(?<=[%\w])\r(?=\x1b)", "", shown.decode())


def is_harmless(text):
    return all(line.isprintable() and not line.startswith("FORGED") for line in text.split("\n"))


def test_users_text_stays_text(varve):
    rules = [{"when": "n = 1", "reason": HOSTILE}]
    varve.configure(json.dumps({"tables": {"t": {"reject": rules}}}))
    server = varve.serve()
    wire = Connection(server)
    records = [{"n": 0, "text": HOSTILE, HOSTILE: 1}, {"n": 1}]
    values = [json.dumps(record, ensure_ascii=False).encode() for record in records]
    assert wire.produce("t", batch([*values, HOSTILE.encode()])).error_code == 0
    for group in (HOSTILE, HOSTILE + "2"):
        assert wire.commit(group, "t", 1) == 0
    wire.call("DeleteGroups", groups_names=[HOSTILE + "2"])
    wire.call("SaslHandshake", mechanism=HOSTILE)
    varve.run("archive", "--once")
    server.stop()
    assert "FORGED" in server.log()
    assert is_harmless(server.log())

    for command in [
        ("query", "SELECT * FROM t"),
        ("query", f'SELECT "{HOSTILE}!" FROM t'),
        ("consume", "t"),
        ("rejects", "list", "t"),
        ("table", "describe", "t"),
        ("group", "list"),
        ("logs",),
        ("import", HOSTILE, "--table", "u"),
    ]:
        for form in ("table", "json", "csv"):
            shown = on_a_terminal(varve, *command, "--format", form)
            assert "FORGED" in shown, (command, form)
            assert is_harmless(shown), (command, form, shown)
        output = varve.run(*command, "--format", "csv", code=None).stdout
        cells = [cell for row in csv.reader(io.StringIO(output, newline="")) for cell in row]
        assert not any(cell.startswith("=") for cell in cells), command
    shown = on_a_terminal(varve, "query", "SELECT text FROM t", "--format", "json")
    assert json.loads(shown) == {"text": HOSTILE}


def test_sql_neither_writes_nor_reads_files(varve):
    varve.run("import", varve.write("events.jsonl", EVENTS), "--table", "t", code=None)
    varve.write("secret.csv", "classified\n")
    with contextlib.closing(sqlite3.connect(varve.directory / "secret.db")) as database:
        database.execute("CREATE TABLE classified (a)")
    before = set(varve.directory.iterdir())
    functions = [
        "readfile('secret.csv')",
        "writefile('new', 'x')",
        "load_extension('./new')",
        "fts3_tokenizer('simple')",
        "(SELECT count(*) FROM fsdir('.'))",
        "(SELECT count(*) FROM pragma_database_list)",
        "(SELECT count(*) FROM sqlite_dbpage)",
    ]
    statements = [
        "ATTACH 'secret.db' AS other",
        "SELECT 1; ATTACH 'new.db' AS other",
        "VACUUM INTO 'new.db'",
        "PRAGMA temp_store_directory = '.'",
        "CREATE TABLE u AS SELECT 1",
        "CREATE VIRTUAL TABLE u USING csv(filename = 'secret.csv')",
        "WITH one AS (SELECT 1) DELETE FROM t",
        "UPDATE t SET n = 0 RETURNING n",
        "DROP TABLE t",
    ]
    commands = [("query", sql) for sql in statements + [f"SELECT {call}" for call in functions]]
    for condition in [*functions[:3], "1); ATTACH 'new.db' AS other; --"]:
        commands.append(("table", "delete", "t", "--yes", "--where", condition))
        commands.append(("table", "index", "t", "--where", condition))
    for command in commands:
        done = varve.run(*command, code=None)
        assert done.returncode in (1, 2), command
        assert done.stderr.startswith("error: ")
        assert "classified" not in done.stdout + done.stderr
    for condition in functions[:3]:
        varve.configure(
            json.dumps({"tables": {"u": {"reject": [{"when": condition, "reason": "r"}]}}})
        )
        assert condition.partition("(")[0] in varve.run("archive", "--once", code=2).stderr
        (varve.directory / "varve.yaml").unlink()
    assert set(varve.directory.iterdir()) == before
    assert varve.value("SELECT sum(n) FROM t") == 3


def test_a_second_server_is_told_what_is_in_its_way(varve):
    server = varve.serve()

    def second(listen=None, http=None, data="other"):
        listen, http = (address or f"127.0.0.1:{free_port()}" for address in (listen, http))
        return varve.run("serve", "--listen", listen, "--http", http, "--data-dir", data, code=1)

    assert f"{server.address}: Address already in use" in second(listen=server.address).stderr
    assert f"{server.http}: Address already in use" in second(http=server.http).stderr
    assert "already running" in second(data=varve.data).stderr
    assert Connection(server).create("t").error_code == 0
    assert [row["topic"] for row in varve.rows("topic", "list")] == ["t"]
