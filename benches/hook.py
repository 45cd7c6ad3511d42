"""The hook's decision, log append included, against `cat` reading the same event."""

import shutil
import sys
from collections.abc import Mapping

from events import Session, repository
from harness import Case, Scratch, arguments, copy, measure, report, scratch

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


def project(box: Scratch) -> None:
    """Makes the project a small repository with the policy."""
    repository(box, 0)
    (box.project / ".claude").mkdir()
    (box.project / ".claude/sdc.toml").write_text(POLICY)


def main() -> bool:
    options = arguments(__doc__, rounds=2000).parse_args()
    with scratch() as box:
        project(box)
        short, long = Session(options.sdc, box, "short"), Session(options.sdc, box, "long")
        write = {"file_path": str(box.project / "src/auth/login.py"), "content": "x = 1\n" * 300}
        for session in (short, long):
            session.launch(TASK)
            assert session.send(session.call("Write", write)) == ""
            assert "OUT_OF_SCOPE" in session.send(session.call("Write", {"file_path": "docs/a.md"}))
        long.grow(100_000)

        def case(
            name: str, argv: list[str], session: Session, tool: str, given: Mapping[str, object]
        ) -> Case:
            file = box.root / f"{name}.json"
            return Case(
                name, argv, file, session.env, box.project, lambda: file.write_text(session.call(tool, given))
            )

        hook = [str(copy(options.sdc, box.root / "old", cached=False)), "hook"]
        fresh = [str(copy(options.sdc, box.root / "new", cached=True)), "hook"]
        cases = [
            case("cat", ["cat"], short, "Write", write),
            case("Write", hook, short, "Write", write),
            case("Write, 100,000 records", hook, long, "Write", write),
            case("Write, just installed", fresh, short, "Write", write),
            case("Bash", hook, short, "Bash", {"command": LINE}),
        ]
        if shutil.which("rippy"):
            cases.append(case("rippy, Bash", ["rippy"], short, "Bash", {"command": LINE}))
        results = measure(cases, options.rounds)
        assert short.log().read_text().count('"ALLOWED"') > 2 * options.rounds
    fast = report(results, "cat", {"Write": 1.4, "Write, 100,000 records": 1.4, "Bash": 1.6})
    return fast and (results["Write"].peak or 0) <= 6e6


if __name__ == "__main__":
    sys.exit(not main())
