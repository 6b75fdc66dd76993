"""Finds what Varve offers to programs, as pairs of a section and a line of tests/interface.txt.

It asks the binary wherever that can tell, and reads the source's tables for the rest.
"""

import json
import re
import shlex
from collections import defaultdict
from contextlib import closing

from api_client import SPEC, Api, resolve
from harness import ROOT, json_lines, wait_until
from kafka_wire import Connection

SETTINGS = """
allotment: 50GiB
partition_vacuum_grace: 0s
topics:
  t:
    segment.bytes: 1KiB
    retention.bytes: %s
    retention.hold.groups: holder
    retention.hold.bytes: 1GB
    producer: {acks: 1}
    expect: {rate: 1KB/s, record_bytes: 100, consumers: 1}
tables:
  t:
    ttl: %s
    keep_raw: true
    columns: {n: long}
    reject: [{when: n < 0, reason: negative}]
    index:
      - {name: at, type: timewindow, format: "%%F", zone: UTC, max_past: 36500d, max_future: 1d}
      - {name: tile, type: heretile, zoom: 5}
"""
RECORDS = [
    {"at": "2025-01-15", "lat": 1, "lon": 2, "n": n, "extra": 1, "text": "x" * 700}
    for n in (1, "many", -1)
]

# Each ends with a value that is refused with the list of those that are taken.
CHOICES = {
    "global flags": ["status --format ?"],
    "command logs": ["logs --level ?"],
    "command vacuum": ["vacuum ?"],
    "command check": ["check --producer rows.jsonl --client ?"],
    "command table alter": ["table alter t --retype n=?"],
    "command import": ["import rows.jsonl --table new --time-unit ?"],
    "command produce": [
        f"produce t --{flag} ?"
        for flag in ("acks", "input-format", "quotes", "decimal", "short-rows")
    ],
}
JSON_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    type(None): "null",
}

# These are printed as integers when they happen to be whole.
FRACTIONS = tuple(
    name
    for schema in ("TopicPlan", "TablePlan", "Table")
    for name, field in SPEC["components"]["schemas"][schema]["properties"].items()
    if "number" in field.get("type", ())
)


def source(pattern):
    return "".join(path.read_text() for path in sorted((ROOT / "src").glob(pattern)))


def choices_in(refusal):
    return re.split(r", | or ", re.search(r'"\?" is not (.*?)( \(.*)?$', refusal, re.M)[1])


def flags_in(help_text, heading):
    block = help_text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
    for name, value, meaning in re.findall(r"^  (-\S+)( \S+)?  (.*)", block, re.M):
        yield f"flag {name}{' VALUE' * bool(value)}{'...' * meaning.endswith('(repeatable)')}"


def command_line(varve):
    for command in varve.commands():
        text = varve.run("help", *command.split()).stdout
        usage = re.search(rf"^Usage: varve {command}(.*?)( \[flags\])?$", text, re.M)[1]
        yield f"command {command}", f"takes{usage or ' no arguments'}"
        yield from ((f"command {command}", flag) for flag in flags_in(text, "Flags"))
    yield from (("global flags", flag) for flag in flags_in(text, "Global flags"))
    for section, probes in CHOICES.items():
        for words in map(str.split, probes):
            name = words[-2] if words[-2].startswith("-") else "argument"
            for choice in choices_in(varve.run(*words, code=2).stderr):
                yield section, f"values of {name} = {choice}"
    for meaning, command in (
        ("done", "status"),
        ("failed", "table describe absent"),
        ("found something wrong", "check --strict"),
        ("bad usage", "status --absent"),
        ("bad configuration", "status --config rows.jsonl"),
    ):
        yield "exit codes", f"{meaning}: {varve.run(*command.split(), code=None).returncode}"


def shape_paths(shapes, shape, path):
    """Each key at or below `shape`, which is the text of an initializer, with its own text."""
    yield path, shape
    if nested := re.search(r"\.(any_key|item) = &(?:\(const Shape\)(\{.*)|(\w+))", shape):
        step = "*" if nested[1] == "any_key" else "[]"
        yield from shape_paths(shapes, nested[2] or shapes[nested[3]], (*path, step))
        return
    for name in re.findall(r"\.(?:more_)?keys = (\w+)", shape):
        for key, rest in re.findall(r'\{"([^"]+)",(.*?)\},\n', shapes[name], re.S):
            yield from shape_paths(shapes, rest, (*path, key))


