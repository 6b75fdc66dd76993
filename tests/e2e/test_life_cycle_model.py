"""Random work and crashes on one table, checked after every step against a dict."""

import datetime
import random
import signal

import pytest
from archive_helpers import configure, part_folders, send
from published import published_values, referenced_names, stored_names
from storage_paths import files_below

pytestmark = pytest.mark.both_drivers

SETTINGS = "ttl: 30d\nsnapshots: {max_count: 1}"
COMMIT = ["store.put", "store.put.reply", "catalog.commit", "catalog.commit.reply"]
PUBLISH = [f"publish.{step}" for step in ("claimed", "files", "metadata", "hint", "recorded")]


def points(job, *steps):
    return [f"{job}.{step}" for step in steps]


# Where each operation is killed, at least once in every run.
FAULT_POINTS = {
    "flush": [
        *points("flush", "reserve", "reserved", "part", "written", "committed"),
        *COMMIT,
        *PUBLISH,
        "publish.group",
    ],
    "widen": points("alter", "reserved", "part", "written", "committed"),
    "merge": [
        *points("merge", "reserved", "written", "committed"),
        *points("expiry", "planned", "committed"),
        *COMMIT,
        *PUBLISH,
    ],
    "delete": points("delete", "reserved", "part", "written", "committed"),
    "vacuum": [*points("vacuum", "planned", "cancelled", "released", "deleted"), "store.delete"],
    "repair": points("repair", "written", "committed"),
}


class Model:
    def __init__(self, varve, seed):
        self.varve = varve
        self.chance = random.Random(seed)
        self.table = {}  # n to its row
        self.topic = {}  # produced, and not yet archived
        self.is_old = set()
        self.produced = 0
        self.broken = 0
        self.column = 0  # the long column that records have now
        configure(
            varve,
            SETTINGS,
            ["{name: kind, type: string}"],
            "partition_vacuum_grace: 0s\ntopics: {events: {partitions: 2}}",
        )

    def produce(self, value=None):
        today = datetime.datetime.now(datetime.UTC).date()
        records = []
        for _ in range(self.chance.randint(2, 9)):
            self.produced += 1
            age_days = self.chance.choice([2, 2, 3, 90])
            row = {
                "n": self.produced,
                "kind": self.chance.choice(["a", "b", None]),
                f"v{self.column}": value or self.chance.randrange(100),
            }
            self.topic[self.produced] = {
                name: cell for name, cell in row.items() if cell is not None
            }
            if age_days > 30:
                self.is_old.add(self.produced)
            day = today - datetime.timedelta(age_days)
            records.append(row | {"t": f"{day}T{self.chance.randrange(24):02}:00:00Z"})
        if self.chance.random() < 0.3:
            self.broken += 1
            records.append("broken")
        send(self.varve, records)

    def read_table(self):
        rows = self.varve.query("SELECT * FROM events")
        found = {
            row["n"]: {k: v for k, v in row.items() if v is not None and k[0] in "nkv"}
            for row in rows
        }
        assert len(found) == len(rows)
        return found

    def run(self, arguments, point, outcome):
        """Run a command that makes the table `outcome`. A kill may leave it as it was instead."""
        env = {"VARVE_TEST_FAULTS": f"{point}=kill"} if point else None
        done = self.varve.run(*arguments, env=env, code=None)
        was_killed = done.returncode == -signal.SIGKILL
        assert was_killed or done.returncode == 0, done.stderr
        found = self.read_table()
        assert found == outcome or (was_killed and found == self.table), f"{arguments} at {point}"
        self.table = found
        return was_killed

    def archive(self, point):
        was_killed = self.run(["archive", "--once"], point, self.table | self.topic)
        self.topic = {n: row for n, row in self.topic.items() if n not in self.table}
        return was_killed

    def flush(self, point):
        self.produce()
        return self.archive(point)

    def widen(self, point):
        self.flush(None)
        self.produce(0.5)
        self.column += 1
        return self.archive(point)

    def merge(self, point):
        self.flush(None)
        return self.run(
            ["merge"], point, {n: row for n, row in self.table.items() if n not in self.is_old}
        )

    def delete(self, point):
        doomed = self.chance.sample(sorted(self.table), min(2, len(self.table)))
        where = f"n IN ({', '.join(map(str, doomed))})"
        outcome = {n: row for n, row in self.table.items() if n not in doomed}
        return self.run(["table", "delete", "events", "--where", where, "--yes"], point, outcome)

    def vacuum(self, point):
        if point:
            self.merge(None)
            self.flush("flush.written")
        return self.run(["vacuum"], point, self.table)

    def repair(self, point):
        before = set(part_folders(self.varve))
        self.flush(None)
        folder = max(set(part_folders(self.varve)) - before, key=lambda path: path.parent)
        (folder / self.chance.choice(["data.parquet", "index.parquet"])).unlink()
        env = {"VARVE_TEST_FAULTS": f"{point}=kill"} if point else None
        was_killed = self.varve.run("vacuum", env=env, code=None).returncode == -signal.SIGKILL
        self.vacuum(None)
        return was_killed

    def check_settled(self):
        self.merge(None)
        self.vacuum(None)
        varve = self.varve
        varve.run("verify")
        assert varve.rows("vacuum", "--dry-run") == []
        assert published_values(varve) == sorted(self.table)
        assert len(varve.rows("rejects", "list", "events")) == self.broken

        assert stored_names(varve) == referenced_names(varve)
        data = varve.storage / "default" / "events" / "data"
        live = part_folders(varve)
        assert len(live) == 2
        files = {
            folder / name
            for folder in live
            for name in ("data.parquet", "index.parquet", "manifest.json")
        }
        assert set(data.rglob("*")) == files | set(live) | {folder.parent for folder in live}

        # The reject file of a killed flush goes at the same age as any other.
        varve.configure(f"rejects_vacuum_max_age: 0s\n{varve.settings}")
        self.vacuum(None)
        varve.run("verify")
        assert files_below(varve.storage / "_rejects") == []


MORE_SEEDS = [pytest.param(n, marks=[pytest.mark.slow, pytest.mark.one_machine]) for n in (2, 3, 4)]


@pytest.mark.parametrize("seed", [1, *MORE_SEEDS])
@pytest.mark.heavy
def test_the_table_always_equals_the_model(varve, seed):
    model = Model(varve, seed)
    model.flush(None)
    steps = [
        (operation, point) for operation, names in FAULT_POINTS.items() for point in [*names, None]
    ]
    model.chance.shuffle(steps)
    for operation, point in steps:
        # What came before decides whether a step is reached, so it may take another go.
        attempts = (getattr(model, operation)(point) or point is None for _ in range(10))
        assert any(attempts), f"{operation} never reached {point}"
    model.check_settled()
