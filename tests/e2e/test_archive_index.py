"""Event times, the other attributes, and the files that a flush makes."""

import json

import pyarrow.parquet as pq
import pytest
from archive_helpers import (
    archive,
    configure,
    part_folders,
    produce,
    reasons,
    send,
    stored,
    stored_rows,
)
from harness import wait_until

TILE = "{name: tileId, type: heretile, zoom: 14, lat: 'at[1]', lon: 'at[0]'}"


def times(varve):
    return [time.isoformat() for time in stored(varve, "t")]


def test_a_record_without_a_time_is_a_reject_not_1970(varve):
    configure(varve)
    archive(
        varve,
        [
            "{}",
            {"t": None},
            {"t": "yesterday"},
            {"t": True},
            {"t": "03/04/2025 10:00"},
            {"t": 1e30},
        ],
    )
    assert part_folders(varve) == []
    found = reasons(varve)
    assert len(found) == 6
    assert all('"t"' in reason for reason in found)
    assert "day or the month" in found[4]


def test_times_keep_their_microseconds_in_any_zone(varve):
    configure(varve)
    spellings = [
        "03:17:37.260514+00:00",
        "03:17:37.260514Z",
        "03:17:37.260514+0000",
        "08:47:37.260514+05:30",
        "03:17:37.260514999Z",
    ]
    archive(varve, [{"t": f"2026-03-31T{spelling}"} for spelling in spellings])
    assert times(varve) == ["2026-03-31T03:17:37.260514+00:00"] * 5
    assert stored(varve, "_rest") == [None] * 4 + ['{"t":"2026-03-31T03:17:37.260514999Z"}']


def test_times_before_1970_round_down_in_utc(varve):
    configure(varve)
    archive(varve, [{"t": "1969-12-31T23:59:59Z"}], env={"TZ": "Asia/Kolkata"})
    assert [folder.parent.name for folder in part_folders(varve)] == ["1969-12-31"]
    assert varve.rows("table", "index", "events") == [
        {"t": "1969-12-31T23:50:00.000000Z", "rows": 1}
    ]


def test_an_attribute_from_another_field_keeps_that_field(varve):
    configure(
        varve,
        timewindow="{name: t, type: timewindow, duration: 1h, field: meta.sent,"
        " format: '%d.%m.%Y %H:%M', zone: Europe/Amsterdam}",
    )
    archive(varve, [{"t": "mine", "meta": {"sent": "01.07.2025 12:00"}}])
    [row] = stored_rows(varve)
    assert (times(varve), row["meta"], row["_rest"]) == (
        ["2025-07-01T10:00:00+00:00"],
        {"sent": "01.07.2025 12:00"},
        '{"t":"mine"}',
    )


def test_max_past_and_max_future_go_by_the_records_timestamp(varve):
    configure(
        varve,
        timewindow="{name: t, type: timewindow, duration: 10m, max_past: 1h, max_future: 60s}",
    )
    sent = 1_600_000_000
    server = varve.serve()
    produce(
        server,
        [
            {"value": json.dumps({"t": sent + late}), "timestamp": sent * 1000}
            for late in (-3601, -3600, 60, 61)
        ],
    )
    server.stop()
    assert stored(varve, "_offset") == [1, 2]
    past, future = reasons(varve)
    assert "max_past" in past
    assert "max_future" in future


def test_attribute_values_come_back_exactly(varve):
    configure(varve, index=["{name: kind, type: string}"])
    values = ["a/b", "%", "", "null", None, "..", "é", "x" * 300]
    archive(varve, [{"kind": value} for value in values])
    assert stored(varve, "kind") == values
    assert sorted(repr(key["kind"]) for key in varve.rows("table", "index", "events")) == sorted(
        map(repr, values)
    )
    for offset, value in enumerate(values):
        condition = "IS NULL" if value is None else f"= '{value}'"
        assert varve.value(f"SELECT _offset FROM events WHERE kind {condition}") == offset
    assert len(part_folders(varve)) == 1


def test_invalid_attributes_reject_and_missing_ones_are_null(varve):
    configure(varve, index=[TILE, "{name: line, type: int}", "{name: moving, type: bool}"])
    good = [
        {"at": [13.405, 52.52], "line": "12", "moving": True},
        {"at": ["180", "90"], "moving": "false"},
        {"at": [1]},
    ]
    bad = [{"at": [0, 90.1]}, {"at": ["east", 0]}, {"line": 1.5}, {"moving": 1}]
    archive(varve, good + bad)
    assert [(row["tileId"], row["line"], row["moving"]) for row in stored_rows(varve)] == [
        (377894444, 12, True),
        (313174698, None, False),
        (None, None, None),
    ]
    assert [reason.split(" which ")[1] for reason in reasons(varve)] == [
        "is not a latitude from -90 to 90",
        "is not a longitude from -180 to 180",
        "is not a 64-bit integer",
        "is not true or false",
    ]


def test_windows_and_keys_share_one_sorted_part(varve):
    configure(varve, index=["{name: kind, type: string}"])
    events = [
        ("01:59:59", "b"),
        ("02:00:02", "a"),
        ("01:59:58", "b"),
        ("02:00:01", "a"),
        ("01:59:59", "a"),
    ]
    archive(varve, [{"t": f"2025-01-15T{time}Z", "kind": kind} for time, kind in events])
    [folder] = part_folders(varve)
    assert sorted(file.name for file in folder.iterdir()) == [
        "data.parquet",
        "index.parquet",
        "manifest.json",
    ]
    assert pq.read_table(folder / "data.parquet")["_offset"].to_pylist() == [4, 2, 0, 3, 1]
    index = pq.read_table(folder / "index.parquet").to_pydict()
    assert (index["kind"], index["_first_row"], index["_row_count"]) == (
        ["a", "b", "a"],
        [0, 1, 3],
        [1, 2, 2],
    )


def test_one_record_then_silence_is_archived_when_the_window_ends(varve):
    configure(varve, "aggregation.window-seconds: 1")
    varve.serve()
    send(varve, [{"n": 1}])
    assert wait_until(lambda: stored(varve, "n"), "the flush") == [1]


def test_records_within_a_window_share_a_flush(varve):
    configure(varve, "aggregation.window-seconds: 3600")
    server = varve.serve()
    for n in range(5):
        send(varve, [{"n": n}])
    assert part_folders(varve) == []
    server.stop()
    assert len(part_folders(varve)) == 1
    assert stored(varve, "n") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("start", "expected"),
    [("earliest", [0, 1, 2]), ("latest", [2]), ("'2020-09-13T12:26:41Z'", [1, 2])],
)
def test_a_table_starts_where_it_is_told(varve, start, expected):
    server = varve.serve()
    produce(
        server, [{"value": '{"t": 0}', "timestamp": 1_600_000_000_000 + late} for late in (0, 1000)]
    )
    server.stop()
    configure(varve, f"start: {start}")
    archive(varve, [{"n": 2}])
    assert stored(varve, "_offset") == expected


def test_a_changed_index_is_refused_with_the_reason(varve):
    configure(varve, index=[TILE])
    archive(varve, [{"n": 1}])
    configure(varve, index=[TILE.replace("14", "12")])
    message = archive(varve, code=2).stderr
    assert all(text in message for text in ("tileId", "zoom 14", "zoom 12", "varve.yaml"))
