"""`sdc check` on a repository of agents, beside its peers if they are on PATH, and on ten copies of it."""

import shutil
import sys
from pathlib import Path

from harness import Case, arguments, measure, report, scratch

PEERS = {"rulereach-delegate": (["check"], 100), "agnix": ([], 3)}


def main() -> bool:
    parser = arguments(__doc__, rounds=5)
    parser.add_argument("repository", type=Path, help="a checkout, such as of wshobson/agents")
    options = parser.parse_args()
    with scratch() as box:
        for number in range(10):
            shutil.copytree(options.repository, box.project / str(number), symlinks=True)

        def case(name: str, argv: list[str], folder: Path) -> Case:
            return Case(name, [*argv, "."], env=box.env, cwd=folder, exits=(0, 1))

        own, one = [str(options.sdc), "check"], box.project / "0"
        peers = [case(name, [name, *words], one) for name, (words, _) in PEERS.items() if shutil.which(name)]
        cases = [case("sdc", own, one), case("sdc, ten copies", own, box.project), *peers]
        results = measure(cases, options.rounds, warmup=1, memory=False)
    linear = report(results, "sdc", {"sdc, ten copies": 12})
    return linear and all(
        results[peer.name].median >= PEERS[peer.name][1] * results["sdc"].median for peer in peers
    )


if __name__ == "__main__":
    sys.exit(not main())
