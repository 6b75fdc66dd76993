"""Whichever values come first and give the columns their types, every value is kept."""

import json
import random
from decimal import Decimal

import pytest
from archive_helpers import archive, configure, stored_rows

NAMES = ["a", "A", "b", "c", "a.b", "_key", "", "é"]
VALUES = [
    *("1", "-7", "2.0", "0.5", "1e3", "1e400", "0.1234567890123456789012"),
    *("9007199254740993", "9007199254740993.0", '"9007199254740993"', "12345678901234567890123"),
    *('"x"', '"12"', '"007"', '"0.25"', '""', "true", "null", "[]", '[1, {"a":2}]', "{}"),
]


def random_object(chance, depth=0):
    def value():
        is_nested = depth < 3 and chance.random() < 0.3
        return random_object(chance, depth + 1) if is_nested else chance.choice(VALUES)

    names = chance.sample(NAMES, chance.randint(0, 4))
    return "{" + ",".join(f"{json.dumps(name)}:{value()}" for name in names) + "}"


def parse(text):
    return json.loads(text, parse_float=Decimal)


def member(container, name):
    return container.get(name) if isinstance(container, dict) else None


def is_kept(value, cell, rest):
    if value is None or value == rest:
        return True
    if isinstance(cell, str):
        return cell == value or parse(cell) == value
    if isinstance(value, dict) and (cell, rest) != (None, None):
        return all(is_kept(v, member(cell, k), member(rest, k)) for k, v in value.items())
    if cell is None or isinstance(cell, bool):
        return cell is value
    return Decimal(repr(cell)) == Decimal(value)


@pytest.mark.parametrize("seed", range(4))
def test_every_value_is_in_its_column_or_in_rest(varve, seed):
    configure(varve, timewindow="{name: t, field: _timestamp, type: timewindow, duration: 1h}")
    chance = random.Random(seed)
    records = [random_object(chance) for _ in range(200)]
    archive(varve, records[:5])
    archive(varve, records[5:])
    for record, row in zip(records, stored_rows(varve), strict=True):
        assert is_kept(parse(record), row, parse(row["_rest"] or "{}")), record


def test_numbers_in_a_string_column_are_not_quietly_ordered_as_text(varve):
    configure(varve)
    archive(varve, [{"speed": "n/a"}, {"speed": 100}, {"speed": 7}])
    count = "SELECT count(*) FROM events WHERE "
    for condition in ("speed > 50", "-1 < speed", "speed BETWEEN 50 AND 200"):
        assert "CAST" in varve.run("query", count + condition, code=2).stderr
    assert varve.value(count + "CAST(speed AS REAL) > 50") == 1
    assert varve.value(count + "speed = 7") == 1
