"""The installed hook's decision, log append included, against `cat` reading the same event."""

import json
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from events import Session, repository
from harness import Case, Result, Scratch, arguments, drop_from_cache, measure, report, scratch

POLICY = """
[subagents]
forbid = [".env", ".env.*", "!.env.example", "*.pem", "secrets/**"]
[agents.worker]
write = ["**/*.py", "docs/**/*.md", "tests/**", "scripts/*.sh", "pyproject.toml"]
"""
TASK = """
write = ["src/auth/**", "tests/auth/**", "docs/auth/*.md", "src/{app,main}.py", "!src/auth/generated/**"]
"""
LINE = "cd src/auth && grep -n login login.py | head -20 && git diff --stat"

# The most that each case may take, in runs of `cat`.
TARGETS = {"Write": 1.6, "Write, 100,000 records": 1.6, "Bash": 1.8}
PACKAGED_TARGETS = {"Write": 1.4, "Write, 100,000 records": 1.4, "Bash": 1.6}
MOST_BYTES = 6e6


def project(box: Scratch) -> None:
    """Makes the project a small repository with the policy."""
    repository(box, 0)
    (box.project / ".claude").mkdir()
    (box.project / ".claude/sdc.toml").write_text(POLICY)


def install(sdc: Path, env: Mapping[str, str]) -> Path:
    """Runs `sdc install`, and returns the program that the client would run for each call."""
    # With no PATH it finds no client to ask for its version.
    printed = subprocess.check_output([sdc, "install", "--json"], env={**env, "PATH": ""})
    return Path(json.loads(printed)["hook"])


def main() -> bool:
    parser = arguments(__doc__, rounds=2000)
    parser.add_argument("--packaged", action="store_true", help="hold it to the targets for packaging/build")
    options = parser.parse_args()
    with scratch() as box:
        project(box)
        hook = install(options.sdc, box.env)
        fresh = install(options.sdc, {**box.env, "CLAUDE_CONFIG_DIR": str(box.root / "fresh")})
        short = Session(hook, box, "short")
        long = Session(hook, box, "long")
        write = {"file_path": str(box.project / "src/auth/login.py"), "content": "x = 1\n" * 300}
        for session in (short, long):
            session.launch(TASK)
            assert session.send(session.call("Write", write)) == ""
            assert "OUT_OF_SCOPE" in session.send(session.call("Write", {"file_path": "docs/a.md"}))
        long.grow(100_000)

        def case(name: str, program: str | Path, session: Session, tool: str) -> Case:
            file = box.root / f"{name}.json"
            given = write if tool == "Write" else {"command": LINE}
            return Case(
                name,
                [program],
                file,
                session.env,
                box.project,
                lambda: file.write_text(session.call(tool, given)),
            )

        cases = [
            case("cat", "cat", short, "Write"),
            case("Write", hook, short, "Write"),
            case("Write, 100,000 records", hook, long, "Write"),
            case("Write, just installed", fresh, short, "Write"),
            case("Bash", hook, short, "Bash"),
        ]
        if shutil.which("rippy"):
            cases.append(case("rippy, Bash", "rippy", short, "Bash"))
        drop_from_cache(hook)
        results = measure(cases, options.rounds)
        assert short.log().read_text().count('"ALLOWED"') > 3 * options.rounds

    targets = PACKAGED_TARGETS if options.packaged else TARGETS
    is_fast = report(results, "cat", targets)
    return is_small([results[name] for name in targets]) and is_fast


def is_small(results: list[Result]) -> bool:
    peaks = [result.peak for result in results if result.peak is not None]
    if not peaks:
        print("Memory was not measured: that needs GNU time.")
        return False
    met = max(peaks) <= MOST_BYTES
    print(
        f"Peak memory {max(peaks) / 1e6:.1f} MB, target {MOST_BYTES / 1e6} MB: {'met' if met else 'MISSED'}"
    )
    return met


if __name__ == "__main__":
    sys.exit(not main())
