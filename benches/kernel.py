"""Commands under the witness and confined, beside the bare command and bubblewrap."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from events import Session, encode, repository
from harness import Case, Scratch, arguments, copy, measure, printed, report, scratch

SOURCE = Path(__file__).resolve().parent.parent
TERMS = "write = 'src/**'\nforbid = '*.env'"
SAME_TERMS = ("--scope-write", "src/**", "--scope-forbid", "*.env")
# Some thirty of sdc's dependencies, with build scripts and macros. All of sdc takes too long to repeat.
BUILD = "cargo build --offline --locked --package url"

# One whole tool call: the hook, the command under the shell prefix, and the hook again.
WHOLE_CALL = """
    set -e
    reply=$("$1" < "$3")
    tag=${reply##*# sdc:}
    "$2" "true && eval 'sh work.sh\n# sdc:${tag%%\\"*}'"
    "$1" < "$4"
"""

# Counts the calls that fail while children keep ending.
INTERRUPTED = """
import os, signal
signal.signal(signal.SIGCHLD, lambda *_: None)
failed = dict.fromkeys(["mkdir", "rename"], 0)
os.makedirs("target/a", exist_ok=True)
for number in range(ROUNDS):
    if number % 10 == 0:
        os.posix_spawnp("true", ["true"], os.environ)
    for name, paths in [("mkdir", ["target/a"]), ("rename", ["target/a"] * 2)]:
        try:
            getattr(os, name)(*paths)
        except InterruptedError:
            failed[name] += 1
        except FileExistsError:
            pass
