"""Time `varve import` beside DuckDB copying the same file to Parquet."""

import os
import shutil
import sys
from pathlib import Path

from measure import VARVE, Cost, report_costs, report_goals, run, scratch_directory, summarise
from samples import Sample, make_parser, make_sample, part_files, table_settings


def import_with_varve(sample: Sample, directory: Path) -> Cost:
    """Import into a new data directory."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    (directory / "varve.yaml").write_text(table_settings(sample.index))
    os.sync()
    done = run([VARVE, "import", sample.path, "--table", "telemetry"], directory)
    return done.cost_of(part_files(directory, "*"))


def main() -> int:
    """Run each program in turn, several times over."""
    args = make_parser(__doc__, rows=2_000_000, runs=5).parse_args()
    with scratch_directory() as scratch:
        sample = make_sample(args, scratch, keep_csv=True)
        imported, copy = scratch / "imported", scratch / "copy.parquet"
        varve, duckdb = [], []
        for _ in range(args.runs):
            varve.append(import_with_varve(sample, imported))
            os.sync()
            duckdb.append(sample.convert_with_duckdb(copy))
            sample.check({"Varve": part_files(imported), "DuckDB": [copy]})
        costs = {"Varve": summarise(varve), "DuckDB": summarise(duckdb)}
        report_costs(sample.size_bytes, costs)
    share = costs["Varve"].wall_seconds / costs["DuckDB"].wall_seconds
    goal = f"wall time: {share:.2f} times DuckDB's (at most 1)"
    return 0 if report_goals([(goal, share <= 1)]) else 1


if __name__ == "__main__":
    sys.exit(main())
