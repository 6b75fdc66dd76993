"""The examples and the advice of docs/production.md."""

import shutil
import signal

import pytest
import strictyaml
from archive_helpers import archive, configure, part_folders, send, stored
from harness import wait_until
from iceberg_readers import Spark
from kafka_cluster import ON_KAFKA
from manual import example
from postgres_server import PostgresServer, run_sql
from published import published_values
from vacuum_helpers import configure_eager, folders_in_storage

pytestmark = list(ON_KAFKA)


@pytest.fixture
def varve(varve_on_servers):
    return varve_on_servers


def test_the_least_rights_in_postgresql_are_enough(varve, postgres_server):
    postgres_server.administer("CREATE DATABASE least")
    run_sql(
        postgres_server.url(user="admin", database="least"),
        "REVOKE ALL ON DATABASE least FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC;"
        + example("production.md", "sql postgresql").replace("DATABASE varve", "DATABASE least")
        + f"ALTER ROLE varve_worker PASSWORD '{postgres_server.password}'",
    )
    varve.use(catalog=postgres_server.url(user="varve_worker", database="least"))
    configure_eager(varve)
    for n in range(2):
        archive(varve, [{"n": n}, "broken"])
    for command in ("merge", "vacuum", "verify", "status"):
        assert varve.run(command).stderr == ""
    assert stored(varve, "n") == [0, 1]


def test_the_cron_job_vacuums_and_writes_no_local_file(varve):
    manifest = example("production.md", "yaml kubernetes")
    job = strictyaml.dirty_load(manifest, allow_flow_style=True).data
    [container] = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    [mount] = container["volumeMounts"]
    configure_eager(varve, top=example("production.md", "yaml", "partition_vacuum_schedule"))
    for n in range(2):
        archive(varve, [{"n": n}])
    varve.run("merge")

    _, *arguments = (word.replace(mount["mountPath"], ".") for word in container["command"])
    assert '"retired"' in varve.run(*arguments, env={"TMPDIR": "/nonexistent"}).stdout
    assert folders_in_storage(varve) == part_folders(varve)
    assert [path.name for path in varve.directory.iterdir()] == ["varve.yaml"]
    [status] = varve.rows("status")
    assert ["last_run" in schedule for schedule in status["schedules"]] == [True] * 3


@pytest.mark.slow
def test_a_catalog_that_went_back_in_time_is_noticed_and_rebuilt(varve, tmp_path):
    def archived(numbers):
        send(varve, [{"n": n} for n in numbers])
        wait_until(lambda: published_values(varve)[-1:] == numbers[-1:], "the snapshot")

    with PostgresServer(tmp_path) as postgres:
        varve.use(catalog=postgres.url())
        configure(
            varve,
            "aggregation.window-seconds: 1\ncolumns: {n: long}",
            top="partition_vacuum_grace: 0s",
        )
        worker = varve.serve()
        archived([0])
        with postgres.stopped():
            postgres.copy_data("data", "standby")
        archived([1, 2])
        with postgres.stopped(signal.SIGQUIT):
            shutil.rmtree(postgres.home / "data")
            postgres.copy_data("standby", "data")
        send(varve, [{"n": 3}])
        wait_until(lambda: "the storage is newer than the catalog" in worker.log(), "the report")
        assert "newer than the catalog" in varve.run("vacuum", code=None).stderr
        assert published_values(varve) == [0, 1, 2]
        worker.kill()

    varve.use(catalog=varve.catalog.url)
    varve.run("catalog", "rebuild")
    archive(varve)
    varve.run("vacuum")
    varve.run("verify")
    assert published_values(varve) == stored(varve, "n") == [0, 1, 2, 3]


@pytest.mark.slow
def test_spark_reads_the_bucket(varve, tmp_path):
    configure(varve)
    archive(varve, [{"speed": speed} for speed in (70, 90, 110)])
    spark = Spark(tmp_path)
    try:
        catalog = spark.attach(varve.serve())
        spark.session.conf.set(f"spark.sql.catalog.{catalog}.s3.endpoint", varve.s3.endpoint)
        table = spark.session.table(f"{catalog}.default.events")
        assert sorted(row.speed for row in table.where("speed > 80").collect()) == [90, 110]
    finally:
        spark.session.stop()
