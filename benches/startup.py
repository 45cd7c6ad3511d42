"""Writes startup.txt: the functions that run for each tool call, which build.rs puts side by side.

It needs valgrind, and a binary with symbols: CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
"""

import itertools
import re
import subprocess
from pathlib import Path

from events import Session, repository
from harness import arguments, scratch
from hook import LINE, POLICY, TASK

LIST = Path(__file__).resolve().parent.parent / "startup.txt"
FUNCTION = re.compile(r"^c?fn=\(\d+\) (_[ZR]\S+?)(?:17h[0-9a-f]{16}E\S*|'\d+)?$", re.MULTILINE)


def functions(session: Session, words: list[str], event: str = "") -> list[str]:
    """The Rust functions that one run enters, without the hashes that differ between builds."""
    root = session.box.root
    valgrind = [
        "valgrind",
        "--quiet",
        "--tool=callgrind",
        "--demangle=no",
        f"--callgrind-out-file={root}/trace.%p",
    ]
    command = [*valgrind, str(session.sdc), *words]
    # valgrind cannot install a seccomp filter, so `run` fails after its start-up has been traced.
    cwd = session.box.project
    subprocess.run(
        command, input=event.encode(), env=session.env, cwd=cwd, capture_output=True, check=bool(event)
    )
    names = set()
    for trace in root.glob("trace.*"):
        names |= set(FUNCTION.findall(trace.read_text()))
        trace.unlink()
    assert names, "the binary has no symbols"
    return sorted({re.sub(r"Cs\w+?_|B\w{0,2}_", "*", name) if name[1] == "R" else name for name in names})


def main() -> None:
    sdc = arguments(__doc__).parse_args().sdc
    with scratch() as box:
        repository(box, 0)
        (box.project / ".claude").mkdir()
        (box.project / ".claude/sdc.toml").write_text(POLICY)
        session, file = (
            Session(sdc, box),
            {"file_path": str(box.project / "src/auth/login.py"), "content": "a\n"},
        )
        session.launch(TASK)
        for _ in range(50):
            session.send(session.call("Write", file))
        names = []
        for tool, given in [("Write", file), ("Read", file), ("Bash", {"command": LINE})]:
            for main, name in itertools.product((False, True), ("PreToolUse", "PostToolUse")):
                names += functions(session, ["hook"], session.event(name, tool, given, f"{tool}{main}", main))
        terms = ["--task", "t", "--scope-write", "src/**", "--scope-forbid", "*.env", "--output", "../c.json"]
        subprocess.run([sdc, "encode", *terms], env=box.env, cwd=box.project, check=True, capture_output=True)
        names += functions(session, ["run", "--contract", "../c.json", "--", "true"])
    LIST.write_text("".join(f"{name}\n" for name in dict.fromkeys(names)))


if __name__ == "__main__":
    main()
