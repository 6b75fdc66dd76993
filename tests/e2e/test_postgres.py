"""The catalog in PostgreSQL, beside the embedded log and a directory."""

import json
import os
import signal
import socket
import subprocess

import pytest
from archive_helpers import TIME, archive, configure, part_folders, produce, send, stored
from harness import ROOT, free_port, wait_until
from postgres_proxy import fall_silent, lose_reply, lose_request, postgres_proxy
from postgres_server import PostgresServer
from vacuum_helpers import configure_eager

pytestmark = [pytest.mark.peers, pytest.mark.xdist_group("postgres")]

ANY_WRITE = "INSERT INTO receipts"
A_SWAP = "UPDATE parts SET retired_in"


def use_catalog(varve, location):
    varve.driver_settings = f'catalog: "{location}"\n'
    varve.configure(varve.settings)


@pytest.fixture
def varve(varve, postgres_server):
    varve.catalog = postgres_server.new_catalog()
    use_catalog(varve, varve.catalog.url)
    configure_eager(varve)
    return varve


def two_parts(varve):
    for n in range(2):
        archive(varve, [{"n": n}, "broken"])


def live_a_whole_life(varve):
    two_parts(varve)
    for command in ("merge", "vacuum", "verify", "status"):
        assert varve.run(command).stderr == ""
    assert stored(varve, "n") == [0, 1]
    assert len(part_folders(varve)) == 1


