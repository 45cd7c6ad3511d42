"""Reads from a program's header where it can run, so that no package claims more than that."""

import struct
from dataclasses import dataclass
from pathlib import Path

from project import Refusal

ELF_MAGIC = b"\x7fELF"
ELF_CPUS = {62: "x64", 183: "arm64"}
ELF_INTERPRETER = 3

MACH_O_MAGIC = b"\xcf\xfa\xed\xfe"
MACH_O_CPUS = {0x01000007: "x64", 0x0100000C: "arm64"}
MACH_O_HEADER_BYTES = 32
# The load commands that give the oldest macOS, and where in each it stands.
MACH_O_VERSION_OFFSETS = {0x24: 8, 0x32: 12}


@dataclass(frozen=True)
class Executable:
    """`os` and `cpu` are in npm's words."""

    os: str
    cpu: str | None
    is_static: bool = False
    oldest_macos: int = 0


def inspect(path: Path) -> Executable:
    if not path.is_file():
        raise Refusal(f"{path} is missing")
    content = path.read_bytes()
    if content.startswith(ELF_MAGIC):
        return _elf(content)
    if content.startswith(MACH_O_MAGIC):
        return _mach_o(content)
    raise Refusal(f"{path} is not a program for Linux or macOS")


def _elf(content: bytes) -> Executable:
    (machine,) = struct.unpack_from("<H", content, 18)
    (table,) = struct.unpack_from("<Q", content, 32)
    entry_bytes, entries = struct.unpack_from("<HH", content, 54)
    kinds = [struct.unpack_from("<I", content, table + index * entry_bytes)[0] for index in range(entries)]
    return Executable("linux", ELF_CPUS.get(machine), is_static=ELF_INTERPRETER not in kinds)


def _mach_o(content: bytes) -> Executable:
    cpu, _, _, commands = struct.unpack_from("<4I", content, 4)
    start = MACH_O_HEADER_BYTES
    for _ in range(commands):
        kind, size = struct.unpack_from("<II", content, start)
        if kind in MACH_O_VERSION_OFFSETS:
            (version,) = struct.unpack_from("<I", content, start + MACH_O_VERSION_OFFSETS[kind])
            return Executable("darwin", MACH_O_CPUS.get(cpu), oldest_macos=version >> 16)
        start += size
    raise Refusal("a program for macOS does not say which version it needs")
