"""Collects what a sanitizer reports in any process that a test starts.

An exit code would not do: a server may be killed after its report, and a command may be expected
to fail.
"""

import os
import re

import pytest
from harness import BINARY, ROOT

SUPPRESSIONS = ROOT / "tests" / "sanitize" / "threads.supp"
# A process that is killed during its leak check leaves other words.
FINDING = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|runtime error: |CHECK failed")

IS_SANITIZED = BINARY.exists() and bool(re.search(rb"__[at]san_init", BINARY.read_bytes()))


def is_within_librdkafka(report):
    """A race between two of its own threads, which hand objects over by unseen atomics."""
    accesses = report.strip().split("\n\n")[:2]
    return "data race" in accesses[0] and all(
        set(re.findall(r"\(([\w-]+)[\w.]*\+0x\w+\)", stack)) == {"libtsan", "librdkafka"}
        for stack in accesses
    )


class Reports:
    def __init__(self, folder):
        self.folder = folder
        self.read_sizes = {}

    def environment(self):
        ours = {
            "ASAN_OPTIONS": "",
            "UBSAN_OPTIONS": "print_stacktrace=1",
            "TSAN_OPTIONS": f"suppressions='{SUPPRESSIONS}' second_deadlock_stack=1"
            " atexit_sleep_ms=0 exitcode=0",
        }
        return {
            name: f"{options} {os.environ.get(name, '')} log_path='{self.folder}/report'"
            for name, options in ours.items()
        }

    def require_none(self):
        """Of those since the last call. A server that tests share goes on writing its file."""
        texts = []
        for path in sorted(self.folder.iterdir()):
            added = path.read_bytes()[self.read_sizes.get(path, 0) :]
            self.read_sizes[path] = self.read_sizes.get(path, 0) + len(added)
            reports = re.split(r"(?m)^={18}$", added.decode(errors="replace"))
            texts += [report for report in reports if not is_within_librdkafka(report)]
        if findings := "\n".join(filter(FINDING.search, texts)):
            pytest.fail(findings, pytrace=False)
