"""Varve on its own log and catalog, with its storage on S3 behind the proxy."""

import base64
import json
import random
import re
from contextlib import contextmanager

import pytest
from archive_helpers import TIME, archive, configure
from manual import example
from s3_proxy import S3Proxy
from s3_server import find_minio

CHECKS_KEYS = pytest.mark.skipif(not find_minio(), reason="moto checks no keys or checksums")
KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
NO_KEYS = dict.fromkeys(KEY_VARIABLES, "")


def variables_of(keys):
    return dict(zip(KEY_VARIABLES, keys, strict=True))


def noise(size_mib):
    """Records that take about this much room as Parquet."""
    dice = random.Random(size_mib)
    texts = (base64.b64encode(dice.randbytes(1 << 16)).decode() for _ in range(size_mib * 16))
    return [{"n": n, "t": TIME, "text": text} for n, text in enumerate(texts)]


class Lake:
    def __init__(self, varve, proxy):
        self.varve = varve
        self.proxy = proxy
        self.server = proxy.server
        self.location = self.server.new_location()
        varve.environment = proxy.environment() | {"AWS_PROFILE": ""}
        self.configure()

    def configure(self, s3=None, table="", top="", **options):
        self.varve.driver_settings = f"storage: {self.location}\ns3: {json.dumps(s3 or {})}\n"
        configure(self.varve, table, top=top, **options)

    def objects(self, folder="default/events/data"):
        return self.server.objects(f"{self.location}/{folder}")

    def round_trip(self, env=None):
        """Archive one more row, and read it back."""
        mark = random.getrandbits(40)
        self.varve.run("produce", "events", stdin=json.dumps({"t": TIME, "n": mark}), env=env)
        archive(self.varve, env=env)
        assert {"n": mark} in self.varve.rows("query", "SELECT n FROM events", env=env)

    def failure(self, *arguments, env=None):
        """The one line of a command's error, and its hint. Neither shows a secret."""
        done = self.varve.run(*arguments or ("archive", "--once"), env=env, code=None)
        assert done.returncode in (1, 2)
        assert re.fullmatch(r"error: .*\n(hint: .*\n)?", done.stderr), done.stderr
        variables = self.varve.environment | (env or {})
        for secret in filter(None, map(variables.get, KEY_VARIABLES)):
            assert secret not in done.stdout + done.stderr
        return done.stderr

    def documented_policy(self):
        text = example("production.md", "json policy")
        return json.loads(text.replace("lake/varve", self.location.removeprefix("s3://")))


@contextmanager
def lake_of(varve, server, tls=None):
    with S3Proxy(server, tls) as proxy:
        yield Lake(varve, proxy)
