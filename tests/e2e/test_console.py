"""The console in a browser, against a live server. Any complaint of the browser's fails a test."""

import csv
import re
import shutil
from pathlib import Path

import pytest
from console_browser import Console, chromium
from console_scene import MARKUP, ROWS, SETTINGS, fill
from harness import ROOT, Varve, json_lines
from kafka_cluster import ON_KAFKA
from playwright.sync_api import expect

pytestmark = pytest.mark.peers
# These share a browser and a server, which they leave as it is.
together = pytest.mark.xdist_group("console")

TOPIC_VIEWS = ("retention", "records", "what-if", "settings")
TABLE_VIEWS = ("rows", "schema", "parts", "rejects")
CLICKS = "partition_vacuum_grace: 0s\ntables: {clicks: {aggregation.window-seconds: 3600%s}}\n"


def routes(*names):
    return [
        *("", "topics", "tables", "sql", "vacuum"),
        *(f"topics/{name}/{view}" for name in names for view in TOPIC_VIEWS),
        *(f"tables/{name}/{view}" for name in names for view in TABLE_VIEWS),
    ]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    varve = Varve(tmp_path_factory.mktemp("console"))
    try:
        varve.configure(SETTINGS)
        varve.server = varve.serve()
        fill(varve, varve.server)
        yield varve
    finally:
        varve.close()


@pytest.fixture
def new_console(browser):
    opened = []

    def make(server, **options):
        opened.append(Console(browser, server, **options))
        return opened[-1]

    yield make
    complaints = [complaint for each in opened for complaint in each.complaints]
    for each in opened:
        each.page.close()
    assert complaints == []


@pytest.fixture
def console(new_console, scene):
    return new_console(scene.server)


def visit_all(console, names):
    for route in routes(*names):
        console.open(route)
        assert console.page.get_by_role("alert").all_inner_texts() == [], route
        assert console.page.locator(".injected, main script").count() == 0, route
        text = console.page.locator("main").text_content()
        assert not re.search(r"undefined|NaN|Infinity|\[object|Invalid Date", text), route
        assert console.page.evaluate("document.body.scrollWidth <= innerWidth"), route


def run_sql(console, sql):
    console.page.get_by_role("textbox", name="SQL").fill(sql)
    console.page.keyboard.press("Control+Enter")


@together
@pytest.mark.parametrize(
    ("theme", "width", "names"), [("light", 1280, ["telemetry", "notes"]), ("dark", 360, ["notes"])]
)
def test_every_page_loads_cleanly_and_fits(new_console, scene, theme, width, names):
    viewport = {"width": width, "height": 800}
    visit_all(new_console(scene.server, color_scheme=theme, viewport=viewport), names)


def test_no_script_parses_text_as_markup():
    sinks = r"innerHTML|outerHTML|insertAdjacentHTML|setHTML|document\.write|DOMParser|srcdoc"
    scripts = list((ROOT / "src/app/http/console").rglob("*.js"))
    assert scripts
    assert [path.name for path in scripts if re.search(sinks, path.read_text())] == []


@together
def test_the_overview_agrees_with_the_commands(console, scene):
    console.open("")
    expect(console.stat("Rows archived")).to_have_text(f"{ROWS + 5:,}")
    expect(console.stat("Rejects")).to_have_text("4")
    expect(console.panel("Storage")).to_contain_text("of 100 MB allotted")
    assert "unbounded-topic" in {risk["code"] for risk in scene.rows("check", code=1)}
    expect(console.panel("Open findings")).to_contain_text("notes unbounded-topic")
    expect(console.read_chart("Throughput", "End")).to_contain_text(
        re.compile(r"Produced[\d,.]+/s")
    )
    expect(console.read_chart("Archive lag", "Home")).to_contain_text("Furthest behind")


@together
def test_the_time_line_has_segments_limits_the_hold_and_groups(console, scene):
    console.open("topics/telemetry")
    chart = console.panel("Segments").locator(".chart")
    segments = list(scene.data.glob("**/telemetry*/**/*.log"))
    expect(chart.locator(".segment")).to_have_count(len(segments))
    expect(chart.get_by_text("age limit 1d")).to_be_visible()
    for text in ("size limit 600 kB", "hold: group billing", "billing", "alerts"):
        expect(chart.get_by_text(text, exact=True)).to_have_count(3)
    expect(console.read_chart("Segments", "Home")).to_contain_text("but heldOffsets0 to")

    console.page.get_by_label("Axis").select_option("offset")
    tick = chart.get_by_text("3,000", exact=True)
    expect(tick).to_be_visible()
    pointer = chart.locator("text:text-is('alerts')").first
    assert float(pointer.get_attribute("x")) == pytest.approx(float(tick.get_attribute("x")), abs=9)


