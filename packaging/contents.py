"""The files of a package, and tarballs that are the same whenever their files are."""

import gzip
import io
import json
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from project import PROGRAMS, ROOT

# 1 January 2020, for every file. Some tools take a time of 0 for none.
FIXED_TIME = 1_577_836_800


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int = 0o644


Contents = Mapping[str, File]


def read(path: Path) -> File:
    return File(path.read_bytes(), 0o755 if path.stat().st_mode & 0o100 else 0o644)


def from_json(value: object) -> File:
    return File(json.dumps(value, indent=2).encode() + b"\n")


def sources(*names: str) -> dict[str, File]:
    """These files of the repository, and all that is in these folders of it."""
    found = {}
    for name in names:
        for path in [ROOT / name, *(ROOT / name).rglob("*")]:
            if path.is_file():
                found[str(path.relative_to(ROOT))] = read(path)
    return found


def programs(binaries: Path, prefix: str) -> dict[str, File]:
    return {prefix + name: File((binaries / name).read_bytes(), 0o755) for name in PROGRAMS}


def write_tarball(path: Path, top_folder: str, contents: Contents) -> Path:
    with (
        gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as tarball,
    ):
        for name, file in sorted(contents.items()):
            entry = tarfile.TarInfo(f"{top_folder}/{name}")
            entry.size = len(file.content)
            entry.mode = file.mode
            entry.mtime = FIXED_TIME
            tarball.addfile(entry, io.BytesIO(file.content))
    return path
