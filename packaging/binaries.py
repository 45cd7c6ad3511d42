"""Runs cargo for one target."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import ordering
from project import PROGRAMS, ROOT, Refusal, Target, require


def build(target: Target, folder: Path) -> None:
    """Puts the target's programs in `folder`."""
    if not target.is_native:
        built = _cross(target)
    else:
        # No flags, so that this shares its work with `cargo build --release` and `cargo install`.
        built = _cargo(["build"])
    for name in PROGRAMS:
        shutil.copy(built[name], folder)
    if target.is_native and target.os == "linux":
        _order_hook(folder)


def _cross(target: Target) -> dict[str, Path]:
    if target.os == "darwin":
        require("cargo-zigbuild")
        return _cargo(["zigbuild", "--target", target.triple])
    # zig cannot link glibc statically.
    require(target.linker)
    setting = f"CARGO_TARGET_{target.triple.upper().replace('-', '_')}"
    env = {f"{setting}_LINKER": target.linker, f"{setting}_RUSTFLAGS": "-C target-feature=+crt-static"}
    return _cargo(["build", "--target", target.triple], env=env)


def _order_hook(folder: Path) -> None:
    """Links the hook again, with the code that an ordinary call runs side by side."""
    require("valgrind")
    # Code that is never mapped costs nothing, so the ordered hook gains by being built less for size.
    quicker = 'profile.release.package.subagent-delegation-contract.opt-level="s"'
    link = ["rustc", "--bin", "sdc-hook", "--config", quicker]
    with_symbols = _cargo(link, ["-C", "strip=none"])["sdc-hook"]
    script = ordering.write_script(with_symbols, folder=with_symbols.parent)
    # With settings of its own, a package no longer has the profile's `strip`.
    ordered = _cargo(link, ["-C", "strip=symbols", "-C", f"link-arg=-T{script}"])["sdc-hook"]
    shutil.copy(ordered, folder)


def _cargo(
    command: Sequence[str], rustc_flags: Sequence[str] = (), env: Mapping[str, str] | None = None
) -> dict[str, Path]:
    """Makes a release build, and returns its programs by name."""
    words = ["cargo", *command, "--release", "--locked", "--message-format=json-render-diagnostics"]
    if rustc_flags:
        words += ["--", *rustc_flags]
    done = subprocess.run(
        words, cwd=ROOT, env={**os.environ, **(env or {})}, stdout=subprocess.PIPE, check=False
    )
    if done.returncode != 0:
        raise Refusal(f"`{' '.join(words)}` failed")
    messages = [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b"{")]
    paths = [Path(message["executable"]) for message in messages if message.get("executable")]
    return {path.name: path for path in paths}
