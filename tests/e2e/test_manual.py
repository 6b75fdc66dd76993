"""README.md and docs/: every example runs, and every link leads somewhere.

A page's blocks run in order in one shell, in a copy of examples/. The words after a block's
opening fence are its kind, which must be in one of the four tables here.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from harness import BINARY, ROOT, free_port, json_lines
from kafka_cluster import ON_KAFKA, java_environment
from manual import PAGES, anchors_of, blocks_of, example, links_of, prose_of

# What each kind needs besides Varve. Settings whose first line is "# NAME.yaml" are saved as that.
RUN = {
    "sh": None,
    "yaml": None,
    "sql": None,
    "sql duckdb": None,
    "python": None,
    "sh java": "java",
    "yaml prometheus": "promtool",
    "sh servers": "servers",
    "yaml servers": "servers",
    "python spark": "spark",
}
# What the block before prints, on both streams. "..." stands for the rest of a word or path.
# A line that starts with "error:" means that its last command fails.
OUTPUT = {
    "text": "compared word for word",
    "text varying": "likewise, but any number stands for any other",
}
RUN_ELSEWHERE = {
    "json policy": "s3_lake.py",
    "sql postgresql": "test_production.py",
    "yaml kubernetes": "test_production.py",
    "json notation": "test_manual.py",
}
EXEMPT = {
    "sh source-tree": "builds, tests or measures the tree that this test runs in",
    "sh root": "changes the machine's packages, users or services",
    "ini root": "is part of a systemd service",
    "sql duckdb-extension": "needs an extension that no package registry has",
    "text notation": "is a diagram, a formula or a layout",
}
# All of their `sh` is `sh source-tree`.
FOR_DEVELOPERS = ("benchmarks.md", "testing.md")

MARKS = {
    None: (),
    "java": pytest.mark.peers,
    "promtool": pytest.mark.peers,
    "servers": ON_KAFKA,
    "spark": pytest.mark.slow,
}
KAFKA_ADDRESS, HTTP_ADDRESS = "127.0.0.1:9092", "127.0.0.1:8080"
SERVER = re.compile(r"(?<=://)[^/\s\"']+|[\w.-]*[a-z.][\w.-]*:\d{4,5}\b")
HOST_IN_SETTINGS = re.compile(r"(?:(?<=@)|(?<=http://))[\w.-]+(?::\d+)?|[\w.-]+:\d{4,5}\b")
DUCKDB = """
import duckdb, sys
assert duckdb.sql(sys.stdin.read()).fetchall()[0][0]
"""


def kind_of(block):
    is_for_developers = block.kind == "sh" and block.page.name in FOR_DEVELOPERS
    return "sh source-tree" if is_for_developers else block.kind


def examples_of(page):
    """Each block that runs, with the block that shows its output or None."""
    blocks = blocks_of(page)
    return [
        (block, after if after and after.kind in OUTPUT else None)
        for block, after in zip(blocks, [*blocks[1:], None], strict=False)
        if kind_of(block) in RUN
    ]


def comparable(text, is_varying):
    """Without a table's padding and rules, whose widths go by the values."""
    if is_varying:
        text = re.sub(r"\d+([.,]\d+)*( [kM]?B)?", "0", text)
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(line for line in lines if line.strip("- "))


def is_shown_by(printed, shown):
    is_varying = shown.kind == "text varying"
    pattern = r"\S*".join(map(re.escape, comparable(shown.text, is_varying).split("...")))
    return re.fullmatch(pattern, comparable(printed, is_varying))


