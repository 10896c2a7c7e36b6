"""How many new good runs a mined spec flags, and how many faulty ones, over fresh training sets of each simulator."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

from common import Table, example, upheld, work

FAULTS = {"swarm": ["blocked", "rough", "misplaced"], "scanner": ["stuck", "gyro"], "coverage": ["stall"]}
SIZES = (5, 20)
NEW_GOOD, NEW_FAULTY = 20, 5


def count_flagged(spec: Path, runs: Path, verdicts: set[str]) -> int:
    printed = subprocess.run(
        [upheld(), "check", spec, runs, "--format", "json"], capture_output=True, check=False
    ).stdout
    judged = [run["rules"] for run in json.loads(printed)["runs"]]
    return sum(any(rule["severity"] == "rule" and rule["verdict"] in verdicts for rule in rules) for rules in judged)


def study(table: Table, simulate: Path, system: str, sets: int, seed: int) -> None:
    folder, kinds = work("mining_rates") / system, ["good", *FAULTS[system]]
    counts = {kind: NEW_GOOD if kind == "good" else NEW_FAULTY for kind in kinds}
    flagged = {(size, kind): 0 for size in SIZES for kind in kinds}
    for _ in range(sets):
        shutil.rmtree(folder, ignore_errors=True)
        for kind, runs in [("training", max(SIZES)), *counts.items()]:
            fault = ["--fault", kind] if kind in FAULTS[system] else []
            subprocess.run([simulate, system, folder / kind, f"--runs={runs}", f"--seed={seed}", *fault], check=True)
            seed += runs
        quietly = subprocess.DEVNULL
        summarize: list[str | Path] = [upheld(), "summarize", folder / "training", "-o", folder / "summaries"]
        subprocess.run(summarize, check=True, stdout=quietly)
        for size in SIZES:
            spec, summaries = folder / f"{size}.upheld", sorted((folder / "summaries").iterdir())[:size]
            subprocess.run(
                [upheld(), "mine", *summaries, "-o", spec, "--force"], check=True, stdout=quietly, stderr=quietly
            )
            for kind in kinds:
                # An inconclusive verdict is a false alarm on a good run, and a miss on a faulty one.
                verdicts = {"violated", "inconclusive"} if kind == "good" else {"violated"}
                flagged[size, kind] += count_flagged(spec, folder / kind, verdicts)
    for (size, kind), count in flagged.items():
        job, share = f"{system}, mined from {size} runs: {kind} runs flagged", 100 * count / (sets * counts[kind])
        is_judged = size == max(SIZES)
        at_most, at_least = (8, None) if kind == "good" else (None, 95)
        table.figure(job, share, "%", at_most=at_most if is_judged else None, at_least=at_least if is_judged else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", metavar="SYSTEM", help=", ".join(FAULTS))
    parser.add_argument("--sets", type=int, default=20)
    parser.add_argument("--seed", type=int, default=100_000)
    args = parser.parse_args()
    table, simulate = Table("False alarms and faults caught"), example("simulate")
    for system in args.systems or FAULTS:
        study(table, simulate, system, args.sets, args.seed)
    table.finish()


if __name__ == "__main__":
    main()
