import json
import re
from itertools import groupby

from driver import Driver, ProcessMember, record_of, run


def parse(line):
    found = json.loads(line)
    flat = found.get("headers", [])
    headers = list(zip(flat[::2], flat[1::2], strict=True))
    place = (found["partition"], found["offset"], found["ts"])
    return record_of(found["key"], found["payload"], headers, *place)


def options_for(record):
    """Headers, and whether there are keys and whether empty means null, hold for a whole run."""
    options = [f"-H{name}={value}" for name, value in record["headers"]]
    options += ["-K|"] if record["key"] is not None else []
    return options + (["-Z"] if record["value"] is None else [])


def line_for(record):
    return ("" if record["key"] is None else record["key"] + "|") + (record["value"] or "") + "\n"


class Kcat(Driver):
    def __init__(self):
        super().__init__()
        self.kcat = ("kcat", "-b", self.address)
        self.reader = (*self.kcat, "-Jqu", "-Xcheck.crcs=true", "-Xfetch.wait.max.ms=100")

    def version(self):
        found = re.search(r"Version (\S+) .*(librdkafka \S+)", run("kcat", "-V"))
        return f"{found[1]} ({found[2]})"

    def produce(self, topic, codec, records):
        for options, alike in groupby(records, options_for):
            lines = "".join(map(line_for, alike))
            run(
                *self.kcat, "-P", "-t", topic, f"-Xcompression.codec={codec}", *options, stdin=lines
            )

    def read(self, topic, offset, count):
        output = run(*self.reader, "-C", "-t", topic, "-p", 0, "-o", offset, "-c", count)
        return [parse(line) for line in output.splitlines()]

    def offset_at(self, topic, timestamp):
        return int(run(*self.kcat, "-Q", "-t", f"{topic}:0:{timestamp}").split()[-1])

    def start_member(self, member, group, topic, cooperative):
        settings = (
            f"-Xclient.id={member}",
            f"-Xpartition.assignment.strategy={'cooperative-sticky' if cooperative else 'range'}",
            "-Xauto.offset.reset=earliest",
            "-Xheartbeat.interval.ms=200",
        )
        # Without -E it exits when it has no connection to any broker.
        return ProcessMember((*self.reader, *settings, "-E", "-G", group, topic), parse)


Kcat().serve()
