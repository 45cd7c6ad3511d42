"""What every package says about sdc, and the platforms that it is built for."""

import platform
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


class Refusal(Exception):
    """Something that the person who runs the build must put right."""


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


TARGETS = (
    Target("x86_64-unknown-linux-gnu", "linux", "x64", "x86_64"),
    Target("aarch64-unknown-linux-gnu", "linux", "arm64", "aarch64"),
    Target("x86_64-apple-darwin", "darwin", "x64", "x86_64"),
    Target("aarch64-apple-darwin", "darwin", "arm64", "arm64"),
)