class Reader:
    """Somebody who pastes a page into a shell, but whose server has ports of its own."""

    def __init__(self, directory, environment):
        self.directory = directory
        self.folder = directory / "folder"
        self.addresses = {
            default: f"127.0.0.1:{free_port()}" for default in (KAFKA_ADDRESS, HTTP_ADDRESS)
        }
        self.nowhere = f"127.0.0.1:{free_port()}"
        self.environment = {
            "PATH": f"{directory}/bin:{os.environ['PATH']}",
            "HOME": str(directory),
            "AWS_ENDPOINT_URL": f"http://{self.nowhere}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_CONF_DIR": str(directory),
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        } | environment
        kafka, http = self.addresses.values()
        self.install(
            "varve",
            f'[[ " $* " != *" serve "* ]] || set -- "$@" --listen {kafka} --http {http}\n'
            f'exec {shlex.quote(str(BINARY))} "$@"',
        )
        self.install("kafka-topics.sh", 'exec java org.apache.kafka.tools.TopicCommand "$@"')
        (directory / "spark-defaults.conf").write_text("spark.ui.enabled false\n")

    def install(self, name, script):
        path = self.directory / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/usr/bin/env bash\n{script}\n")
        path.chmod(0o755)

    def enter(self, page):
        if page.name == "README.md":
            shutil.copytree(ROOT / "examples", self.folder / "examples")
            (self.folder / "build").symlink_to(self.directory / "bin")
        else:
            shutil.copytree(ROOT / "examples", self.folder)

    def localise(self, block):
        """Fails rather than let an example reach a server that is not this test's."""
        text = block.text
        named = set(SERVER.findall(re.sub(r" # .*", "", text)))
        assert named <= set(self.addresses), f"{block} names another server"
        for default, own in self.addresses.items():
            text = text.replace(default, own)
        return re.sub(
            r'"spark.jars.packages", "org.apache.iceberg:(.*):(.*)"',
            lambda jar: f'"spark.jars", "{ROOT}/build/spark/{jar[1]}-{jar[2]}.jar"',
            text,
        )

    def disarm(self, block):
        """Settings that are only checked name other people's servers: put a closed port there."""
        return HOST_IN_SETTINGS.sub(self.nowhere, block.text)

    def command_for(self, block):
        path = self.directory / f"line-{block.line}"
        file, python = shlex.quote(str(path)), shlex.quote(sys.executable)
        language = block.kind.split()[0]
        saved_as = re.match(r"# (\w+\.yaml)\n", block.text)
        is_only_checked = language == "yaml" and not saved_as
        path.write_text(self.disarm(block) if is_only_checked else self.localise(block))
        if block.kind == "yaml prometheus":
            promtool = shlex.quote(str(ROOT / "build/peers/prometheus/usr/bin/promtool"))
            return f"{promtool} check config --syntax-only {file}"
        if language == "yaml":
            save = f"cp {file} {saved_as[1]}; " if saved_as else ""
            return f"{save}varve check --offline --config {file}"
        if block.kind == "sql":
            return f'varve query --format json "$(cat {file})" | grep .'
        if block.kind == "sql duckdb":
            return f"{python} -c {shlex.quote(DUCKDB)} < {file}"
        return f"{python if language == 'python' else 'source'} {file}"

    def output_path(self, block):
        return self.directory / f"line-{block.line}.out"

    def follow(self, page, examples):
        self.enter(page)
        script = ["set -e -o pipefail", 'curl() { command curl -sS $on_http_error "$@"; }']
        for block, shown in examples:
            command = self.command_for(block)
            script.append(f"on_http_error={'' if shown else '--fail'}")
            if shown and re.search("^error:", shown.text, re.MULTILINE):
                command = f"if {command}; then echo 'it should have failed'; false; fi"
            script.append(f"{{ {command}; }} &> {shlex.quote(str(self.output_path(block)))}")
        code = self.run("\n".join(script))

        reached = [pair for pair in examples if self.output_path(pair[0]).exists()]
        last, _ = reached[-1]
        assert code == 0, f"{last} failed:\n{self.output_path(last).read_text()}"
        assert reached == examples
        wrong = [
            f"{shown} should be:\n{printed}"
            for block, shown in examples
            if shown and not is_shown_by(printed := self.output_path(block).read_text(), shown)
        ]
        if wrong:
            pytest.fail("\n".join(wrong), pytrace=False)

    def run(self, script):
        """Whatever the script leaves running ends with it."""
        shell = subprocess.Popen(
            ("bash", "-c", script),
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            os.waitid(os.P_PID, shell.pid, os.WEXITED | os.WNOWAIT)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        return shell.wait()


def environment_for(need, page, request):
    if need == "java":
        return {name: java_environment()[name] for name in ("CLASSPATH", "JDK_JAVA_OPTIONS")}
    if need != "servers":
        return {}
    varve = request.getfixturevalue("varve_on_servers")
    if page.name == "getting-started.md":
        varve.run("produce", "orders", stdin=json_lines([{"id": 1}]))
        return {"KAFKA_SERVERS": varve.kafka_address}
    varve.configure("tables: {events: {}}")
    return varve.environment | {"VARVE_CONFIG": str(varve.directory / "varve.yaml")}


@pytest.mark.parametrize(
    ("page", "need"),
    [
        pytest.param(page, need, marks=marks, id="-".join(filter(None, (page.stem, need))))
        for page in PAGES
        for need, marks in MARKS.items()
        if any(RUN[block.kind] == need for block, _ in examples_of(page))
    ],
)
def test_the_examples_run(page, need, request, tmp_path):
    examples = [pair for pair in examples_of(page) if RUN[pair[0].kind] in (None, need)]
    Reader(tmp_path, environment_for(need, page, request)).follow(page, examples)


@pytest.mark.slow
@pytest.mark.xdist_group("packages")  # which build too
def test_the_demo_runs_to_its_end():
    done = subprocess.run(ROOT / "scripts" / "demo", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for deed in ("  merged  ", "  deleted", "rebuilt from", "archived again", "What to try next"):
        assert deed in done.stdout


@pytest.mark.slow
@pytest.mark.xdist_group("packages")
@pytest.mark.parametrize(
    "arguments",
    [
        "archive --rows 20000 --runs 1",
        "import --rows 20000 --runs 1",
        "import --rows 20000 --runs 1 --file telemetry.jsonl --tile lat,lon,12",
        "query --rows 20000 --runs 1",
        "restart --rows 10000 --runs 1 --partitions 2",
        "merge --parts 12 --part-rows 100 --runs 1",
        "commit --commits 300",
        "vacuum --parts 200 --repeats 1",
    ],
)
def test_a_small_benchmark_reaches_its_verdict(arguments):
    """Either verdict will do. Not `broker` and `connect`, which warm up JVMs, nor `limits`."""
    command = (ROOT / "bench" / "run", *arguments.split())
    done = subprocess.run(command, cwd=ROOT / "examples", capture_output=True, text=True)
    verdicts = re.findall(r"^(met|MISSED) ", done.stdout, re.MULTILINE)
    assert verdicts, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert done.returncode == ("MISSED" in verdicts)


def patterns_of(layout):
    """A glob for each name in an indented tree, below its root."""
    folders = []
    for line in layout.splitlines()[1:]:
        depth = (len(line) - len(line.lstrip())) // 2 - 1
        names = re.sub(r"<[^>]*>|\d{20}", "*", line.strip().split("  ")[0]).split(", ")
        yield from ("".join([*folders[:depth], name]) for name in names)
        folders[depth:] = names[:1]


def test_the_layouts_and_formats_are_those_of_a_real_data_directory(varve):
    varve.configure("topics: {events: {retention.hours: 4}}\ntables: {events: {}}")
    for line in (json.dumps({"text": "x" * 20_000}), "broken"):  # enough for an index entry
        varve.run("produce", "events", "--raw", stdin=line)
    varve.run("consume", "events", "--group", "billing")
    varve.run("archive", "--once")
    data = varve.data

    absent = [
        pattern
        for folder, root in (("archive", "<storage>/"), ("log", "<data dir>/log/"))
        for pattern in patterns_of(example("storage-formats.md", "text notation", root))
        if not any((data / folder).glob(pattern))
    ]
    assert absent == ["topics/*-*/*/*.start", "topics/*-*/*/*.*.torn"]  # of deletion and crashes
    files = (data / "log" / "log.json", *data.glob("log/topics/*/topic.json"))
    shown = example("storage-formats.md", "json notation").splitlines()
    assert [json.loads(file.read_text()).keys() for file in files] == [
        json.loads(line).keys() for line in shown
    ]


def test_no_block_slips_by():
    blocks = [block for page in PAGES for block in blocks_of(page)]
    known = {*RUN, *OUTPUT, *RUN_ELSEWHERE, *EXEMPT}
    assert [str(block) for block in blocks if kind_of(block) not in known] == []
    assert {kind_of(block) for block in blocks} == known
    compared = {shown for page in PAGES for _, shown in examples_of(page)}
    assert [str(block) for block in blocks if block.kind in OUTPUT and block not in compared] == []
    assert [page.name for page in PAGES if re.search("```|~~~", prose_of(page))] == []
    for kind, file in RUN_ELSEWHERE.items():
        assert [block.kind for block in blocks].count(kind) == 1
        assert f'"{kind}"' in (ROOT / "tests" / "e2e" / file).read_text()


def test_every_link_leads_to_a_file_and_one_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchors_of(target).count(anchor) != 1)
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert set(others) <= {target for target, _ in links_of(readme)}


def test_the_files_that_the_manual_names_exist():
    missing = [
        f"{page.name}: {name}"
        for page in PAGES
        for name in re.findall(
            r"(?<![\w/.])(?:scripts|bench|tests|src|examples|packaging)/[\w/.-]*\w",
            page.read_text(),
        )
        if not (ROOT / name).exists()
    ]
    assert missing == []


def test_the_pages_and_sections_that_the_source_names_exist():
    folders = ("src", "tests", "bench", "scripts", "examples", "packaging")
    files = [path for name in folders for path in (ROOT / name).rglob("*") if path.is_file()]
    references = [
        (path, section, ROOT / page)
        for path in files
        if "__pycache__" not in path.parts
        for section, page in re.findall(
            r'(?:"([\w ]+)\\?" in )?(docs/[\w-]+\.md)', path.read_text(errors="replace")
        )
    ]
    assert references
    broken = [
        f"{path}: {page.name} {section}"
        for path, section, page in references
        if not page.exists() or (section and f"# {section}\n" not in page.read_text())
    ]
    assert broken == []
