"""Files in storage by one set of methods, whether it is a directory or a bucket."""

import fnmatch
import shutil
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from types import SimpleNamespace
from xml.etree import ElementTree


@dataclass(frozen=True, order=True)
class S3Path:
    """What the tests use of pathlib.Path. A folder exists while it has an object."""

    key: PurePosixPath
    server: object = field(compare=False, repr=False)

    def __str__(self):
        return f"s3://{self.server.bucket}/{self.key}"

    def __truediv__(self, rest):
        return replace(self, key=self.key / rest)

    @property
    def name(self):
        return self.key.name

    @property
    def parts(self):
        return self.key.parts

    @property
    def parent(self):
        return replace(self, key=self.key.parent)

    def with_name(self, name):
        return self.parent / name

    def relative_to(self, folder):
        return self.key.relative_to(folder.key)

    def read_bytes(self):
        return self.server.get(str(self))

    def read_text(self):
        return self.read_bytes().decode()

    def write_bytes(self, content):
        self.server.put(str(self), content)

    def write_text(self, text):
        self.write_bytes(text.encode())

    def stat(self):
        return SimpleNamespace(st_size=len(self.read_bytes()))

    def unlink(self):
        assert self.is_file(), self
        self.server.delete(str(self))

    def is_file(self):
        return self.server.request("HEAD", str(self))[0] == 200

    def exists(self):
        return self.is_file() or bool(self.server.objects(str(self)))

    def tags(self):
        """The ETag of each object below, which is its MD5."""
        _, body = self.server.request("GET", query={"list-type": "2", "prefix": f"{self.key}/"})
        page = ElementTree.fromstring(body)
        assert page.findtext("{*}IsTruncated") == "false"
        return {e.findtext("{*}Key"): e.findtext("{*}ETag") for e in page.iterfind("{*}Contents")}

    def _below(self):
        files = [PurePosixPath(path) for path in self.server.objects(str(self))]
        return sorted({path for file in files for path in (file, *file.parents[:-1])})

    def rglob(self, pattern):
        return [self / path for path in self._below() if fnmatch.fnmatchcase(path.name, pattern)]

    def glob(self, pattern):
        depth = pattern.count("/") + 1
        return [self / p for p in self._below() if len(p.parts) == depth and p.match(pattern)]

    def iterdir(self):
        return self.glob("*")


def files_below(folder):
    if isinstance(folder, S3Path):
        return [folder / path for path in folder.server.objects(str(folder))]
    return [path for path in folder.rglob("*") if path.is_file()]


def remove_tree(folder):
    if not isinstance(folder, S3Path):
        return shutil.rmtree(folder)
    assert folder.exists(), folder
    for file in files_below(folder):
        file.unlink()


def copy_tree(source, target):
    """Either may be in a bucket. Returns the target."""
    if not isinstance(source, S3Path) and not isinstance(target, S3Path):
        return shutil.copytree(source, target, dirs_exist_ok=True)
    for file in files_below(source):
        copy = target / file.relative_to(source)
        if not isinstance(copy, S3Path):
            copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())
    return target
