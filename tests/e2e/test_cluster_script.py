"""scripts/cluster, as a user runs it."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, ROOT

pytestmark = [pytest.mark.peers, pytest.mark.xdist_group("cluster"), pytest.mark.timeout(900)]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Script:
    def __init__(self, place, root=ROOT, path=os.environ["PATH"]):
        self.directory = place / "my cluster"
        self.root = root
        self.environment = os.environ | {"PATH": path, "VARVE_TEST_BINARY": str(BINARY)}

    def run(self, action, code=0):
        done = subprocess.run(
            (self.root / "scripts/cluster", action, self.directory.name),
            cwd=self.directory.parent,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    def try_out(self):
        """Up, the example that it prints, and down. Returns what `up` said."""
        try:
            said = self.run("up")
            ports = [int(port) for port in re.findall(r"127\.0\.0\.1:(\d+)", said)]
            assert [is_listening(port) for port in ports] == [True] * 5
            assert "already running" in self.run("up")
            example = "\n".join(line for line in said.splitlines() if line.startswith("  "))
            done = subprocess.run(
                ("bash", "-ec", example),
                cwd=self.directory.parent,
                env={"PATH": os.environ["PATH"]},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            assert " 88" in done.stdout
        finally:
            self.run("down")
        assert not any(is_listening(port) for port in ports)
        assert list(self.directory.iterdir()) == []
        return said


def test_it_starts_a_cluster_on_which_its_example_works(tmp_path):
    Script(tmp_path).try_out()


def test_it_touches_no_file_of_the_users(tmp_path):
    script = Script(tmp_path)
    script.directory.mkdir()
    (script.directory / "varve.yaml").write_text("mine")
    assert "is in the way" in script.run("up", code=1)
    assert "no cluster" in script.run("down")
    assert (script.directory / "varve.yaml").read_text() == "mine"
    assert "usage:" in script.run("sideways", code=2)


def path_without(names, folder):
    """A PATH with every program of this one but those."""
    folder.mkdir()
    for place in os.get_exec_path():
        for program in Path(place).glob("*"):
            if program.name not in names and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program)
    return str(folder)


@pytest.mark.slow
def test_with_no_minio_and_no_conda_it_takes_moto_and_says_so(tmp_path):
    """In a copy of the project that lacks only an S3 server, so this installs moto."""
    root = tmp_path / "project"
    for folder in ("scripts", "tests"):
        shutil.copytree(ROOT / folder, root / folder)
    (root / "build/peers").mkdir(parents=True)
    for installed in ("build/venv", "build/peers/java"):
        (root / installed).symlink_to(ROOT / installed)
    path = path_without({"minio", "micromamba", "mamba", "conda"}, tmp_path / "bin")
    said = Script(tmp_path, root, path).try_out()
    assert "moto stands in for S3" in said
    assert "(moto, not MinIO)" in said
