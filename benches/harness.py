"""Times whole processes against each other.

    cases = [Case("cat", ["cat"], stdin=event), Case("sdc", [sdc, "hook"], stdin=event, env=env)]
    results = measure(cases)
    met = report(results, baseline="cat", targets={"sdc": 1.4})

Cases take turns in a shuffled order, so a change in the machine's load falls on all of them alike.
"""

import argparse
import contextlib
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Case:
    """One command to time."""

    name: str
    argv: Sequence[str | Path]
    stdin: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    """The whole environment: nothing is inherited."""
    cwd: Path | None = None
    before: Callable[[], object] | None = None
    """Called before each run, off the clock."""
    exits: Sequence[int] = (0,)
    """Any other exit status stops the benchmark, so that a failure is never timed as a result."""


@dataclass(frozen=True)
class Result:
    """The times of one case, in seconds, and its peak resident memory in bytes."""

    name: str
    times: Sequence[float]
    peak: int | None

    @property
    def median(self) -> float:
        return statistics.median(self.times)


@dataclass(frozen=True)
class Scratch:
    """An empty project, and an environment that points away from the real home."""

    root: Path
    project: Path
    env: dict[str, str]


@contextlib.contextmanager
def scratch() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="sdc-bench") as folder:
        root = Path(folder).resolve()
        for name in ("home", "tmp", "project"):
            (root / name).mkdir()
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(root / "home"),
            "SDC_HOME": str(root / "state"),
            "TMPDIR": str(root / "tmp"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        yield Scratch(root, root / "project", env)


def drop_from_cache(binary: Path) -> None:
    """Has `binary` read back from disk when it next runs, as it is after a restart.

    Linux maps a file that was just written in larger pieces than one that it read back from disk.
    """
    if sys.platform == "linux":
        with binary.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def copy(binary: Path, folder: Path, *, cached: bool) -> Path:
    """A copy of `binary`, either as it is just after an install or as it is after a restart."""
    folder.mkdir()
    path = Path(shutil.copy(binary, folder))
    if not cached:
        drop_from_cache(path)
    return path


def arguments(description: str | None, rounds: int = 1000) -> argparse.ArgumentParser:
    """A parser with what every benchmark takes: the binary as `sdc`, and `rounds`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sdc", type=lambda path: Path(path).resolve(strict=True), help="a release binary")
    parser.add_argument("--rounds", type=int, default=rounds, help=f"runs of each case (default {rounds})")
    return parser


def run(case: Case, *, output: Path | None = None, wrapper: Sequence[str] = ()) -> float:
    """Runs `case` once, and returns the seconds from its spawn to its exit."""
    if case.before:
        case.before()
    program = shutil.which(case.argv[0])
    if program is None:
        sys.exit(f"{case.name}: {case.argv[0]} is not a program")
    argv = [*wrapper, os.path.abspath(program), *map(str, case.argv[1:])]
    with (
        open(case.stdin or os.devnull, "rb") as source,
        open(output or os.devnull, "wb") as sink,
        contextlib.chdir(case.cwd or "."),
    ):
        streams = (source, sink, sink)
        actions = [(os.POSIX_SPAWN_DUP2, stream.fileno(), number) for number, stream in enumerate(streams)]
        start = time.perf_counter_ns()
        _, status = os.waitpid(os.posix_spawn(argv[0], argv, case.env, file_actions=actions), 0)
        elapsed = time.perf_counter_ns() - start
    if (code := os.waitstatus_to_exitcode(status)) not in case.exits:
        sys.exit(f"{case.name}: exit {code}\n{output.read_text(errors='replace') if output else ''}")
    return elapsed / 1e9


def printed(case: Case) -> str:
    """Runs `case` once, and returns both of its output streams, to check that it does the work."""
    with tempfile.NamedTemporaryFile() as file:
        run(case, output=Path(file.name))
        return Path(file.name).read_text(errors="replace")


def peak_memory(case: Case, runs: int = 3) -> int | None:
    """The highest peak resident memory of some runs, in bytes; None without GNU time.

    A child's own figure would count this interpreter's memory, which it shares until `exec`.
    """
    gnu_time = shutil.which("time" if sys.platform == "linux" else "gtime")
    if gnu_time is None:
        return None
    peaks = []
    with tempfile.NamedTemporaryFile() as file:
        for _ in range(runs):
            run(case, wrapper=[gnu_time, "--quiet", "--format=%M", f"--output={file.name}"])
            peaks.append(int(Path(file.name).read_text()) * 1024)
    return max(peaks)


def measure(
    cases: Sequence[Case], rounds: int = 1000, *, warmup: int = 3, memory: bool = True
) -> dict[str, Result]:
    """Runs every case once a round, and returns the results by name."""
    times: dict[str, list[float]] = {case.name: [] for case in cases}
    if len(times) != len(cases):
        raise ValueError("two cases have the same name")
    for case in list(cases) * warmup:
        printed(case)
    order = random.Random(0)
    for _ in range(rounds):
        for case in order.sample(cases, len(cases)):
            times[case.name].append(run(case))
    return {c.name: Result(c.name, times[c.name], peak_memory(c) if memory else None) for c in cases}


def report(results: Mapping[str, Result], baseline: str, targets: Mapping[str, float] | None = None) -> bool:
    """Prints a Markdown table of ratios to `baseline`, and returns whether every target was met."""
    targets = targets or {}
    ratios = {name: result.median / results[baseline].median for name, result in results.items()}
    missed = {name for name, most in targets.items() if ratios[name] > most}
    rows = [("Case", "Median", "Middle half", f"Ratio to {baseline}", "Peak memory", "Target")]
    for name, result in results.items():
        times = sorted(result.times)
        low, high = times[len(times) // 4], times[len(times) * 3 // 4]
        peak = "" if result.peak is None else f"{result.peak / 1e6:.1f} MB"
        target = f"{targets[name]}: {'MISSED' if name in missed else 'met'}" if name in targets else ""
        spread = f"{low * 1e3:.3f} to {high * 1e3:.3f}"
        rows.append((name, f"{result.median * 1e3:.3f} ms", spread, f"{ratios[name]:.2f}", peak, target))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")
    return not missed