def settings(varve):
    shapes = dict(
        re.findall(r"const Shape (\w+)(?:\[\])? = (\{.*?\});", source("config/*.c"), re.S)
    )
    for path, shape in shape_paths(shapes, shapes["file_shape"], ()):
        if not path or (path[0] == "environments" and len(path) > 2):
            continue
        name = " > ".join(path)
        yield "settings", name
        if re.search("SHAPE_CHOICES|read_column_type|read_start", shape) and "&" not in shape:
            value = "?"
            for step in reversed(path):
                value = [value] if step == "[]" else {step.replace("*", "a"): value}
            probe = varve.write("probe.yaml", json.dumps(value))
            for choice in choices_in(varve.run("status", "--config", probe, code=2).stderr):
                yield "settings", f"{name} = {choice}"


def names_in_source():
    for name in re.findall(r'"((?:VARVE_(?!TEST_)|AWS_)[A-Z0-9_]+)"', source("**/*.c")):
        yield "environment variables", name
    for code in re.findall(r'"([a-z]+(?:-[a-z]+)+)"', source("jobs/plan/*_checks.c")):
        yield "check codes", code
    for name, count in re.findall(r'\{"(\w+)", (\d), ', source("jobs/sql/functions.c")):
        yield "SQL functions", f"{name}, arguments = {count}"


def note_types(value, path, types):
    if path:
        is_fraction = isinstance(value, int) and path.endswith(FRACTIONS)
        types[path].add("number" if is_fraction else JSON_TYPES[type(value)])
    if isinstance(value, dict):
        for name, member in value.items():
            note_types(member, f"{path}.{name}" if path else name, types)
    elif isinstance(value, list):
        for item in value:
            note_types(item, f"{path}[]", types)


class Outputs:
    """Runs commands, and gathers the fields that each has printed."""

    def __init__(self, varve):
        self.varve = varve
        self.commands = varve.commands()
        self.types = {}

    def run(self, line, code=0, **options):
        [command] = [each for each in self.commands if f"{line} ".startswith(f"{each} ")]
        types = self.types.setdefault(command, defaultdict(set))
        for row in self.varve.rows(*shlex.split(line), code=code, **options):
            note_types(row, "", types)

    def facts(self):
        left_out = set(self.commands) - set(self.types) - {"serve", "init", "query"}
        assert not left_out, f"interface_survey.py has to run {left_out}"
        for command, fields in self.types.items():
            for path, types in fields.items():
                known = " or ".join(sorted(types - {"null"})) or "only seen as null"
                yield f"command {command}", f"field {path}: {known}"


def fill(varve, run):
    varve.configure(SETTINGS % ("2GB", "36500d"))
    run("apply")
    rows = varve.write("rows.jsonl", json_lines(RECORDS))
    for _ in range(2):
        run(f"produce t {rows} --key n -X batch.num.messages=1")
        run("archive --once")
    run("produce t --raw", stdin=b"\xff\n")
    run("archive --once")
    run(f"import {rows} --table imported --time at")
    for group in ("holder", "reader"):
        run(f"consume t --group {group} --count 1")


def look(varve, run):
    run("consume t")
    for command in ("table describe", "table parts", "table index", "rejects list"):
        run(f"{command} t")
    for command in ("table list", "topic list", "group list", "group describe reader", "check"):
        run(command)
    stats = varve.run("query", "SELECT 1", "--stats").stderr
    for name, value in json.loads(stats).items():
        yield "command query", f"field {name} (--stats): {JSON_TYPES[type(value)]}"
    for column in varve.rows("table", "describe", "t")[0]["columns"]:
        if column["name"].startswith("_"):
            yield "columns of Varve's own", f"{column['name']}: {column['type']}"


def change(varve, run):
    for command in (
        "merge",
        "vacuum",
        "rejects replay t",
        "restore t --to restored",
        "table alter t --retype extra=double --yes",
        "table delete t --where n=1 --yes",
        "table describe t",
        "table drop imported --yes",
        "group reset reader --to 1 --yes",
        "topic create other",
        "topic alter other --set retention.ms=5000 --partitions 2",
        "topic repartition t --partitions 2",
        "status",
    ):
        run(command)
    varve.configure(
        SETTINGS.replace("segment.bytes", "partitions: 2\n    segment.bytes") % ("2KB", "1d")
    )
    run("plan")
    run("apply --dry-run", code=None)
    run("topic alter t --set retention.bytes=2KB --yes")
    run("topic describe t")
    run("group delete reader --yes")


