"""The wheels. They hold the same binaries as the other packages, as scripts, and no module."""

import base64
import hashlib
import stat
import time
import zipfile
from pathlib import Path

from contents import FIXED_TIME, File, programs, read
from executable import Executable
from project import DESCRIPTION, FILES, KEYWORDS, LICENSE, NOTICES, REPOSITORY, ROOT, VERSION, Target

# The crate's name belongs to the Python package that sdc replaces.
NAME = "sdc-cli"
STEM = f"{NAME.replace('-', '_')}-{VERSION}"


def write(target: Target, built: Executable, binaries: Path, notices: File, out: Path) -> Path:
    platforms = _platforms(target, built)
    contents = programs(binaries, f"{STEM}.data/scripts/")
    # uvx and `pipx run` run the script that has the package's name.
    contents[f"{STEM}.data/scripts/{NAME}"] = File((FILES / "sdc-cli").read_bytes(), 0o755)
    info = f"{STEM}.dist-info"
    contents[f"{info}/licenses/LICENSE"] = read(ROOT / "LICENSE")
    contents[f"{info}/licenses/{NOTICES}"] = notices
    contents[f"{info}/METADATA"] = _metadata()
    about = ["Wheel-Version: 1.0", "Generator: sdc", "Root-Is-Purelib: false"]
    contents[f"{info}/WHEEL"] = _lines([*about, *(f"Tag: py3-none-{name}" for name in platforms)])
    record = [f"{name},sha256={_digest(file)},{len(file.content)}" for name, file in contents.items()]
    contents[f"{info}/RECORD"] = _lines([*record, f"{info}/RECORD,,"])

    path = out / f"{STEM}-py3-none-{'.'.join(platforms)}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, file in contents.items():
            entry = zipfile.ZipInfo(name, time.gmtime(FIXED_TIME)[:6])
            entry.external_attr = (stat.S_IFREG | file.mode) << 16
            wheel.writestr(entry, file.content, zipfile.ZIP_DEFLATED)
    return path


def _platforms(target: Target, built: Executable) -> list[str]:
    if target.os == "darwin":
        return [f"macosx_{max(built.oldest_macos, 11)}_0_{target.wheel_cpu}"]
    if built.is_static:
        return [
            f"{system}_{target.wheel_cpu}" for system in ("manylinux2014", "manylinux_2_17", "musllinux_1_1")
        ]
    # It needs this machine's C library. pip installs such a wheel, and an index refuses it.
    return [f"linux_{target.wheel_cpu}"]


def _metadata() -> File:
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {NAME}",
        f"Version: {VERSION}",
        f"Summary: {DESCRIPTION}",
        f"Keywords: {','.join(KEYWORDS)}",
        f"License-Expression: {LICENSE}",
        "License-File: LICENSE",
        f"License-File: {NOTICES}",
        "Description-Content-Type: text/markdown",
    ]
    if REPOSITORY:
        fields.append(f"Project-URL: Source, {REPOSITORY}")
    return _lines([*fields, "", (ROOT / "README.md").read_text(encoding="utf-8")])


def _lines(lines: list[str]) -> File:
    return File("".join(f"{line}\n" for line in lines).encode())


def _digest(file: File) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(file.content).digest()).rstrip(b"=").decode()
