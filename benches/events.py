"""Hook events for the benchmarks, as the client sends them."""

import hmac
import itertools
import json
import subprocess
from collections.abc import Mapping
from pathlib import Path

from harness import Scratch


class Session:
    """One session, in which one subagent makes the calls."""

    def __init__(self, sdc: Path, box: Scratch, name: str = "s", agent: str = "a") -> None:
        self.sdc, self.box, self.name = sdc, box, name
        self.agent = agent
        self.env = {**box.env, "CLAUDE_PROJECT_DIR": str(box.project)}
        self.numbers = itertools.count()

    def event(
        self, name: str, tool: str, arguments: Mapping[str, object], call: str, main: bool = False
    ) -> str:
        who = {} if main else {"agent_id": self.agent, "agent_type": "worker"}
        place = {"transcript_path": f"{self.box.root}/{self.name}.jsonl", "cwd": str(self.box.project)}
        about = {"hook_event_name": name, "tool_name": tool, "tool_input": arguments, "tool_use_id": call}
        return json.dumps({"session_id": self.name, **place, **who, **about})

    def call(self, tool: str, arguments: Mapping[str, object]) -> str:
        """A PreToolUse event with an id of its own, so that it is not taken for a repeat."""
        return self.event("PreToolUse", tool, arguments, f"toolu_{next(self.numbers):024}")

    def send(self, event: str) -> str:
        done = subprocess.run(
            [self.sdc, "hook"], input=event, env=self.env, text=True, capture_output=True, check=True
        )
        return done.stdout

    def launch(self, terms: str) -> None:
        call = f"launch-{self.agent}"
        prompt = f"Go\n```contract\n{terms}\n```"
        self.send(self.event("PreToolUse", "Agent", {"prompt": prompt}, call, main=True))
        meta = self.box.root / self.name / f"subagents/agent-{self.agent}.meta.json"
        meta.parent.mkdir(parents=True, exist_ok=True)
        meta.write_text(json.dumps({"toolUseId": call}))

    def log(self) -> Path:
        return next(Path(self.env["SDC_HOME"]).glob(f"projects/*/sessions/{self.name}/audit.jsonl"))

    def grow(self, records: int) -> None:
        """Lengthens the log to `records` with signed copies of its calls, over 5,000 paths and 50 agents."""
        key = Path(self.env["SDC_HOME"], "key").read_bytes().strip()
        lines = [json.loads(line) for line in self.log().read_text().splitlines()]
        calls = [line for line in lines if line["agent"] == "a" and line["event"].endswith("ToolUse")]
        mac = lines[-1]["mac"]
        with self.log().open("a") as log:
            for seq, call in zip(range(len(lines) + 1, records + 1), itertools.cycle(calls)):
                turn = (seq - len(lines) - 1) // len(calls)
                agent = {"agent": f"a{turn % 50}", "subagent": f"a{turn % 50}"}
                record = {**call, **agent, "seq": seq, "tool_use_id": call["tool_use_id"] + str(turn)}
                del record["mac"]
                body = json.dumps(record, separators=(",", ":"))[:-1].replace(
                    "login.py", f"f{turn % 5000}.py"
                )
                mac = hmac.digest(key, (mac + body).encode(), "sha256").hex()
                log.write(f'{body},"mac":"{mac}"}}\n')


def repository(box: Scratch, files: int) -> None:
    """Makes the project a git repository of that many files, 50 to a folder."""
    for number in range(files):
        path = box.project / f"src/p{number // 2500}/d{number // 50}/f{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 100)
    (box.project / "src/auth").mkdir(parents=True)
    (box.project / "src/auth/login.py").write_text("def login(user):\n    return True\n" * 60)
    commit = "git init -q && git add -A && "
    commit += "git -c user.name=a -c user.email=a@b.test -c gc.auto=0 commit -qm a"
    subprocess.run(commit, shell=True, cwd=box.project, env=box.env, check=True)


def encode(sdc: Path, box: Scratch, *terms: str) -> Path:
    """Signs a contract with these flags of `sdc encode`, and returns its file."""
    contract = box.root / "contract.json"
    command: list[str | Path] = [sdc, "encode", "--task", "bench", *terms, "--output", contract]
    subprocess.run(command, env=box.env, check=True, stdout=subprocess.DEVNULL)
    return contract