def test_the_conformance_suite(postgres_server):
    program = ROOT / "build/sanitize/tests/unit/table_catalog_peer_postgres"
    env = os.environ | {"VARVE_TEST_POSTGRES": postgres_server.url()}
    done = subprocess.run(program, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_pooler_may_stand_between(varve, postgres_server):
    postgres_server.administer("CREATE DATABASE pooled OWNER varve")
    with postgres_server.pooler("pooled") as url:
        use_catalog(varve, url)
        live_a_whole_life(varve)


@pytest.mark.sanitized
def test_a_worker_waits_for_its_own_connections_when_the_server_allows_no_more(
    varve, postgres_server
):
    password = f"PASSWORD '{postgres_server.password}'"
    postgres_server.administer(
        f"CREATE ROLE frugal LOGIN CONNECTION LIMIT 3 {password} IN ROLE varve"
    )
    use_catalog(varve, postgres_server.url(varve.catalog.schema, user="frugal"))
    configure(varve, "aggregation.window-seconds: 1")
    server = varve.serve()
    produce(server, [{"value": json.dumps({"t": TIME, "n": 0})}])
    wait_until(lambda: "committed: rows 1" in server.log(), "the flush")
    assert "too many connections" not in server.log()


def test_keywords_and_variables_name_the_same_catalog(varve, postgres_server):
    archive(varve, [{"n": 0}])
    variables = {
        "PGHOST": "127.0.0.1",
        "PGPORT": str(postgres_server.port),
        "PGUSER": "varve",
        "PGPASSWORD": postgres_server.password,
        "PGOPTIONS": f"-csearch_path={varve.catalog.schema}",
    }
    varve.environment = variables
    for location in ("postgresql://", "postgres:///varve", "dbname=varve sslmode=disable"):
        use_catalog(varve, location)
        assert varve.value("SELECT count(*) FROM events") == 1
    assert not (varve.data / "catalog.db").exists()


@pytest.mark.sanitized
def test_commits_whose_replies_are_all_lost_are_looked_up(varve, postgres_server):
    varve.run("table", "list")
    with postgres_proxy(postgres_server, ANY_WRITE, lose_reply) as proxy:
        use_catalog(varve, postgres_server.url(varve.catalog.schema, port=proxy.port))
        live_a_whole_life(varve)


def test_a_commit_that_never_arrived_is_not_run_again(varve, postgres_server):
    two_parts(varve)
    with postgres_proxy(postgres_server, A_SWAP, lose_request) as proxy:
        use_catalog(varve, postgres_server.url(varve.catalog.schema, port=proxy.port))
        assert "there is no sign of it" in varve.run("merge", code=1).stderr
    use_catalog(varve, varve.catalog.url)
    assert len(part_folders(varve)) == 2
    varve.run("verify")


def test_the_look_up_waits_for_a_commit_that_is_still_on_its_way(varve, postgres_server):
    def arrive_late(client, server, commit):
        client.shutdown(socket.SHUT_RDWR)
        wait_until(lambda: varve.catalog.rows("SELECT 1 FROM pg_locks WHERE NOT granted"), "it")
        lose_reply(client, server, commit)

    two_parts(varve)
    with postgres_proxy(postgres_server, A_SWAP, arrive_late) as proxy:
        use_catalog(varve, postgres_server.url(varve.catalog.schema, port=proxy.port))
        assert len(varve.rows("merge")) == 1
        assert len(part_folders(varve)) == 1


@pytest.mark.parametrize(
    "limit",
    ["%20-cidle_in_transaction_session_timeout%3D3s", pytest.param("", marks=pytest.mark.slow)],
)
def test_a_writer_that_freezes_holds_up_the_others_only_briefly(varve, postgres_server, limit):
    two_parts(varve)
    with postgres_proxy(postgres_server, A_SWAP, fall_silent) as proxy:
        use_catalog(varve, postgres_server.url(varve.catalog.schema, port=proxy.port) + limit)
        merge = varve.start("merge", stderr=subprocess.PIPE, text=True)
        assert proxy.struck.wait(120)
        use_catalog(varve, varve.catalog.url)
        archive(varve, [{"n": 2}])
        assert "idle-in-transaction" in merge.communicate(timeout=120)[1]
    assert stored(varve, "n") == [0, 1, 2]


@pytest.mark.sanitized
def test_a_server_outlives_a_crash_of_its_catalog(varve, tmp_path):
    with PostgresServer(tmp_path) as postgres:
        use_catalog(varve, postgres.url())
        configure(varve, "aggregation.window-seconds: 1")
        server = varve.serve()
        for n, how in enumerate((signal.SIGINT, signal.SIGQUIT)):
            send(varve, [{"n": n}])
            postgres.stop(how)
            postgres.start()
        wait_until(lambda: stored(varve, "n") == [0, 1], "the flushes")
        server.stop()
        varve.run("verify")


def test_a_lost_catalog_is_noticed_and_rebuilt_but_never_overwritten(varve, postgres_server):
    two_parts(varve)
    refusal = varve.run("catalog", "rebuild", code=1).stderr
    assert "never overwritten" in refusal
    varve.catalog.lose()
    warning = varve.run("table", "list", code=2).stderr
    assert "varve catalog rebuild" in warning
    assert varve.catalog.table_names() == set()
    varve.run("catalog", "rebuild")
    assert stored(varve, "n") == [0, 1]
    assert postgres_server.password not in refusal + warning + varve.run("logs").stdout


URL = "postgresql://varve:{password}@127.0.0.1:{port}/varve"


@pytest.mark.parametrize(
    ("location", "named"),
    [
        (URL.replace("{password}", "hush"), 'password authentication failed for user "varve"'),
        ("host=127.0.0.1 port={port} user=varve password=hush", "password authentication"),
        (URL.replace(":{password}", ""), "no password supplied"),
        (URL.replace("{port}", "{closed}"), "127.0.0.1:{closed}/varve: Connection refused"),
        (URL.replace("{port}", "{silent}"), "127.0.0.1:{silent}/varve: timeout expired"),
        (URL + "s", 'database "varves" does not exist'),
        (URL.removesuffix("varve") + "postgres", "permission denied for schema public"),
        (URL + "?options=-csearch_path%3Dnone", "no schema has been selected"),
        (URL + "?sslmode=require", "does not support SSL"),
        (URL.replace("{password}", "%hush"), "no valid PostgreSQL connection string"),
        ("postgresql://127.0.0.1:hush/hush@127.0.0.1/varve", "no valid PostgreSQL"),
        ("postgresql://varve:x@hush@127.0.0.1/varve?hostaddr=127.0.0.1&port={closed}", "no valid"),
        ("host=127.0.0.1 password=very hush", "no valid PostgreSQL connection string"),
    ],
)
def test_a_wrong_setting_is_named_in_one_line_without_the_password(
    varve, postgres_server, location, named
):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        facts = {
            "password": postgres_server.password,
            "port": postgres_server.port,
            "closed": free_port(),
            "silent": silent.getsockname()[1],
        }
        use_catalog(varve, location.format(**facts))
        done = varve.run("archive", "--once", code=None, env={"PGPASSFILE": "none"})
    assert done.returncode in (1, 2)
    error, hint = done.stderr.splitlines()
    assert named.format(**facts) in error
    assert hint.startswith("hint: ")
    assert "hush" not in done.stderr
    assert postgres_server.password not in done.stderr


def test_a_database_that_cannot_hold_every_name_is_refused(varve, postgres_server):
    postgres_server.administer("CREATE DATABASE old TEMPLATE template0 ENCODING 'LATIN1'")
    use_catalog(varve, postgres_server.url(database="old"))
    assert "LATIN1" in varve.run("table", "list", code=2).stderr
