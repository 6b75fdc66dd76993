"""The data that the benchmarks run on: the telemetry sample, or a user's file, repeated."""

import argparse
import csv
import io
import json
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb_statement
from gen_telemetry import START
from measure import BENCH, VARVE, Cost, ask_varve, positive, run_duckdb

Index = Sequence[dict[str, Any]]

ARCHIVE_MEMORY_MIB = 256
MAX_GENERATED_ROWS = 2_000_000
TELEMETRY_HOURS = 2
TELEMETRY_ROW_BYTES = 258
TELEMETRY_INDEX: Index = (
    {"name": "eventTime", "type": "timewindow", "field": "eventTime", "duration": "10m"},
    {"name": "tileId", "type": "heretile", "zoom": 10, "lat": "lat", "lon": "lon"},
    {"name": "eventType", "type": "string"},
)
TELEMETRY_COLUMNS = {
    "eventTime": "TIMESTAMPTZ",
    "vehicleId": "VARCHAR",
    "eventType": "VARCHAR",
    "lat": "DOUBLE",
    "lon": "DOUBLE",
    "speed": "DOUBLE",
    "heading": "BIGINT",
    "odometer": "DOUBLE",
    "battery": "BIGINT",
    "ignition": "BOOLEAN",
    "firmware": "VARCHAR",
    "seq": "BIGINT",
    "diag": 'STRUCT("temp" DOUBLE, sats BIGINT)',
}
TIME_MARK = "{the event time}"


@dataclass(frozen=True)
class Sample:
    """A file of JSON Lines or CSV, with Varve's index and DuckDB's columns for it."""

    path: Path
    rows: int
    index: Index
    columns: dict[str, str]

    @property
    def size_bytes(self) -> int:
        return self.path.stat().st_size

    @property
    def time_keys(self) -> list[str]:
        """The path to the event time in a record."""
        field: str = self.index[0]["field"]
        return [field] if field in self.columns else field.split(".")

    def reader(self) -> str:
        """Return DuckDB's call that reads the file with an explicit schema."""
        columns = ", ".join(f"{sql_text(k)}: {sql_text(v)}" for k, v in self.columns.items())
        return duckdb_reader(self.path, f"auto_detect = false, columns = {{{columns}}}")

    def digest(self, source: str) -> list[tuple[int, int]]:
        """Count the rows, and add up their event times."""
        time = ".".join(map(sql_name, self.time_keys))
        totals = f"SELECT count(*), sum(epoch_us({time}::TIMESTAMPTZ)) FROM {source}"
        return duckdb_statement.connect().execute(totals).fetchall()

    @cached_property
    def own_digest(self) -> list[tuple[int, int]]:
        return self.digest(self.reader())

    def check(self, outputs: dict[str, Sequence[Path]]) -> None:
        """Exit unless each program's Parquet files hold the whole sample."""
        expected = self.own_digest
        for program, files in outputs.items():
            found = self.digest(f"read_parquet({sql_list(files)}, union_by_name = true)")
            if found != expected or found[0][0] != self.rows:
                sys.exit(f"{program} wrote {found} (rows, sum of times), and not {expected}")

    def convert_with_duckdb(self, output: Path) -> Cost:
        """Copy the file to Parquet, unsorted."""
        target = f"{sql_text(output)} (FORMAT parquet, COMPRESSION zstd)"
        done = run_duckdb(f"COPY (FROM {self.reader()}) TO {target}", output.parent)
        return done.cost_of([output])


def sql_text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_list(files: Sequence[Path]) -> str:
    return f"[{', '.join(map(sql_text, files))}]"


def duckdb_reader(path: Path, options: str) -> str:
    if path.suffix == ".csv":
        return f"read_csv({sql_text(path)}, header = true, {options})"
    return f"read_json({sql_text(path)}, format = 'newline_delimited', {options})"


def table_settings(index: Index) -> str:
    """Return a varve.yaml with the table `telemetry`, whatever the sample is."""
    table = json.dumps({"index": index}, ensure_ascii=False)
    return f"archive_memory: {ARCHIVE_MEMORY_MIB}MiB\ntables:\n  telemetry: {table}\n"


def part_files(directory: Path, pattern: str = "data.parquet") -> list[Path]:
    """Return files of the table's live parts."""
    parts = ask_varve(directory, "table", "parts", "telemetry")
    return [file for part in parts for file in Path(part["path"]).glob(pattern)]


def generate_telemetry(rows: int) -> Path:
    """Return the generator's output, which is kept in build/ because it is slow to make."""
    sample = VARVE.parent / f"telemetry-{rows}.jsonl"
    if not sample.exists():
        partial = sample.with_suffix(".partial")
        with partial.open("w") as output:
            flags = (f"--rows={rows}", f"--hours={TELEMETRY_HOURS}")
            command = [sys.executable, str(BENCH / "gen_telemetry.py"), *flags]
            subprocess.run(command, stdout=output, check=True)
        partial.rename(sample)
    return sample


