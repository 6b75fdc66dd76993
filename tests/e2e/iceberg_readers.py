"""Other people's Iceberg readers, and `varve query`, giving rows in one comparable form."""

import base64
import json
import operator
import os
from datetime import UTC, datetime
from functools import reduce

from harness import ROOT
from pyiceberg import expressions
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.table import StaticTable

os.environ["no_proxy"] = "127.0.0.1"


def comparable(rows):
    """Rows in the topic's order, with each value's type: 1, 1.0 and True are all different."""
    ordered = sorted(rows, key=operator.itemgetter("_offset", "id"))
    return [{name: repr(value) for name, value in row.items()} for row in ordered]


def arrow_rows(table):
    """The rows as `varve query --format json` spells them."""
    while (flat := table.flatten()).schema != table.schema:
        table = flat
    return [dict(spell(*cell) for cell in row.items()) for row in table.to_pylist()]


def spell(name, value):
    if isinstance(value, datetime):
        return name, value.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"
    if isinstance(value, bytes):
        try:
            return name, value.decode()
        except UnicodeDecodeError:
            return f"{name}_base64", base64.b64encode(value).decode()
    return name, value


def varve_condition(column, comparison, value):
    if value is None:
        return f'"{column}" {comparison} NULL'
    text = isinstance(value, str | datetime)
    literal = "'" + str(value).replace("'", "''") + "'" if text else json.dumps(value)
    return f'"{column}" {comparison} {literal}'


def rest_catalog(server):
    return RestCatalog("varve", uri=f"http://{server.http}/iceberg")


class PyIceberg:
    COMPARISONS = {
        "=": expressions.EqualTo,
        "<": expressions.LessThan,
        "<=": expressions.LessThanOrEqual,
        ">": expressions.GreaterThan,
        ">=": expressions.GreaterThanOrEqual,
        "IS": expressions.IsNull,
        "IS NOT": expressions.NotNull,
    }

    def by_path(self, folder):
        return StaticTable.from_metadata(str(folder))

    def through_rest(self, server, name):
        return rest_catalog(server).load_table(name)

    def scan(self, table, column, comparison, value):
        operands = () if value is None else (value,)
        return table.scan(self.COMPARISONS[comparison](column, *operands))

    def rows(self, table):
        return arrow_rows(table.scan().to_arrow())

    def ids_where(self, table, *condition):
        return self.scan(table, *condition).select("id").to_arrow()["id"].to_pylist()


class Spark:
    """One JVM. Its settings only keep it on loopback and in `directory`; none is about reading."""

    COMPARISONS = {
        "=": operator.eq,
        "<": operator.lt,
        "<=": operator.le,
        ">": operator.gt,
        ">=": operator.ge,
        "IS": lambda column, _: column.isNull(),
        "IS NOT": lambda column, _: column.isNotNull(),
    }

    def __init__(self, directory):
        from pyspark.sql import SparkSession  # installed by --long only

        jars = (ROOT / "build" / "spark").glob("iceberg-*.jar")
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {
            "spark.master": "local[2]",
            "spark.jars": ",".join(map(str, jars)),
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.local.dir": str(directory),
            "spark.sql.warehouse.dir": str(directory),
        }
        self.session = SparkSession.builder.config(map=settings).getOrCreate()

    def by_path(self, folder):
        return self.session.read.format("iceberg").load(str(folder))

    def attach(self, server):
        """Make the server a catalog, and return that catalog's name."""
        name = f"varve{server.port}"
        key = f"spark.sql.catalog.{name}"
        self.session.conf.set(key, "org.apache.iceberg.spark.SparkCatalog")
        self.session.conf.set(f"{key}.type", "rest")
        self.session.conf.set(f"{key}.uri", f"http://{server.http}/iceberg")
        return name

    def through_rest(self, server, name):
        return self.session.table(f"{self.attach(server)}.{name}")

    def rows(self, table):
        return arrow_rows(table.toArrow())

    def ids_where(self, table, column, comparison, value):
        member = reduce(operator.getitem, column.split("."), table)
        found = table.where(self.COMPARISONS[comparison](member, value))
        return [row.id for row in found.select("id").collect()]
