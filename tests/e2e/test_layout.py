"""The folders are the architecture: each may include only itself and those listed before it."""

import re

from harness import ROOT

FOLDERS = [
    "base",
    "config",
    "stream/wire",
    "stream/log",
    "stream/broker",
    "stream/client",
    "format/columns",
    "format/decode",
    "format/input",
    "format/parquet",
    "table/store",
    "table/catalog",
    "table/part",
    "table/iceberg",
    "jobs/sql",
    "jobs/rows",
    "jobs/query",
    "jobs/archive",
    "jobs/maintain",
    "jobs/plan",
    "app/service",
    "app/http",
    "app/cli",
]


def rank(path):
    folder = path.rpartition("/")[0]
    assert folder in FOLDERS, f"{path} is in no listed folder"
    return FOLDERS.index(folder)


def test_no_folder_includes_one_listed_after_it():
    source = ROOT / "src"
    includes = [
        (path.relative_to(source).as_posix(), header)
        for path in source.rglob("*.[ch]")
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE)
        if (source / header).exists() or (path.parent / header).exists()
    ]
    assert includes
    assert [(file, header) for file, header in includes if rank(header) > rank(file)] == []