print(failed)
"""


class Agent:
    """A subagent whose commands go through the shell prefix, with the witness on."""

    def __init__(self, sdc: Path, box: Scratch) -> None:
        self.box = box
        self.hook = copy(sdc.with_name("sdc-hook"), box.root / "hook", cached=False)
        self.prefix = self.hook.with_name("sdc-shell")
        self.prefix.symlink_to(self.hook)
        self.session = Session(sdc, box)
        self.session.env |= {"CLAUDE_CODE_SHELL_PREFIX": str(self.prefix), "SDC_WITNESS": "1"}
        # The bare command's shell is found off the clock too.
        self.session.env["SHELL"] = shutil.which("bash") or "bash"
        for name, usual in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")]:
            self.session.env[name] = os.environ.get(name, str(Path.home() / usual))
        self.session.launch(TERMS)
        self.contract = encode(sdc, box, *SAME_TERMS)
        self.sdc = copy(sdc, box.root / "bin", cached=False)

    def events(self, command: str) -> tuple[str, str]:
        """The two events of a new call."""
        before = self.session.call("Bash", {"command": command})
        return before, before.replace("PreToolUse", "PostToolUse")

    def cases(self, command: str, prepare: Callable[[], object] = lambda: None) -> list[Case]:
        """The command bare, witnessed and confined, each in the shell that the client would start."""
        witnessed: list[str | Path] = [self.prefix, ""]
        unfinished: list[str] = []

        def announce() -> None:
            while unfinished:
                self.session.send(unfinished.pop())
            prepare()
            before, after = self.events(command)
            tagged = json.loads(self.session.send(before))["hookSpecificOutput"]["updatedInput"]["command"]
            witnessed[1] = line(tagged)
            unfinished.append(after)

        bare = ["bash", "-c", line(command)]
        confined: list[str | Path] = [self.sdc, "run", "--contract", self.contract, "--", *bare]
        env, project = self.session.env, self.box.project
        return [
            Case("bare", bare, None, env, project, prepare),
            Case("witnessed", witnessed, None, env, project, announce),
            Case("confined", confined, None, env, project, prepare),
        ]

    def whole_call(self, name: str, script: str) -> Case:
        before, after = self.box.root / "before.json", self.box.root / "after.json"
        (self.box.project / "work.sh").write_text(script)

        def write_events() -> None:
            for file, event in zip([before, after], self.events("sh work.sh"), strict=True):
                file.write_text(event)

        words: list[str | Path] = ["sh", "-c", WHOLE_CALL, "sh", self.hook, self.prefix, before, after]
        return Case(name, words, None, self.session.env, self.box.project, write_events)

    def check_witnessed(self) -> None:
        """Stops the benchmark if the prefix has fallen back on running commands unwatched."""
        bare, witnessed, _ = self.cases("grep Seccomp_filters /proc/self/status")
        if printed(bare) == printed(witnessed):
            sys.exit("the witness does not work here; see `sdc doctor`")


def line(command: str) -> str:
    return f"true && eval {shlex.quote(command)}"


def starting(agent: Agent, rounds: int) -> bool:
    print("true")
    root, env, project = agent.box.root, agent.session.env, agent.box.project
    wrappers: dict[str, list[str | Path]] = {
        "bare": [],
        "bubblewrap": ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", root, root],
        "sdc run": [agent.sdc, "run", "--contract", agent.contract, "--"],
    }
    cases = [Case(name, [*words, "true"], None, env, project) for name, words in wrappers.items()]
    met = report(measure(cases, rounds), "bubblewrap", {"sdc run": 0.5})
    print("\nAn empty line in bash")
    report(measure(agent.cases("true"), rounds), "bare")
    return met


def reading(agent: Agent, rounds: int) -> bool:
    print("\ngrep -r over 5,000 files")
    return report(measure(agent.cases("grep -rl login src"), rounds), "bare", {"witnessed": 1.15})


def writing(agent: Agent, rounds: int) -> None:
    print("\nA script that rewrites 200 files")
    script = "for n in $(seq 200); do echo $RANDOM > src/auth/f$n.py; done"
    (agent.box.project / "rewrite.sh").write_text(script)
    report(measure(agent.cases("bash rewrite.sh"), rounds, warmup=1, memory=False), "bare")


def interrupting(agent: Agent, rounds: int) -> None:
    print(f"\nEINTR in {rounds:,} calls of each kind, in Python with a SIGCHLD handler")
    (agent.box.project / "interrupted.py").write_text(INTERRUPTED.replace("ROUNDS", str(rounds)))
    for case in agent.cases(f"{sys.executable} interrupted.py"):
        print(f"{case.name}: {printed(case).strip()}")


def growing(sdc: Path, small: Agent, files: int, rounds: int) -> bool:
    met = True
    with scratch() as box:
        project(box, files)
        large = Agent(sdc, box)
        for title, script in [
            ("changes one file", "echo $$ > src/auth/login.py"),
            ("also leaves build output", "echo $$ > src/auth/login.py; mkdir -p target; echo > target/out"),
        ]:
            print(f"\nA whole witnessed call, with both hooks, of a script that {title}")
            name = f"{files:,} files"
            cases = [small.whole_call("5,000 files", script), large.whole_call(name, script)]
            met &= report(measure(cases, rounds, memory=False), "5,000 files", {name: 1.1})
    return met


def building(sdc: Path, builds: int) -> bool:
    print(f"\nA clean {BUILD}")
    with scratch() as box:
        subprocess.run(["git", "clone", "--quiet", SOURCE, box.project], check=True)

        def clean() -> None:
            shutil.rmtree(box.project / "target", ignore_errors=True)

        cases = Agent(sdc, box).cases(BUILD, clean)
        results = measure(cases, builds, warmup=0, memory=False)
        return report(results, "bare", {"witnessed": 1.03, "confined": 1.05})


def project(box: Scratch, files: int) -> None:
    (box.project / ".gitignore").write_text("target\n")
    repository(box, files)


def main() -> bool:
    parser = arguments(__doc__, rounds=500)
    parser.add_argument("--builds", type=int, default=5, help="clean builds, each way (default 5)")
    parser.add_argument("--files", type=int, default=50_000, help="in the larger project (default 50000)")
    options = parser.parse_args()
    with scratch() as box:
        project(box, 5000)
        agent = Agent(options.sdc, box)
        agent.check_witnessed()
        met = starting(agent, options.rounds)
        met &= reading(agent, max(options.rounds // 5, 1))
        met &= growing(options.sdc, agent, options.files, max(options.rounds // 2, 1))
        writing(agent, max(options.rounds // 50, 1))
        interrupting(agent, options.rounds * 40)
    if options.builds:
        met &= building(options.sdc, options.builds)
    return met


if __name__ == "__main__":
    sys.exit(not main())