def break_and_mend(varve, run):
    run("topic delete t --yes")
    varve.configure("")
    varve.catalog.lose()
    run("catalog rebuild")
    (varve.locate(varve.rows("table", "parts", "t")[0]["path"]) / "data.parquet").unlink()
    run("verify", code=1)
    run("vacuum --force", code=1)
    run("status")
    run("logs")


def schema_fields(schema, path):
    schema = resolve(schema)
    types = schema.get("type", "string")
    if path:
        types = [types] if isinstance(types, str) else [each for each in types if each != "null"]
        yield f"{path}: {' or '.join(types)}"
        yield from (f"{path} = {each}" for each in schema.get("enum", []) if each is not None)
    for name, member in schema.get("properties", {}).items():
        yield from schema_fields(member, f"{path}.{name}" if path else name)
    if "items" in schema:
        yield from schema_fields(schema["items"], f"{path}[]")


def message_facts(message, role):
    message = resolve(message)
    yield from (f"{role} header {name}" for name in message.get("headers", {}))
    for media_type, content in message.get("content", {}).items():
        yield f"{role} = {media_type}"
        for line in schema_fields(content.get("schema", {}), ""):
            yield f"{'request ' * (role == 'takes')}field {line}"


def routes(api):
    """Every answer that a test gets is held against the OpenAPI file, so that stands for them."""
    for route in api.get("/v1")["routes"]:
        operation = SPEC["paths"][route["path"]][route["method"].lower()]
        lines = [f"access: {route['access']}"]
        for parameter in (resolve(each) for each in operation.get("parameters", [])):
            lines += schema_fields(parameter["schema"], f"parameter {parameter['name']}")
        lines += message_facts(operation.get("requestBody", {}), "takes")
        for status, response in operation["responses"].items():
            if status.startswith("2"):
                lines += message_facts(response, f"answers {status}")
        yield from ((f"route {route['method']} {route['path']}", line) for line in lines)
    for line in message_facts(SPEC["components"]["responses"]["Failure"], "answers"):
        yield "routes, when they fail", line
    for path in ("/", "/healthz", "/readyz", "/metrics", "/iceberg/v1/config"):
        yield "routes, others", f"GET {path}: {api.request('GET', path).status}"
    for endpoint in api.get("/iceberg/v1/config")["endpoints"]:
        yield "routes, under /iceberg", endpoint


def metrics(api):
    def gathered():
        text = api.request("GET", "/metrics").body.decode()
        return text if "varve_table_rows{" in text else None

    text = wait_until(gathered, "the metrics")
    labels = dict(re.findall(r'^(\w+)\{(\w+)="', text, re.M))
    # A counter has no sample until it has counted something.
    for name, label in re.findall(r'\{"(\w+_total)", "(\w+)",', source("app/service/metrics.c")):
        labels[f"varve_{name}"] = label
    # This one has samples only on Kafka, from the same code as the other.
    labels["varve_table_retention_left_seconds"] = labels["varve_table_lag_seconds"]
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.M):
        yield "metrics", f"{name}: {kind}{f' by {labels[name]}' if name in labels else ''}"


def served(varve):
    server = varve.serve()
    yield from routes(Api(server))
    yield from metrics(Api(server))
    with closing(Connection(server)) as connection:
        answer = connection.call(
            "ApiVersions", client_software_name="tests", client_software_version="1"
        )
    for api in answer.api_keys:
        for version in range(api.min_version, api.max_version + 1):
            yield "Kafka API versions", f"{api_name(api.api_key)} = {version}"
    server.stop()


def api_name(key):
    names = re.findall(rf"API_(\w+) = {key},", source("stream/wire/*.h"))
    return f"{key:02} {names[0].title().replace('_', '')}"


def survey(varve):
    outputs = Outputs(varve)
    fill(varve, outputs.run)
    facts = {*look(varve, outputs.run), *command_line(varve), *settings(varve), *names_in_source()}
    change(varve, outputs.run)
    varve.configure(SETTINGS % ("2KB", "36500d"))
    facts |= set(served(varve))
    break_and_mend(varve, outputs.run)
    facts |= set(outputs.facts())
    return facts | {(section, "") for section, _ in facts}
