"""Writes startup.txt: the code that runs for each tool call, which build.rs puts side by side.

It needs valgrind, and a binary with symbols: CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
"""

import itertools
import re
import subprocess
from pathlib import Path

from events import Session, encode
from harness import arguments, scratch
from hook import LINE, TASK, project
from kernel import TERMS

LIST = Path(__file__).resolve().parent.parent / "startup.txt"
FUNCTION = re.compile(r"^c?fn=\(\d+\) (\w\S+?)(?:17h[0-9a-f]{16}E\S*|'\d+)?$", re.MULTILINE)
# valgrind hides the processor's SHA instructions, so the function that uses them is never traced.
UNTRACED = ["_ZN4sha26sha256"]


def functions(session: Session, words: list[str], event: str = "") -> list[str]:
    """The functions that one run enters."""
    root = session.box.root
    options = ["--quiet", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={root}/trace.%p"]
    # valgrind cannot install a seccomp filter, so `run` fails after its start-up has been traced.
    subprocess.run(
        ["valgrind", *options, session.sdc, *words],
        input=event.encode(),
        env=session.env,
        cwd=session.box.project,
        capture_output=True,
        check=bool(event),
    )
    names = set()
    for trace in root.glob("trace.*"):
        names |= set(FUNCTION.findall(trace.read_text()))
        trace.unlink()
    assert "main" in names, "the binary has no symbols"
    return sorted(names)


def rust_patterns(names: list[str]) -> list[str]:
    """Rust's names, without the hashes that differ between builds."""
    mangled = (name for name in names if name.startswith(("_ZN", "_R")))
    return [re.sub(r"Cs\w+?_|B\w{0,2}_", "*", name) if name[1] == "R" else name for name in mangled]


def libc_patterns(names: list[str]) -> list[str]:
    """The members of libc.a that define these functions, for every kind of processor."""
    archive = subprocess.check_output(["cc", "-print-file-name=libc.a"], text=True).strip()
    symbols = subprocess.check_output(["nm", "--print-file-name", "--quiet", archive], text=True)
    defined = re.findall(r":([\w.-]+\.o):\w+ [TtWi] (\S+)$", symbols, re.MULTILINE)
    members = (member for member, name in defined if name in names)
    return sorted(re.sub(r"-(avx|evex|sse).*", "-*.o", member) for member in members)


def main() -> None:
    sdc = arguments(__doc__).parse_args().sdc
    with scratch() as box:
        project(box)
        session = Session(sdc, box)
        session.launch(TASK)
        file = {"file_path": str(box.project / "src/auth/login.py"), "content": "a\n"}
        for _ in range(50):
            session.send(session.call("Write", file))
        names = []
        for tool, given in [("Write", file), ("Read", file), ("Bash", {"command": LINE})]:
            for main, name in itertools.product((False, True), ("PreToolUse", "PostToolUse")):
                event = session.event(name, tool, given, f"{tool}{main}", main)
                names += functions(session, ["hook"], event)
        contract = encode(sdc, box, *TERMS)
        names += functions(session, ["run", "--contract", f"../{contract.name}", "--", "true"])
    lines = dict.fromkeys([*UNTRACED, *rust_patterns(names), *libc_patterns(names)])
    LIST.write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main()
