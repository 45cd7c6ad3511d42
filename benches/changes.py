"""Observing one unknown command against `git status` before and after it, and `audit` against `sha256sum`."""

import sys
import time
from pathlib import Path

from events import Session, repository
from harness import Case, arguments, measure, printed, report, scratch


def observing(sdc: Path, files: int, rounds: int) -> bool:
    with scratch() as box:
        repository(box, files)
        session = Session(sdc, box)
        session.launch('write = ["src/**"]\nforbid = [".env", "*.pem"]')
        # git reads a file again if it is as new as the index.
        time.sleep(1.1)
        start = time.perf_counter()
        assert session.send(session.call("Bash", {"command": "make"})) == ""
        print(
            f"\n{files} files; the first look, once for a project, took {time.perf_counter() - start:.2f} s"
        )

        def events() -> None:
            call = f"call{next(session.numbers)}"
            for name in ("PreToolUse", "PostToolUse"):
                (box.root / name).write_text(session.event(name, "Bash", {"command": "make"}, call))

        def around(name: str, before: str, command: str, after: str) -> Case:
            return Case(
                name, ["sh", "-ec", f"{before}; {command}; {after}"], None, session.env, box.project, events
            )

        pre, post = f"{sdc} hook < ../PreToolUse", f"{sdc} hook < ../PostToolUse"
        edit = "echo $$ > src/auth/login.py"
        cases = [
            around("git status", "git status --porcelain", edit, "git status --porcelain"),
            around("one file changes", pre, edit, post),
            around("nothing changes", pre, ":", post),
        ]
        results = measure(cases, rounds, memory=False)
        assert session.log().read_text().count('"Observed"') >= rounds
    return report(results, "git status", {"one file changes": 2, "nothing changes": 2})


def auditing(sdc: Path) -> bool:
    with scratch() as box:
        repository(box, 0)
        session = Session(sdc, box)
        session.launch('write = ["src/**"]')
        file = box.project / "src/auth/login.py"
        for tool, given in [
            ("Read", {"file_path": str(file)}),
            ("Write", {"file_path": str(file)}),
            ("Bash", {"command": "ls"}),
        ]:
            session.send(session.event("PreToolUse", tool, given, tool))
            file.write_text(file.read_text() + tool)
            session.send(session.event("PostToolUse", tool, given, tool))
        session.send(session.call("Write", {"file_path": "README.md"}))
        session.grow(1_000_000)
        audit = Case("sdc audit", [sdc, "audit"], env=box.env, cwd=box.project)
        assert "log verified: 1000000 records" in printed(audit)
        print(f"\nA million records, {session.log().stat().st_size / 1e6:.0f} MB")
        results = measure([Case("sha256sum", ["sha256sum", session.log()]), audit], 5, warmup=0)
    return report(results, "sha256sum", {"sdc audit": 5})


if __name__ == "__main__":
    options = arguments(__doc__, rounds=40).parse_args()
    sys.exit(
        not all(
            [
                *(observing(options.sdc, files, options.rounds) for files in (5000, 50_000)),
                auditing(options.sdc),
            ]
        )
    )