@together
def test_records_are_paged_through(console):
    console.open("topics/telemetry/records")
    first_offset = console.table("Records").locator("tbody tr:first-child td:nth-child(2)")
    console.page.get_by_label("Partition").select_option("1")
    console.page.get_by_label("From").fill("70")
    console.page.keyboard.press("Enter")
    expect(first_offset).to_have_text("70")
    for label, offset in (("Newer", "120"), ("Older", "70"), ("Older", "20"), ("Older", "0")):
        console.button(label).press("Enter")
        expect(first_offset).to_have_text(offset)
        expect(console.button(label)).to_be_focused()
    expect(console.button("Older")).to_be_disabled()
    assert {row[0] for row in console.rows("Records")} == {"1"}

    console.page.get_by_label("From").fill(MARKUP)
    console.page.keyboard.press("Enter")
    expect(console.page.get_by_role("alert")).to_contain_text("<img class=injected")
    console.forgive("status of 400")


@together
def test_markup_stays_text_and_numbers_stay_whole(console):
    console.open("topics/notes/records")
    rows = console.rows("Records")
    assert {(row[3], row[4]) for row in rows} == {(MARKUP, f"1 header{MARKUP}: {MARKUP}")}
    assert [row[5] for row in rows[-2:]] == [MARKUP, "base64 //4A"]
    assert "a\\u202eb" in rows[3][5]
    console.page.get_by_text("long long").click()
    expect(console.page.locator("details[open] pre")).to_contain_text('  "big": 9007199254740995')

    console.open("topics/notes")
    assert MARKUP in [row[0] for row in console.rows("Groups")]
    console.panel("Segments").get_by_text("<img class=injected").wait_for()
    console.open("tables/notes/schema")
    assert console.rows("Reject rules") == [["n < 0", MARKUP]]

    console.open("tables/notes/rejects")
    assert [MARKUP, "2"] in [row[:2] for row in console.rows("Rejects by reason")]
    assert len(console.rows("Rejected records")) == 4
    console.button(MARKUP).click()
    expect(console.button("All reasons")).to_be_visible()
    assert [row[1] for row in console.rows("Rejected records")] == ["5", "6"]
    assert console.page.locator(".injected").count() == 0


@together
def test_what_if_follows_its_controls(console):
    console.open("topics/telemetry/what-if")
    box = console.page.get_by_role("textbox")
    for index, text in enumerate(("2", "1 GB", "4", "2MB/s")):
        box.nth(index).fill(text)
    # A partition takes 0.5 MB a second, and so fills 1 GB in 2,000 seconds.
    expect(console.stat("Records stay at least")).to_have_text("33m 20s")
    expect(console.stat("Limit reached first")).to_have_text("Size")
    expect(console.page.get_by_text("Keeping 2h takes 3.6 GB a partition")).to_be_visible()
    expect(console.page.get_by_text("the allotment is 100 MB")).to_be_visible()
    expect(console.read_chart("Size on disk", "End")).to_contain_text(re.compile(r"4(\.\d+)? GB"))
    expect(console.read_chart("Age of the oldest record", "End")).to_contain_text("record33m")

    console.page.get_by_role("slider", name="Bytes").press("End")
    expect(box.nth(1)).to_have_value("none")
    expect(console.stat("Records stay at least")).to_have_text("2h")
    expect(console.stat("Disk at any traffic")).to_have_text("No bound")
    box.nth(2).fill("many")
    expect(console.page.get_by_text("Expected a whole number")).to_be_visible()
    console.button("Reset").click()
    expect(box.nth(2)).to_have_value("3")
    expect(console.stat("Limit reached first")).to_have_text("Size")


