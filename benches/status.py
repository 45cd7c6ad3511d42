"""`sdc status` against the hook's decision on a Write, on a short log and on long ones."""

import os
import sys

from events import Session, repository
from harness import Case, arguments, copy, measure, printed, report, scratch

RECORDS = 100_000
OLD_SESSIONS = 100
# The log beyond the summary that the hook keeps is at most this long.
LONGEST_UNREAD = 16 << 10


def leave_most_unread(session: Session, write: dict[str, str]) -> None:
    """Makes calls until the hook has just renewed the summary, and then until it is about to again."""
    start = session.log().stat().st_size // LONGEST_UNREAD
    while session.log().stat().st_size < (start + 2) * LONGEST_UNREAD - 2000:
        session.send(session.call("Write", write))


def main() -> bool:
    parser = arguments(__doc__)
    parser.add_argument("--records", type=int, default=RECORDS, help="records in the long log")
    options = parser.parse_args()
    with scratch() as timed, scratch() as short, scratch() as long, scratch() as crowded:
        sdc = copy(options.sdc, timed.root / "bin", cached=False)
        hook = copy(options.sdc.with_name("sdc-hook"), timed.root / "hook", cached=False)
        write = {"file_path": "src/auth/login.py", "content": "x = 1\n" * 300}
        sessions = []
        for box in (timed, short, long, crowded):
            repository(box, 0)
            session = Session(sdc, box)
            session.launch("write = 'src/auth/**'")
            session.send(session.call("Write", write))
            assert "OUT_OF_SCOPE" in session.send(session.call("Write", {"file_path": "docs/a.md"}))
            sessions.append(session)
        on_hook, on_short, on_long, on_crowded = sessions

        def status(name: str, session: Session) -> Case:
            return Case(name, [sdc, "status"], env=session.env, cwd=session.box.project)

        # The hook did not write these records, so the first `status` has to read them all.
        on_long.grow(options.records)
        assert f"{options.records // 2 - 1} denied" in printed(status("first", on_long))
        leave_most_unread(on_long, write)
        for number in range(OLD_SESSIONS):
            old = on_crowded.log().parent.with_name(f"old{number}") / "audit.jsonl"
            old.parent.mkdir()
            old.write_bytes(on_crowded.log().read_bytes())
            os.utime(old, (0, 0))

        event = timed.root / "event.json"

        def next_call() -> None:
            event.write_text(on_hook.call("Write", write))

        cases = [
            Case("hook", [hook], event, on_hook.env, timed.project, next_call),
            status("status", on_short),
            status(f"status, {options.records:,} records", on_long),
            status(f"status, {OLD_SESSIONS} old sessions", on_crowded),
        ]
        assert printed(cases[1]) == printed(cases[3]) == "1 running · 1 denied\n"
        results = measure(cases, options.rounds)
    return report(results, "hook", {case.name: 1.25 for case in cases[1:3]})


if __name__ == "__main__":
    sys.exit(not main())
