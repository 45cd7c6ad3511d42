"""Shell analysis: the slowest commands within the limits, growth with size, and a corpus if one is given.

A corpus is JSON lines with `cwd` and `command`. Its commands are analysed under `write = ["**"]`, and
never run. The targets: no command takes 50 ms, and 60% of a corpus is fully known.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from events import Session, encode, repository
from harness import Case, Scratch, arguments, measure, report, scratch

KNOWN_SHARE = 0.6
NESTED = "echo " + "$(echo " * 6 + "a " * 70 + ")" * 6
COSTLY = {
    "short": "true",
    "a long list": "touch src/a;" * 1000,
    "many operands": "rm " + " ".join(f"a{n}" for n in range(1200)),
    "too many operands": "cp " + "a " * 6000 + "src",
    "an unknown program's operands": "x " + "a=b " * 3000,
    "deep paths": "mkdir src/a; touch " + ("'src/" + "a/" * 300 + "b' ") * 400,
    "redirects": "true " + ">a" * 3900,
    "a long pipeline": "cat a|" * 2000 + "wc",
    "nested substitutions": NESTED,
    "a nested heredoc": "echo $(echo $(cat <<E\n" + "text\n" * 12_000 + "E\n))",
    "many substitutions": "echo " + '"$(a)"' * 1400,
    "a large heredoc": "cat <<E\n" + "$x `` text\n" * 23_000 + "E",
    "loops": "for a in {1..999}; do for b in {1..999}; do touch src/$a$b; done; done",
    "braces": "touch " + ("src/" + "{a,b}" * 9 + " ") * 240,
    "branches": "test a && cd a; x=$x$x.; " * 500,
    "recursion": "f() { f; f; f; eval f; }; f",
    "a line that does not parse": "touch src/a;" * 900 + "fi",
    "inline code": "python3 - <<'E'\n" + "p = Path('src') / 'a'; open(p)\n" * 8000 + "E",
    "folders": "".join(f"mkdir src/{n};" for n in range(870)),
}


def timing(sdc: Path, box: Scratch, rounds: int) -> bool:
    repository(box, 0)
    session = Session(sdc, box)
    session.launch('write = ["src/**"]\nforbid = [".env", "*.pem"]\ndeny_tools = ["Bash"]')

    def case(name: str, tool: str, given: dict[str, str]) -> Case:
        file = box.root / f"{name}.json"
        return Case(
            name, [sdc, "hook"], file, session.env, before=lambda: file.write_text(session.call(tool, given))
        )

    # Each is denied after it is analysed, so that no time goes to comparing the tree.
    results = measure([case(name, "Bash", {"command": command}) for name, command in COSTLY.items()], rounds)
    report(results, "short")
    sizes = [
        case(f"a {size} MB event", "Write", {"file_path": "src/a", "content": "a line\n" * (size << 17)})
        for size in (1, 8, 64)
    ]
    report(measure(sizes, rounds), "a 1 MB event")
    return all(result.median < 0.05 for result in results.values())


def judged(sdc: Path, box: Scratch, env: dict[str, str], session: str, row: dict[str, str]) -> dict[str, Any]:
    """The log's record of one command."""
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": row["command"]}}
    subprocess.run(
        [sdc, "hook"],
        input=json.dumps({"session_id": session, "cwd": row["cwd"], **call}),
        env={**box.env, **env},
        text=True,
        capture_output=True,
        check=True,
    )
    log = next(box.root.glob(f"state/projects/*/sessions/{session}/audit.jsonl"))
    records: list[dict[str, Any]] = [json.loads(line) for line in log.read_text().splitlines()]
    return next(record for record in records if record["event"] == "PreToolUse")


def corpus(sdc: Path, box: Scratch, path: Path) -> bool:
    """Prints each command's verdict as a JSON line, and the totals on standard error."""
    contract = encode(sdc, box, "--scope-write", "**")
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    folders = {row["cwd"] for row in rows}
    known = 0
    denied = 0
    for number, row in enumerate(rows):
        # The repositories are absent, so the project is the outermost folder that any command ran in.
        project = min((folder for folder in folders if Path(row["cwd"]).is_relative_to(folder)), key=len)
        env = {"SDC_CONTRACT": str(contract), "CLAUDE_PROJECT_DIR": project}
        record = judged(sdc, box, env, f"s{number}", row)
        unknown = [effect["unknown"] for effect in record["effects"] if "unknown" in effect]
        if not unknown:
            known += 1
        if record["verdict"] == "DENIED":
            denied += 1
        print(json.dumps({**row, "denial": record["detail"], "unknown": unknown}))
    share = known / len(rows)
    is_met = share >= KNOWN_SHARE
    target = f"target {KNOWN_SHARE:.0%}: {'met' if is_met else 'MISSED'}"
    print(f"{known} of {len(rows)} fully known ({share:.1%}, {target}); {denied} denied", file=sys.stderr)
    return is_met


if __name__ == "__main__":
    parser = arguments(__doc__, rounds=9)
    parser.add_argument("--corpus", type=Path)
    options = parser.parse_args()
    with scratch() as folder:
        if options.corpus:
            sys.exit(not corpus(options.sdc, folder, options.corpus))
        sys.exit(not timing(options.sdc, folder, options.rounds))
