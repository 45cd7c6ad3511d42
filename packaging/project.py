"""What every package says about sdc, and the platforms that it is built for."""

import platform
import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FILES = ROOT / "packaging/files"

_CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
NAME: str = _CRATE["name"]
VERSION: str = _CRATE["version"]
DESCRIPTION: str = _CRATE["description"]
LICENSE: str = _CRATE["license"]
KEYWORDS: list[str] = _CRATE["keywords"]
REPOSITORY: str | None = _CRATE.get("repository")

PROGRAMS = ("sdc", "sdc-hook")
NOTICES = "THIRD-PARTY-NOTICES.txt"


class Refusal(Exception):
    """Something that the person who runs the build must put right."""


def require(program: str) -> None:
    if shutil.which(program) is None:
        raise Refusal(f"{program} is not on PATH; docs/releasing.md says what each build needs")


@dataclass(frozen=True)
class Target:
    """One platform, as Rust, npm and Python each name it."""

    triple: str
    os: str
    npm_cpu: str
    wheel_cpu: str

    @property
    def is_native(self) -> bool:
        return self.os == platform.system().lower() and self.wheel_cpu == platform.machine()

    @property
    def linker(self) -> str:
        """The C compiler that links for it, if it is a Linux."""
        return "cc" if self.is_native else f"{self.wheel_cpu}-linux-gnu-gcc"


TARGETS = (
    Target("x86_64-unknown-linux-gnu", "linux", "x64", "x86_64"),
    Target("aarch64-unknown-linux-gnu", "linux", "arm64", "aarch64"),
    Target("x86_64-apple-darwin", "darwin", "x64", "x86_64"),
    Target("aarch64-apple-darwin", "darwin", "arm64", "arm64"),
)
