"""Inferring a command's changes against `git status` before and after it, and `audit` against `sha256sum`."""

import json
import random
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from events import Session, repository
from harness import Case, Scratch, arguments, measure, printed, report, scratch

TERMS = 'write = ["src/**"]\nforbid = [".env", "*.pem"]'
MOST_KEPT = 10e6
MOST_AUDIT_MEMORY = 200e6
# What sdc copies of a checkout's large uncommitted files, so that a script's change to one can be undone.
COPIED_ASSETS = 64 << 20
# Half of the hook's deadline.
MOST_HOOK_SECONDS = 10


def kept_bytes(box: Scratch) -> int:
    files = Path(box.env["SDC_HOME"]).glob("projects/*/history/**/*")
    return sum(file.stat().st_size for file in files if file.is_file())


def inferring(sdc: Path, files: int, rounds: int) -> bool:
    """One unknown command in a clean repository: the first that sdc sees there, and a later one."""
    with scratch() as box:
        repository(box, files)
        session = Session(sdc, box)
        session.launch(TERMS)
        # git reads a file again if it is as new as the index.
        time.sleep(1.1)
        subprocess.run(["git", "status"], cwd=box.project, env=box.env, check=True, capture_output=True)

        def events() -> None:
            call = f"call{next(session.numbers)}"
            for name in ("PreToolUse", "PostToolUse"):
                (box.root / name).write_text(session.event(name, "Bash", {"command": "make"}, call))

        def forget() -> None:
            events()
            for history in Path(box.env["SDC_HOME"]).glob("projects/*/history"):
                shutil.rmtree(history)

        def around(name: str, before: str, command: str, after: str, first: bool = False) -> Case:
            line = f"{before}; {command}; {after}"
            return Case(
                name, ["sh", "-ec", line], None, session.env, box.project, forget if first else events
            )

        status = "git status --porcelain"
        pre, post = f"{sdc} hook < ../PreToolUse", f"{sdc} hook < ../PostToolUse"
        print(f"\n{files} files")
        cases = [around("git status", status, ":", status), around("the first look", pre, ":", post, True)]
        met = report(measure(cases, max(rounds // 4, 3), memory=False), "git status", {"the first look": 4})
        kept = kept_bytes(box)
        print(f"It keeps {kept / 1e6:.1f} MB; under {MOST_KEPT / 1e6:.0f}: {verdict(0 < kept < MOST_KEPT)}")

        edit = "echo $$ > src/auth/login.py"
        cases = [
            around("git status", status, edit, status),
            around("one file changes", pre, edit, post),
            around("nothing changes", pre, ":", post),
        ]
        results = measure(cases, rounds, memory=False)
        log = session.log().read_text()
        assert log.count('"Observed"') >= rounds and '"NotSeen"' not in log
    later = report(results, "git status", {"one file changes": 2, "nothing changes": 2})
    return met and later and 0 < kept < MOST_KEPT


def ten_agents(sdc: Path, files: int, rounds: int) -> bool:
    """Ten agents run scripts in one checkout as fast as they can, each writing in its own folder."""
    with scratch() as box:
        repository(box, files)
        sessions = [Session(sdc, box, agent=f"a{number}") for number in range(10)]
        for session in sessions:
            (box.project / session.agent).mkdir()
            session.launch(f'write = ["{session.agent}/**"]')

        def work(session: Session) -> tuple[list[float], list[str]]:
            times, replies = [], []
            for number in range(rounds):
                for name in ("PreToolUse", "PostToolUse"):
                    event = session.event(name, "Bash", {"command": "make"}, f"{session.agent}-{number}")
                    start = time.perf_counter()
                    replies.append(session.send(event))
                    times.append(time.perf_counter() - start)
                    if name == "PreToolUse":
                        (box.project / session.agent / str(number)).write_text(f"{number}\n")
            return times, [reply for reply in replies if reply]

        with ThreadPoolExecutor(len(sessions)) as pool:
            done = list(pool.map(work, sessions))
        records = [json.loads(line) for line in sessions[0].log().read_text().splitlines()]
    times = [seconds for own, _ in done for seconds in own]
    troubles = [reply for _, replies in done for reply in replies]
    troubles += troubles_in(records)
    right = {
        change["path"]
        for record in records
        for change in record.get("changes", [])
        if change["path"].startswith(f"{record['agent']}/")
    }
    p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
    print(f"\nTen agents, {files} files, {len(times)} hook calls")
    print(f"Median {statistics.median(times) * 1e3:.0f} ms, p99 {p99 * 1e3:.0f} ms")
    print(f"{len(troubles)} time-outs or other warnings; none: {verdict(not troubles)}", *troubles[:3])
    print(f"{len(right)} of {10 * rounds} writes have their author: {verdict(len(right) == 10 * rounds)}")
    return not troubles and len(right) == 10 * rounds


def editing(sdc: Path, edits: int) -> bool:
    """What is kept of many edits to a file of 1 MB."""
    with scratch() as box:
        repository(box, 0)
        session = Session(sdc, box)
        session.launch(TERMS)
        order = random.Random(0)
        lines = [f"value_{number} = {order.getrandbits(64)}\n" for number in range(30_000)]
        file = box.project / "src/table.py"
        file.write_text("".join(lines))
        for number, old in enumerate(order.sample(lines, edits)):
            given = {"file_path": str(file), "old_string": old, "new_string": f"# {old}"}
            session.send(session.event("PreToolUse", "Edit", given, f"edit{number}"))
            file.write_text(file.read_text().replace(old, f"# {old}"))
            session.send(session.event("PostToolUse", "Edit", given, f"edit{number}"))
        assert session.log().read_text().count('"source":"tool"') == edits
        kept = kept_bytes(box)
        print(f"\n{edits} edits of a file of {file.stat().st_size / 1e6:.1f} MB keep {kept / 1e6:.1f} MB")
        print(f"Under {MOST_KEPT / 1e6:.0f}: {verdict(kept < MOST_KEPT)}")
    return kept < MOST_KEPT


def assets(sdc: Path, megabytes: int, *, committed: bool) -> bool:
    """Unknown commands in a checkout with that many files of 1 MB, which do not compress."""
    with scratch() as box:
        order = random.Random(0)
        if not committed:
            repository(box, 100)
        (box.project / "src/assets").mkdir(parents=True)
        for number in range(megabytes):
            (box.project / f"src/assets/{number}.png").write_bytes(order.randbytes(1_000_000))
        if committed:
            repository(box, 100)
        session = Session(sdc, box)
        session.launch(TERMS)

        # Each command writes one file. There are enough of them to show copying that goes on and on.
        written = [f"src/out{number}.txt" for number in range(20)] + ["src/assets/0.png"]
        times, replies = [], []
        for path in written:
            for name in ("PreToolUse", "PostToolUse"):
                event = session.event(name, "Bash", {"command": "make"}, path)
                start = time.perf_counter()
                replies.append(session.send(event))
                times.append(time.perf_counter() - start)
                if name == "PreToolUse":
                    (box.project / path).write_bytes(order.randbytes(1_000_000 if ".png" in path else 100))
        records = [json.loads(line) for line in session.log().read_text().splitlines()]
        kept = kept_bytes(box)

    troubles = [reply for reply in replies if reply] + troubles_in(records)
    own = [record for record in records if record["agent"] == session.agent]
    seen = [change["path"] for record in own for change in record.get("changes", [])]
    most_kept = MOST_KEPT if committed else MOST_KEPT + COPIED_ASSETS
    slowest, median = max(times), statistics.median(times)
    checks = {
        f"{len(troubles)} denials or warnings; none": not troubles,
        f"{len(seen)} changes are the agent's; just the {len(written)} that it made": seen == written,
        f"The slowest hook call takes {slowest:.2f} s; under {MOST_HOOK_SECONDS}": slowest
        < MOST_HOOK_SECONDS,
        f"It keeps {kept / 1e6:.1f} MB; under {most_kept / 1e6:.0f}": kept < most_kept,
    }
    print(f"\n{megabytes} MB of {'committed' if committed else 'uncommitted'} assets")
    print(f"{len(times)} hook calls, median {median * 1e3:.0f} ms", *troubles[:3])
    for check, met in checks.items():
        print(f"{check}: {verdict(met)}")
    return all(checks.values())


def troubles_in(records: list[dict[str, object]]) -> list[str]:
    """The records that warn, or say that something was not seen."""
    return [json.dumps(record) for record in records if record["warnings"] or record["event"] == "NotSeen"]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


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
    is_fast = report(results, "sha256sum", {"sdc audit": 5})
    peak = results["sdc audit"].peak
    is_small = peak is not None and peak <= MOST_AUDIT_MEMORY
    print(f"Peak memory, from GNU time, under {MOST_AUDIT_MEMORY / 1e6:.0f} MB: {verdict(is_small)}")
    return is_fast and is_small


if __name__ == "__main__":
    parser = arguments(__doc__, rounds=40)
    parser.add_argument("--small", action="store_true", help="only try it out, on 2,000 files and no audit")
    options = parser.parse_args()
    sizes = [2000] if options.small else [5000, 20_000, 50_000]
    results = [inferring(options.sdc, files, options.rounds) for files in sizes]
    results.append(ten_agents(options.sdc, sizes[-1], options.rounds))
    results.append(editing(options.sdc, 40 if options.small else 408))
    for committed in (True, False):
        results.append(assets(options.sdc, 100 if options.small else 1000, committed=committed))
    if not options.small:
        results.append(auditing(options.sdc))
    sys.exit(not all(results))