def delay_telemetry(lines: bytes, hours: int) -> bytes:
    """Rewrite the times as text, the latest hour first so that none moves twice."""
    for hour in reversed(range(-1, TELEMETRY_HOURS)):  # late rows reach back before the start
        old, new = (f'"{START + timedelta(hours=h):%Y-%m-%dT%H}' for h in (hour, hour + hours))
        lines = lines.replace(old.encode(), new.encode())
    return lines


def telemetry_sample(rows: int, scratch: Path) -> Sample:
    """Past what is worth generating, let copies follow one another in time."""
    copies = -(-rows // MAX_GENERATED_ROWS)
    path = generated = generate_telemetry(rows // copies)
    if copies > 1:
        path = scratch / "sample.jsonl"
        with path.open("wb") as output:
            for copy in range(copies):
                with generated.open("rb") as lines:
                    while chunk := lines.read(1 << 20) + lines.readline():
                        output.write(delay_telemetry(chunk, copy * TELEMETRY_HOURS))
    return Sample(path, rows // copies * copies, TELEMETRY_INDEX, TELEMETRY_COLUMNS)


def read_records(
    args: argparse.Namespace, scratch: Path
) -> tuple[Index, list[tuple[dict[str, Any], datetime]]]:
    """Let `varve import` read the user's file. TIME_MARK stands in each record for its time."""
    directory = scratch / "original"
    directory.mkdir()
    flags = [f"--{flag}={value}" for flag in ("time", "tile") if (value := getattr(args, flag))]
    ask_varve(directory, "import", args.file.resolve(), "--table=t", *flags)
    index = ask_varve(directory, "table", "describe", "t")[0]["index"]
    field = index[0]["field"]
    if "[" in field:
        sys.exit(f'the event time "{field}" is in an array, where the peers cannot be told of it')
    values = {row["offset"]: row["value"] for row in ask_varve(directory, "consume", "t")}
    times = f"SELECT _offset, {sql_name(index[0]['name'])} AS time FROM t ORDER BY _offset"
    records = []
    for row in ask_varve(directory, "query", times):
        parent = record = json.loads(values[row["_offset"]])
        *outer, last = [field] if field in record else field.split(".")
        for key in outer:
            parent = parent[key]
        parent[last] = TIME_MARK
        records.append((record, datetime.fromisoformat(row["time"]).replace(tzinfo=None)))
    return index, records


def json_line(record: dict[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n"


def csv_line(record: dict[str, Any]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(record.values())
    return line.getvalue()


def file_sample(args: argparse.Namespace, scratch: Path, keep_csv: bool) -> Sample:
    """Spread copies over one day, so that rows differ but days, and so parts, do not multiply."""
    index, records = read_records(args, scratch)
    is_csv = keep_csv and args.file.suffix.lower() == ".csv"
    path = scratch / ("sample.csv" if is_csv else "sample.jsonl")
    make_line = csv_line if is_csv else json_line
    lines = [(make_line(record).split(TIME_MARK, 1), time) for record, time in records]

    def copy(delay: timedelta) -> bytes:
        return "".join(
            f"{before}{(time + delay).isoformat(timespec='milliseconds')}Z{after}"
            for (before, after), time in lines
        ).encode()

    copies = max(1, round(args.rows * TELEMETRY_ROW_BYTES / len(copy(timedelta()))))
    with path.open("wb") as output:
        if is_csv:
            output.write(csv_line({name: name for name in records[0][0]}).encode())
        for number in range(copies):
            output.write(copy(timedelta(days=number / copies)))
    describe = f"DESCRIBE FROM {duckdb_reader(path, f'sample_size = {len(lines) + 1}')}"
    columns = {row[0]: row[1] for row in duckdb_statement.connect().execute(describe).fetchall()}
    return Sample(path, len(lines) * copies, index, columns)


def make_parser(description: str | None, rows: int, runs: int) -> argparse.ArgumentParser:
    """Return a parser with the flags that choose a sample, and these defaults."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rows", type=positive, default=rows, help=f"of telemetry ({rows:,})")
    parser.add_argument("--runs", type=positive, default=runs, help=f"of each program ({runs})")
    parser.add_argument("--file", type=Path, help="your own data, repeated to the size of --rows")
    parser.add_argument("--time", metavar="FIELD", help="of --file, as for `varve import`")
    parser.add_argument("--tile", metavar="LAT,LON,ZOOM", help="of --file, likewise")
    return parser


def make_sample(args: argparse.Namespace, scratch: Path, keep_csv: bool = False) -> Sample:
    """Make the sample that the flags ask for, and say what it is."""
    if args.file:
        args.file = Path(os.environ.get("CALLER_DIRECTORY", "."), args.file)
        sample = file_sample(args, scratch, keep_csv)
    elif args.time or args.tile:
        sys.exit("--time and --tile describe a --file")
    else:
        sample = telemetry_sample(args.rows, scratch)
    print(
        f"{args.file.name if args.file else 'telemetry'}: {sample.rows:,} rows,"
        f" {sample.size_bytes / 1e6:.0f} MB; {len(os.sched_getaffinity(0))} {platform.machine()}"
        f" cores; {args.runs} runs\n",
        flush=True,
    )
    return sample