@together
def test_a_table_s_charts_agree_with_sql(console, scene):
    console.open("tables/telemetry")
    windows = scene.query(
        "SELECT count(*) AS n FROM telemetry GROUP BY timewindow(eventTime, '10m')"
        " ORDER BY min(eventTime)"
    )
    expect(console.panel("Rows per window").locator(".bar")).to_have_count(len(windows))
    expect(console.read_chart("Rows per window", "End").locator("b")).to_have_text(
        f"{windows[-1]['n']:,}"
    )

    console.read_chart("Rows per tile", "Home", "Enter")
    expect(console.panel("Rows per tile")).to_contain_text("at zoom 10")
    console.settle()
    busiest = console.read_chart("Rows per tile", "Home")
    tile = busiest.locator("strong").inner_text().removeprefix("Tile ")
    rows = scene.value(f"SELECT count(*) FROM telemetry WHERE tileId = {tile}")
    expect(busiest.locator("b").first).to_have_text(f"{rows:,}")
    console.button("Show all").click()
    expect(console.panel("Rows per tile")).to_contain_text("at zoom 6")
    console.panel("Rows per tile").locator(".tile").first.click()
    expect(console.panel("Rows per tile")).to_contain_text("at zoom 10")

    console.open("tables/telemetry/schema")
    assert ["diag.temp", "double"] in [row[:2] for row in console.rows("Columns")]
    console.open("tables/telemetry/parts")
    parts = [
        [part["id"], f"{part['rows']:,}"] for part in scene.rows("table", "parts", "telemetry")
    ]
    assert [[row[0], row[3]] for row in console.rows("Live parts")] == parts
    expect(console.panel("Merges")).to_contain_text(
        re.compile(r"8,000 rows.* in \d+ parts.* in 1 part")  # retention can hasten a flush
    )


@together
def test_sql_gives_rows_their_cost_and_a_safe_csv(console):
    console.open("sql")
    run_sql(console, f'SELECT text AS "{MARKUP}", big FROM notes WHERE n <= 2 ORDER BY n')
    assert console.rows("Result") == [[MARKUP, "null"], ["=cmd|calc", "9007199254740993"]]
    expect(console.table("Result").locator("th").first).to_have_text(MARKUP)
    expect(console.panel("Result")).to_contain_text(re.compile(r"2 rows.*read [\d.]+ k?B of "))
    with console.page.expect_download() as download:
        console.button("Download CSV").click()
    saved = list(csv.reader(Path(download.value.path()).read_text().splitlines()))
    assert saved == [[MARKUP, "big"], [MARKUP, ""], ["'=cmd|calc", "9007199254740993"]]

    run_sql(console, "SELECT seq FROM telemetry")
    expect(console.panel("Result")).to_contain_text("Only the first 1,000 rows")
    with console.page.expect_download() as download:
        console.button("Download CSV").click()
    assert len(Path(download.value.path()).read_text().splitlines()) == ROWS + 1

    run_sql(console, "SELECT nonsense FROM notes")
    expect(console.page.get_by_role("alert")).to_contain_text("nonsense")
    console.forgive("status of 400")
    run_sql(
        console, "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT max(n) FROM r"
    )
    expect(console.button("Cancel")).to_be_visible()
    console.page.keyboard.press("Escape")
    expect(console.page.get_by_text("The query was cancelled")).to_be_visible()


@together
def test_the_keyboard_is_enough_and_the_theme_is_kept(console):
    def tab_to(target):
        for _ in range(20):
            console.page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                console.page.keyboard.press("Enter")
                console.settle()
                return
        pytest.fail(f"Tab does not reach {target}")

    console.open("")
    for name in ("Tables", "notes", "Query"):
        tab_to(console.page.get_by_role("link", name=name, exact=True).first)
        expect(console.page.locator("h1")).to_have_text("SQL" if name == "Query" else name)
        expect(console.page.locator("h1")).to_be_focused()
        console.settle()
    tab_to(console.button("Run"))
    assert len(console.rows("Result")) == 5

    body = console.page.locator("body")
    expect(body).to_have_css("background-color", "rgb(245, 246, 247)")
    console.page.get_by_label("Theme").press("End")
    console.page.reload()
    expect(body).to_have_css("background-color", "rgb(15, 20, 23)")
    expect(console.page.get_by_role("textbox", name="SQL")).to_have_value(re.compile('"notes"'))


