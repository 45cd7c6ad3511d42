"""Builds sdc's npm packages, wheels and archives. It publishes nothing."""

import argparse
import sys
import tempfile
from pathlib import Path

import archive
import binaries
import executable
import notices
import npm
import wheels
from project import PROGRAMS, ROOT, TARGETS, Refusal, Target


def main() -> None:
    parser = argparse.ArgumentParser(prog="packaging/build", description=__doc__)
    parser.add_argument(
        "--target",
        action="append",
        choices=[*(target.triple for target in TARGETS), "all"],
        help="a platform to build for; may be repeated (default: this machine's)",
    )
    parser.add_argument(
        "--binaries", type=Path, metavar="DIR", help="pack the sdc and sdc-hook in DIR as they are"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", default=ROOT / "dist", help="default: dist")
    options = parser.parse_args()

    targets = choose(options.target or [])
    options.out.mkdir(parents=True, exist_ok=True)
    written = []
    for target in targets:
        if options.binaries:
            written += pack(target, options.binaries, options.out)
            continue
        with tempfile.TemporaryDirectory() as folder:
            binaries.build(target, Path(folder))
            written += pack(target, Path(folder), options.out)
    licences = notices.of_all_platforms()
    written += [npm.write_command(licences, options.out), npm.write_plugin(licences, options.out)]
    for path in written:
        print(path)


def choose(names: list[str]) -> list[Target]:
    if names:
        return [target for target in TARGETS if target.triple in names or "all" in names]
    native = [target for target in TARGETS if target.is_native]
    if not native:
        raise Refusal("sdc has no package for this machine; name a platform with --target")
    return native


def pack(target: Target, folder: Path, out: Path) -> list[Path]:
    for name in PROGRAMS:
        found = executable.inspect(folder / name)
        if (found.os, found.cpu) != (target.os, target.npm_cpu):
            raise Refusal(f"{folder / name} is not a program for {target.triple}")
    built = executable.inspect(folder / "sdc")
    licences = notices.of_programs(target, built)
    return [
        *archive.write(target, folder, licences, out),
        npm.write_platform(target, folder, licences, out),
        wheels.write(target, built, folder, licences, out),
    ]


if __name__ == "__main__":
    try:
        main()
    except (Refusal, OSError) as error:
        print(f"packaging/build: {error}", file=sys.stderr)
        sys.exit(2)
