"""`sdc run` under a contract with `forbid`, beside the bare command and bubblewrap."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from events import encode, repository
from harness import Case, arguments, copy, measure, report, scratch

SOURCE = Path(__file__).resolve().parent.parent
TERMS = ("--scope-write", "src/**", "--scope-forbid", "*.env")


def main() -> bool:
    parser = arguments(__doc__, rounds=500)
    parser.add_argument(
        "--builds", type=int, default=5, help="clean builds of sdc itself, each way (default 5)"
    )
    options = parser.parse_args()
    with scratch() as box:
        repository(box, 5000)
        homes = {
            name: os.environ.get(name, str(Path.home() / usual))
            for name, usual in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")]
        }
        env, contract = {**box.env, **homes}, encode(options.sdc, box, *TERMS)
        sdc = copy(options.sdc, box.root / "bin", cached=False)
        wrappers: dict[str, list[str | Path]] = {
            "bare": [],
            "bubblewrap": ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", box.root, box.root],
            "sdc run": [sdc, "run", "--contract", contract, "--"],
        }

        def cases(command: list[str], cwd: Path, *without: str) -> list[Case]:
            def clean() -> None:
                shutil.rmtree(cwd / "target", ignore_errors=True)

            chosen = {name: words for name, words in wrappers.items() if name not in without}
            return [Case(name, [*words, *command], None, env, cwd, clean) for name, words in chosen.items()]

        print("true")
        starts = report(measure(cases(["true"], box.project), options.rounds), "bubblewrap", {"sdc run": 0.5})
        print("\ngrep -r over 5,000 files")
        report(measure(cases(["grep", "-rl", "login", "src"], box.project), 30), "bare")
        print("\nA clean cargo build")
        crate = box.root / "crate"
        subprocess.run(["git", "clone", "--quiet", SOURCE, crate], check=True)
        builds = measure(
            cases(["cargo", "build", "--offline", "--locked"], crate, "bubblewrap"),
            options.builds,
            warmup=0,
            memory=False,
        )
        return report(builds, "bare", {"sdc run": 1.05}) and starts


if __name__ == "__main__":
    sys.exit(not main())
