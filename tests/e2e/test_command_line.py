"""What every command shares: help, exit codes and the output formats."""

import csv
import io
import os
import pty
import re
import shlex
import subprocess
from itertools import takewhile

import pytest
from harness import ROOT, json_lines


def test_every_command_has_help_valid_examples_and_a_place_in_the_manual(varve):
    manual = (ROOT / "docs" / "commands.md").read_text()
    commands = varve.commands()
    assert {"serve", "table list"} <= set(commands)
    for command in commands:
        assert f"`{command}" in manual
        text = varve.run(*command.split(), "--help").stdout
        examples = text.split("Examples:\n")[1].replace("\\\n", " ")
        assert f"varve {command}" in examples
        for example in re.findall(r"varve (.*)", examples):
            words = list(takewhile(lambda word: word not in ("|", ">"), shlex.split(example)))
            # Settings are loaded only once the whole command line has been accepted.
            done = varve.run(
                *words, "--config", "absent/v.yaml", code=1 if command == "init" else 2
            )
            assert "absent/v.yaml" in done.stderr
    assert not varve.data.exists()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ((), 2, "Commands:"),
        (("table",), 2, "table describe"),
        (("tabel", "list"), 2, 'did you mean "table"?'),
        (("archive", "--onec"), 2, "did you mean --once?"),
        (("serve", "--http", "nonsense"), 2, '--http: "nonsense" is not HOST:PORT'),
        (("table", "describe", "t"), 1, 'no table "t"'),
        (("rejects", "list", "t"), 1, 'no table "t"'),
    ],
)
def test_a_mistake_is_explained_on_stderr_and_creates_nothing(varve, arguments, code, message):
    result = varve.run(*arguments, code=code)
    assert message in result.stderr
    assert result.stdout == ""
    assert not varve.data.exists()


def test_lists_are_empty_without_a_data_directory(varve):
    assert varve.rows("table", "list") == []
    assert varve.rows("topic", "list") == []
    assert not varve.data.exists()


TEXTS = ["=1+1", "@SUM(A1)", " -2+3", "-2.5", 'a,"b"\nc', "", "x;=y", "\x1b[31mred", "日本", None]


@pytest.fixture
def texts_query(varve):
    varve.configure("tables: {t: {}}")
    varve.run("produce", "t", stdin=json_lines({"text": text, "n": -1} for text in TEXTS))
    varve.run("archive", "--once")
    return "SELECT text, n FROM t ORDER BY _offset"


def test_json_is_exact_and_its_keys_are_distinct(varve, texts_query):
    assert [row["text"] for row in varve.query(texts_query)] == TEXTS
    assert varve.query("SELECT 1 AS a, 2 AS a, 3 AS a_2, x'ff' AS b") == [
        {"a": 1, "a_3": 2, "a_2": 3, "b_base64": "/w=="}
    ]


def test_csv_reads_back_and_holds_no_formula(varve, texts_query):
    output = varve.run("query", texts_query, "--format=csv").stdout
    expected = ["'" + text for text in TEXTS[:3]] + TEXTS[3:-1] + [""]
    assert list(csv.reader(io.StringIO(output))) == [["text", "n"]] + [[t, "-1"] for t in expected]
    assert '\n"",-1\n"x;=y",-1\n' in output


def test_a_table_is_aligned_and_safe_on_a_terminal(varve, texts_query):
    lines = varve.run("query", texts_query).stdout.splitlines()
    assert len(lines) == 2 + len(TEXTS)
    assert all(line.isprintable() for line in lines)
    assert len({len(line.replace("日本", "wide")) for line in lines}) == 1


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"


def test_a_closed_pipe_ends_a_command_quietly(varve):
    process = varve.start("query", ENDLESS, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline().strip() == b"i"
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_output_that_cannot_be_written_is_a_failure(varve):
    with open("/dev/full", "wb") as full:
        process = varve.start("table", "list", stdout=full, stderr=subprocess.PIPE)
    assert b"cannot write the output: No space left" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


@pytest.mark.parametrize(("answer", "code", "topics_left"), [(b"\n", 1, 1), (b"Yes\n", 0, 0)])
def test_deleting_asks_first(varve, answer, code, topics_left):
    varve.run("topic", "create", "t")
    assert "--yes" in varve.run("topic", "delete", "t", code=2).stderr
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    process = varve.start("topic", "delete", "t", stdin=terminal, stderr=subprocess.PIPE)
    assert b"[y/N]" in process.communicate(timeout=60)[1]
    os.close(keyboard)
    os.close(terminal)
    assert (process.returncode, len(varve.rows("topic", "list"))) == (code, topics_left)
