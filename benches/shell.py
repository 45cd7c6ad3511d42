"""Shell analysis: the slowest commands within the limits, growth with size, and a corpus if one is given.

A corpus is JSON lines with `cwd` and `command`. Its commands are analysed under `write = []`, and never run.
"""

import collections
import json
import subprocess
import sys
from pathlib import Path

from events import Session, encode, repository
from harness import Case, Scratch, arguments, measure, report, scratch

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


def corpus(sdc: Path, box: Scratch, path: Path) -> None:
    """Prints each command's verdict as a JSON line, and the totals on standard error."""
    contract, counts = encode(sdc, box, "--read-only"), collections.Counter[str]()
    for number, row in enumerate(map(json.loads, path.read_text().splitlines())):
        call = {
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": row["command"]},
        }
        event = json.dumps({"session_id": f"s{number}", "cwd": row["cwd"], **call})
        subprocess.run(
            [sdc, "hook"],
            input=event,
            env={**box.env, "SDC_CONTRACT": str(contract)},
            text=True,
            capture_output=True,
            check=True,
        )
        record = json.loads(
            next(box.root.glob(f"state/projects/*/sessions/s{number}/audit.jsonl")).read_text()
        )
        unknown = [effect["unknown"] for effect in record["effects"] if "unknown" in effect]
        counts.update({"commands": 1, "fully known": not unknown, "denied": record["verdict"] == "DENIED"})
        print(json.dumps({"command": row["command"], "denial": record["detail"], "unknown": unknown}))
    print(dict(counts), file=sys.stderr)


if __name__ == "__main__":
    parser = arguments(__doc__, rounds=9)
    parser.add_argument("--corpus", type=Path)
    options = parser.parse_args()
    with scratch() as folder:
        if options.corpus:
            corpus(options.sdc, folder, options.corpus)
        else:
            sys.exit(not timing(options.sdc, folder, options.rounds))