@together
def test_flush_merge_and_vacuum_ask_before_they_delete(new_console, varve):
    settings = ", snapshots: {max_count: 1}, index: [{name: t, type: timewindow, duration: 10m}]"
    varve.configure(CLICKS % settings)
    console = new_console(varve.serve())
    console.open("tables/clicks")
    for rows, time in enumerate(("2025-01-15T10:00:00Z", "2025-01-15T10:10:00Z", "2019-01-01"), 1):
        varve.run("produce", "clicks", stdin=json_lines([{"t": time}]))
        console.button("Flush").click()
        expect(console.stat("Rows")).to_have_text(str(rows))
        console.settle()
    # Six years do not fit at ten minutes to a bar, so a bar opens.
    expect(console.panel("Rows per window")).to_contain_text("2018-12")
    console.read_chart("Rows per window", "End", "Enter")
    expect(console.panel("Rows per window")).to_contain_text("10:20:00 UTC, 10m to a bar")

    console.button("Merge…").click()
    assert [row[:3] for row in console.rows("Plan")] == [["2025-01-15", "would merge", "2"]]
    console.page.keyboard.press("Escape")
    console.settle()
    assert len(varve.rows("table", "parts", "clicks")) == 3
    console.button("Merge…").click()
    console.button("Merge").click()
    expect(console.stat("Parts")).to_have_text("2")

    console.open("vacuum")
    console.button("Dry run").click()
    retired = [Path(row[1]) for row in console.rows("Findings") if row[0] == "retired"]
    assert [path.exists() for path in retired] == [True, True]
    expect(console.panel("History")).to_contain_text("No vacuum has run yet")
    console.button("Run…").click()
    console.button("Vacuum").click()
    expect(console.panel("History")).to_contain_text("retired: 2")
    assert [path.exists() for path in retired] == [False, False]

    varve.run("topic", "delete", "clicks", "--yes")
    shutil.rmtree(varve.rows("table", "parts", "clicks")[0]["path"])
    console.button("Run…").click()
    expect(console.table("Findings")).to_contain_text("would mark lost")
    expect(console.panel("Run now").get_by_role("alert")).to_be_visible()
    expect(console.page.get_by_role("dialog")).to_have_count(0)
    console.forgive("Failed to load resource")


@together
def test_a_token_is_asked_for_and_a_read_only_one_changes_nothing(new_console, varve):
    viewer = "viewer: {token: look-but-do-not-touch}"
    admin = "admin: {token: do-as-you-please, access: full}"
    varve.configure(CLICKS % "" + f"security:\n  http:\n    tokens: {{{viewer}, {admin}}}\n")
    console = new_console(varve.serve())

    def sign_in(token):
        expect(console.page.get_by_label("Token")).to_be_focused()
        console.page.keyboard.insert_text(token)
        console.page.keyboard.press("Enter")

    console.open("vacuum")
    sign_in("wrong €")
    expect(console.page.get_by_role("alert")).to_contain_text("does not accept that token")
    sign_in("look-but-do-not-touch")
    expect(console.button("Dry run")).to_be_disabled()
    console.page.reload()
    expect(console.page.get_by_text("viewer, read-only")).to_be_visible()
    console.settle()
    console.forgive("status of 401")
    visit_all(console, ["clicks"])
    expect(console.button("Flush")).to_be_disabled()

    console.button("Sign out").click()
    assert console.page.evaluate("sessionStorage.length + localStorage.length") == 0
    sign_in("do-as-you-please")
    expect(console.button("Flush")).to_be_enabled()


@together
def test_many_partitions_are_drawn_a_few_at_a_time(new_console, varve):
    console = new_console(varve.serve())
    varve.run("topic", "create", "wide", "--partitions", 10)
    keyed = json_lines({"id": n} for n in range(200))
    varve.run("produce", "wide", "--key", "id", stdin=keyed)
    console.open("topics/wide")
    lanes = console.panel("Segments").locator(".name")
    expect(lanes).to_have_text([f"P{n}" for n in range(8)])
    console.page.get_by_role("combobox", name="Partitions").select_option(index=1)
    expect(lanes).to_have_text(["P8", "P9"])
    console.panel("Segments").locator(".segment").last.hover()
    expect(console.page.locator(".tooltip")).to_contain_text("Partition 9: kept by the limits")


@together
def test_nothing_there_and_a_server_that_goes(new_console, varve):
    server = varve.serve()
    console = new_console(server)
    for route, text in (
        ("topics", "No topics yet"),
        ("nowhere/%zz", "No such page"),
        ("topics/%3Cb%3Eabsent", "<b>absent"),
        ("tables/absent", 'table "absent"'),
        ("", "No tables yet"),
    ):
        console.open(route)
        expect(console.page.locator("main")).to_contain_text(text, ignore_case=True)
    expect(console.page.get_by_text("Healthy")).to_be_visible()
    server.stop()
    expect(console.page.get_by_role("alert").first).to_contain_text("cannot be reached")
    expect(console.page.get_by_text("Healthy")).to_have_count(0)
    console.forgive("Failed to load resource")


@pytest.mark.slow
@pytest.mark.parametrize("varve", [pytest.param("servers", marks=ON_KAFKA)], indirect=True)
def test_every_page_on_kafka_s3_and_postgres(new_console, varve):
    varve.configure(CLICKS % "")
    varve.run("produce", "clicks", stdin=json_lines({"n": n} for n in range(10)))
    varve.run("archive", "--once")
    console = new_console(varve.serve())
    visit_all(console, ["clicks"])
    console.open("topics/clicks")
    expect(console.read_chart("Segments", "Home")).to_contain_text("Offsets0 to")
