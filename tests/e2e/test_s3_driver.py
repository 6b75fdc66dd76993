"""The store's conformance suite on S3."""

import subprocess

import pytest
from harness import ROOT

pytestmark = pytest.mark.peers


def test_the_conformance_suite_passes(s3_server):
    location = s3_server.new_location()
    done = subprocess.run(
        ROOT / "build" / "sanitize" / "tests" / "unit" / "table_store_peer_s3",
        env=s3_server.environment() | {"VARVE_TEST_S3": location},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert s3_server.unfinished_uploads(location) == []
