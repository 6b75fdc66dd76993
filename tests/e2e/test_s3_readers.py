"""PyIceberg and DuckDB read a table that is on S3."""

import duckdb
import pytest
from archive_helpers import archive
from fsspec.implementations.arrow import ArrowFSWrapper
from iceberg_readers import arrow_rows, comparable, rest_catalog
from pyarrow.fs import S3FileSystem
from pyiceberg.table import StaticTable
from s3_lake import lake_of
from s3_server import ACCESS_KEY, REGION, SECRET_KEY

pytestmark = pytest.mark.peers

SUMS = "SELECT count(*), sum(id), max(note) FROM {}"


def test_by_path_through_rest_and_as_parquet(varve, s3_server, monkeypatch):
    for name, value in s3_server.environment().items():
        monkeypatch.setenv(name, value)
    with lake_of(varve, s3_server) as lake:
        archive(varve, [{"id": n, "t": 1736935200 + n * 3600} for n in range(50)])
        archive(varve, [{"id": 50, "note": "é"}])
        varve.run("merge")
        sums = [tuple(varve.query(SUMS.format("events"))[0].values())]
        assert sums == [(51, 1275, "é")]
        columns = ("id", "t", "note", "_offset")
        expected = comparable(varve.query(f"SELECT {', '.join(columns)} FROM events"))

        by_path = StaticTable.from_metadata(
            f"{lake.location}/default/events",
            {"s3.endpoint": s3_server.endpoint, "s3.region": REGION},
        )
        through_rest = rest_catalog(varve.serve()).load_table("default.events")
        assert through_rest.config == {
            "client.region": REGION,
            "s3.endpoint": lake.proxy.endpoint,
            "s3.path-style-access": "true",
        }
        for table in (by_path, through_rest):
            rows = arrow_rows(table.scan(selected_fields=columns).to_arrow())
            assert comparable(rows) == expected
            assert table.scan().to_duckdb("events").sql(SUMS.format("events")).fetchall() == sums

        files = [part["path"] + "/data.parquet" for part in varve.rows("table", "parts", "events")]
    bucket = S3FileSystem(
        access_key=ACCESS_KEY,
        secret_key=SECRET_KEY,
        region=REGION,
        endpoint_override=s3_server.endpoint,
    )
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.register_filesystem(ArrowFSWrapper(bucket))
    sql = SUMS.format("read_parquet(?, union_by_name = true)")
    assert database.execute(sql, [files]).fetchall() == sums
