"""PostgreSQL and PgBouncer on loopback. scripts/lib/postgres.sh installs them."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT, free_port, wait_until

USER = "varve"  # owns the database of that name, and has no other rights


def program(name):
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debians and debians[-1])
    assert initdb, "PostgreSQL is missing: run scripts/test"
    return Path(initdb).resolve().with_name(name)


def unprivileged(*command):
    """Neither server runs as root, and neither may outlive a test worker that crashes."""
    nobody = ("--reuid=nobody", "--regid=nogroup", "--clear-groups") if os.geteuid() == 0 else ()
    return ("setpriv", *nobody, "--pdeathsig=QUIT", *command)


def plain_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")}


class PostgresServer:
    """Runs for the length of a `with` block. Its owner `admin` has the same password as USER."""

    def __init__(self, directory):
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.log_path = directory / "postgres.log"
        self.process = None
        # Not in `directory`, which for root is closed to the user that the server runs as.
        self.home = Path(tempfile.mkdtemp(prefix="varve-postgres-"))
        if os.geteuid() == 0:
            shutil.chown(self.home, "nobody")

    def __enter__(self):
        try:
            (self.home / "password").write_text(self.password)
            (self.home / "password").chmod(0o644)
            options = ("-U", "admin", "--pwfile=password", "-A", "scram-sha-256", "--no-sync")
            command = unprivileged(program("initdb"), *options, "-E", "UTF8", "--no-locale", "data")
            done = subprocess.run(command, cwd=self.home, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            self.start()
            self.administer(f"CREATE ROLE {USER} LOGIN PASSWORD '{self.password}'")
            # Turkish orders text unlike its bytes, and has a lower-case I of its own.
            self.administer(
                f"CREATE DATABASE {USER} OWNER {USER} TEMPLATE template0 "
                "LOCALE_PROVIDER icu ICU_LOCALE 'tr-TR'"
            )
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.home)

    def start(self):
        options = ("-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-N", "200")
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                unprivileged(program("postgres"), "-D", "data", *options),
                cwd=self.home,
                env=plain_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        wait_until(self._is_ready, "PostgreSQL", seconds=120)

    def _is_ready(self):
        assert self.process.poll() is None, self.log_path.read_text()
        command = (program("pg_isready"), "-q", "-d", self.url(user="admin", database="postgres"))
        return subprocess.run(command, env=plain_environment()).returncode == 0

    def stop(self, how=signal.SIGINT):
        """SIGINT is an orderly shutdown. After SIGQUIT it has to recover, as after a crash."""
        if self.process is not None and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait()

    @contextmanager
    def stopped(self, how=signal.SIGINT):
        self.stop(how)
        yield
        self.start()

    def copy_data(self, source, target):
        subprocess.run(("cp", "-a", source, target), cwd=self.home, check=True)

    def url(self, schema=None, user=USER, database=USER, port=None):
        options = f"?options=-csearch_path%3D{schema}" if schema else ""
        address = f"127.0.0.1:{port or self.port}"
        return f"postgresql://{user}:{self.password}@{address}/{database}{options}"

    def administer(self, sql):
        return run_sql(self.url(user="admin", database="postgres"), sql)

    def new_catalog(self):
        return PostgresCatalog(self)

    @contextmanager
    def pooler(self, database):
        """The URL of a PgBouncer that deals out two connections, a transaction at a time."""
        port = free_port()
        binary = shutil.copy(ROOT / "build/peers/pgbouncer/usr/sbin/pgbouncer", self.home)
        settings = (
            f"[databases]\n{database} = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        for name, text in (("pooler.ini", settings), ("users", f'"{USER}" "{self.password}"\n')):
            (self.home / name).write_text(text)
            (self.home / name).chmod(0o644)
        url = self.url(database=database, port=port)
        with self.log_path.open("a") as log:
            process = subprocess.Popen(
                unprivileged(binary, "pooler.ini"), cwd=self.home, stderr=log
            )
        try:
            ask = (program("pg_isready"), "-q", "-d", url)
            wait_until(lambda: subprocess.run(ask).returncode == 0, "PgBouncer")
            yield url
        finally:
            process.kill()
            process.wait()


def run_sql(url, sql):
    command = (program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", url, "-c", sql)
    done = subprocess.run(command, env=plain_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class PostgresCatalog:
    """An empty schema, with the methods of harness.SqliteCatalog."""

    def __init__(self, server):
        self.schema = f"test_{secrets.token_hex(6)}"
        self.url = server.url(self.schema)
        self.execute(f"CREATE SCHEMA {self.schema}")

    def execute(self, sql):
        return run_sql(self.url, sql)

    def restore(self, dump_path):
        self.execute(f"\\include '{dump_path}'")

    def rows(self, sql):
        return json.loads(self.execute(f"SELECT json_agg(found) FROM ({sql}) AS found") or "[]")

    def table_names(self):
        sql = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        return {row["tablename"] for row in self.rows(sql)}

    def fingerprint(self):
        """Every write leaves a receipt."""
        return self.rows("SELECT * FROM receipts ORDER BY slot")

    def lose(self):
        self.execute(f"DROP SCHEMA {self.schema} CASCADE; CREATE SCHEMA {self.schema}")
