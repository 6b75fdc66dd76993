"""A CSV file's text stays as it was written."""

import pytest
from harness import faults

TIME = "index: [{name: time, type: timewindow}]"
LOOKALIKES = {
    "numbers": ["12E3", "+31", ".5", "(3.00)", "NA"],
    "booleans": ["TRUE", "false", "None"],
}


def csv_of(codes):
    return "time,code\n" + "".join(f"2025-01-15 10:00,{code}\n" for code in codes)


def stored_codes(varve):
    return [row["code"] for row in varve.query("SELECT code FROM t ORDER BY _offset")]


@pytest.mark.parametrize("codes", LOOKALIKES.values(), ids=LOOKALIKES)
@pytest.mark.parametrize("command", ["import f.csv --table t", "produce t f.csv"])
@pytest.mark.parametrize(
    "table",
    [
        f"{TIME}, columns: {{code: string}}",
        "index: [{name: time, type: timewindow}, {name: code, type: string}]",
    ],
    ids=["column", "attribute"],
)
def test_a_declared_string_takes_cells_as_written(varve, table, command, codes):
    varve.configure(f"tables: {{t: {{{table}}}}}")
    varve.write("f.csv", csv_of(codes))
    varve.run(*command.split())
    varve.run("archive", "--once")
    assert stored_codes(varve) == codes


@pytest.mark.parametrize("imports", [["a.csv b.csv"], ["a.csv", "b.csv"]], ids=["at once", "apart"])
def test_so_does_one_that_an_earlier_file_made(varve, imports):
    varve.write("a.csv", csv_of(["A7"]))
    varve.write("b.csv", csv_of(LOOKALIKES["numbers"]))
    for files in imports:
        varve.run("import", *files.split(), "--table", "t")
    assert stored_codes(varve) == ["A7", *LOOKALIKES["numbers"]]


def test_a_column_that_became_a_string_meanwhile_repeats_no_row_of_a_resumed_import(varve):
    varve.configure(f"tables: {{t: {{{TIME}}}}}")
    varve.write("f.csv", csv_of(range(100)))
    varve.run("import", "f.csv", "--table", "t", env=faults("import.checkpoint=kill"), code=-9)
    varve.configure(f"tables: {{t: {{{TIME}, columns: {{code: string}}}}}}")
    assert "resumed after record 100" in varve.run("import", "f.csv", "--table", "t").stderr
    assert stored_codes(varve) == [str(n) for n in range(100)]


def test_stray_quotes_that_join_rows_are_named_and_can_be_read_as_text(varve):
    codes = ["plain", '"Best day ever', "between", 'screen is 15"', '"both"']
    varve.write("f.tsv", csv_of(codes).replace(",", "\t"))
    guesses = varve.run("import", "f.tsv", "--table", "joined").stderr
    assert "lines 3 to 5 as one row in quotes (--quotes)" in guesses
    repeat = varve.run("import", "f.tsv", "--table", "joined", "--quotes", "none")
    assert "already imported, with other input flags" in repeat.stderr
    varve.run("import", "f.tsv", "--table", "t", "--quotes", "none")
    assert stored_codes(varve) == codes


def test_a_cell_of_several_lines_raises_no_doubt(varve):
    varve.write("f.csv", csv_of(['"one\ntwo"']))
    assert "--quotes" not in varve.run("import", "f.csv", "--table", "t").stderr
    assert stored_codes(varve) == ["one\ntwo"]


AMOUNTS = {"first": ["1.234,50"], "word": ["offen"], "clean": ["1.500", "2.000,75"]}


@pytest.mark.parametrize(
    "imports",
    [["first", "word clean"], ["first", "word+clean"], ["first word+clean"]],
    ids=["after a file of words", "beside a word", "in one import"],
)
def test_a_column_of_numbers_keeps_the_files_decimal_mark(varve, imports):
    for files in imports:
        for name in files.split():
            cells = [cell for part in name.split("+") for cell in AMOUNTS[part]]
            varve.write(name, "time;code\n" + "".join(f"2025-01-15 10:00;{c}\n" for c in cells))
        varve.run("import", *files.split(), "--table", "t")
    assert stored_codes(varve) == [1234.5, None, 1500, 2000.75]
    assert varve.value("SELECT max(_rest ->> 'code') FROM t") == "offen"


def test_a_word_in_one_file_does_not_spoil_the_booleans_of_the_next(varve):
    varve.configure(f"tables: {{t: {{{TIME}, columns: {{code: bool}}}}}}")
    varve.write("a.csv", csv_of(["maybe"]))
    varve.write("b.csv", csv_of(["true", "false"]))
    varve.run("import", "a.csv", "b.csv", "--table", "t")
    assert stored_codes(varve) == [None, True, False]
