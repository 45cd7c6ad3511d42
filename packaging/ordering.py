"""Finds the code that the hook runs for ordinary calls, and has the linker put it in one place.

Most of the hook's time goes to mapping its pages, and code that lies together needs fewer of them.
"""

import hashlib
import itertools
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from events import Session
from harness import scratch
from hook import LINE, TASK, project
from project import Refusal

# A function's name in callgrind's output, without the suffixes for recursion and inlined copies.
FUNCTION = re.compile(r"^c?fn=\(\d+\) (\w[\w$.]*?)(?:\.llvm\.\d+|\.\d+)?(?:'\d+)?$", re.MULTILINE)
# valgrind hides the processor's SHA instructions and the kernel's vDSO, and names nothing before `main`.
UNTRACED = [
    "*(.text.*sha2*sha256* .text.main)",
    "KEEP(*(SORT_NONE(.init))) KEEP(*(SORT_NONE(.fini)))",
    *(f"*{file}(.text)" for file in ("crt1.o", "crtbegin*.o", "unwind-dw2-fde*.o")),
    *(
        f"*libc.a:{member}.o(.text .text.*)"
        for member in ("dl-object", "dl-lookup*", "dl-setup_hash", "strcmp-*", "pthread_mutex_*lock")
    ),
]
# Enough calls that the hook reads the end of a log, as it usually does, and not a new one.
EARLIER_CALLS = 50


def write_script(hook: Path, folder: Path) -> Path:
    """Profiles `hook`, which must have its symbols, and writes a linker script in `folder`."""
    functions = _with_aliases(_profile(hook), hook)
    lines = [*UNTRACED]
    lines += [f"*libc.a:{member}(.text .text.*)" for member in _libc_members(functions)]
    lines += [
        f"*(.text.{name}* .text.unlikely.{name}*)" for name in functions if name.startswith(("_ZN", "_R"))
    ]
    # The commonest call's come last, next to the linker's own stubs, which every run needs too.
    lines.reverse()
    script = "SECTIONS { .text.startup : {\n" + "\n".join(lines) + "\n} } INSERT AFTER .text;\n"
    # Cargo links again when the script's name changes, and does not look at its content.
    path = folder / f"order-{hashlib.sha256(script.encode()).hexdigest()[:16]}.ld"
    path.write_text(script)
    return path


def _profile(hook: Path) -> list[str]:
    """The functions that ordinary calls enter, those of the commonest call first."""
    functions = []
    with scratch() as box:
        project(box)
        session = Session(hook, box)
        session.launch(TASK)
        file = {"file_path": str(box.project / "src/auth/login.py"), "content": "a\n"}
        for _ in range(EARLIER_CALLS):
            session.send(session.call("Write", file))
        for name in ("PreToolUse", "PostToolUse"):
            for tool, given in [("Write", file), ("Read", file), ("Bash", {"command": LINE})]:
                for by_main in (False, True):
                    # An id of the real length, since a longer text is searched for in another way.
                    call = f"toolu_{tool}{by_main}".ljust(30, "0")
                    functions += _trace(session, session.event(name, tool, given, call, by_main))
    return list(dict.fromkeys(functions))


def _with_aliases(functions: list[str], hook: Path) -> list[str]:
    """Functions that are alike share one copy, whose section may bear any of their names."""
    addresses = {}
    names_at = defaultdict(list)
    symbols = subprocess.check_output(["nm", "--defined-only", hook], text=True)
    for address, name in re.findall(r"^(\w+) [TtWi] ([\w$.]+?)(?:\.\d+)?$", symbols, re.MULTILINE):
        addresses[name] = address
        names_at[address].append(name)
    aliases = [names_at[addresses[name]] if name in addresses else [name] for name in functions]
    return list(dict.fromkeys(itertools.chain.from_iterable(aliases)))


def _trace(session: Session, event: str) -> list[str]:
    trace = session.box.root / "trace"
    valgrind = ["valgrind", "--quiet", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={trace}"]
    done = subprocess.run(
        [*valgrind, session.sdc], input=event, env=session.env, text=True, capture_output=True, check=False
    )
    if done.returncode != 0:
        raise Refusal(f"the hook failed under valgrind: {done.stderr}")
    functions = sorted(set(FUNCTION.findall(trace.read_text())))
    if "main" not in functions:
        raise Refusal("the profile of the hook names no functions")
    return functions


def _libc_members(functions: list[str]) -> list[str]:
    """The members of libc.a that define these functions, for every kind of processor."""
    library = subprocess.check_output(["cc", "-print-file-name=libc.a"], text=True).strip()
    symbols = subprocess.check_output(["nm", "--print-file-name", "--quiet", library], text=True)
    wanted = set(functions)
    members = set()
    for member, function in re.findall(r":([\w.-]+\.o):\w+ [TtWi] (\S+)$", symbols, re.MULTILINE):
        if function in wanted:
            members.add(re.sub(r"-(avx|evex|sse).*", "-*.o", member))
    return sorted(members)
