"""SIGHUP: a good file is taken up whole, and a bad one changes nothing."""

import pytest
from harness import wait_until
from server_controls import get, reload, scrape

OLD, NEW = "old-" + "0" * 28, "new-" + "1" * 28
EVENTS = "events: {aggregation.window-seconds: 1, columns: {n: long}}"


def settings(token=OLD, tables=EVENTS, rest=""):
    security = f"security: {{http: {{tokens: {{ops: {{token: {token}}}}}}}}}\n" if token else ""
    return f"{security}tables: {{{tables}}}\n{rest}"


def test_a_good_file_is_taken_up(varve):
    varve.configure(settings())
    server = varve.serve()
    tables = "events: {aggregation.window-seconds: 1, reject: [{when: n < 0, reason: negative}]}"
    varve.configure(
        settings(
            NEW,
            tables + ", more: {aggregation.window-seconds: 1}",
            "topics: {fresh: {partitions: 3}}\nallotment: 5GB\nlog_vacuum_schedule: off",
        )
    )
    assert reload(server).endswith("reloaded the settings")
    # From here on the commands can make nothing that the server has not.
    varve.configure("")
    assert get(server, "/metrics", OLD)[0] == 401
    samples = scrape(server, NEW)
    assert samples['topic_partitions{topic="fresh"}'] == 3
    assert samples["allotment_bytes"] == 5 * 10**9
    assert samples['reloads_total{outcome="done"}'] == 1
    assert 'vacuum_next_run_timestamp_seconds{vacuum="log_vacuum"}' not in samples

    varve.run("produce", "more", stdin='{"n": 1}\n')
    wait_until(lambda: varve.value("SELECT count(*) FROM more") == 1, "the new table's row")
    varve.run("produce", "events", stdin='{"n": -1}\n')
    [reject] = wait_until(lambda: varve.rows("rejects", "list", "events"), "the reject")
    assert "negative" in reject["reason"]
    server.stop()


def test_a_bad_file_changes_nothing(varve):
    varve.configure(settings())
    server = varve.serve()
    good = "early: {}, "
    bad_files = {
        "not valid YAML": settings(NEW, good + EVENTS, "topics: [unclosed"),
        '"allotmant"': settings(NEW, good + EVENTS, "allotmant: 1GB"),
        '"archive_memory" takes a restart': settings(NEW, good + EVENTS, "archive_memory: 1GB"),
        '"security.http.tokens" takes a restart': settings(None, good + EVENTS),
        "nonsense": settings(NEW, good + "events: {reject: [{when: nonsense(, reason: r}]}"),
        'column "n"': settings(NEW, good + "events: {columns: {n: bool}}"),
        "replica": settings(NEW, good + EVENTS, "topics: {x: {replication.factor: 3}}"),
    }
    for cause, text in bad_files.items():
        varve.configure(text)
        outcome = reload(server)
        assert "not reloaded" in outcome
        assert cause in outcome
    (varve.directory / "varve.yaml").unlink()
    assert "varve.yaml" in reload(server).partition("not reloaded")[2]

    assert get(server, "/metrics", NEW)[0] == get(server, "/metrics")[0] == 401
    assert scrape(server, OLD)['reloads_total{outcome="refused"}'] == len(bad_files) + 1
    assert [row["table"] for row in varve.rows("table", "list")] == ["events"]
    assert [row["topic"] for row in varve.rows("topic", "list")] == ["events"]
    assert OLD not in server.log()
    assert NEW not in server.log()
    server.stop()


@pytest.mark.parametrize("when", ["start", "reload"])
def test_the_risks_of_the_settings_are_logged(varve, when):
    risky = "topics: {t: {producer: {acks: 0}}}"
    varve.configure(risky if when == "start" else "")
    server = varve.serve()
    if when == "reload":
        varve.configure(risky)
        reload(server)
    wait_until(lambda: "acks-may-lose" in server.log(), "the finding")
