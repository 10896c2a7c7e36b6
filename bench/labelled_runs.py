"""False alarms and detection on public runs with labelled faults, beside three anomaly detectors.

Each set gets 10 seeded splits for each training size, and one chronological split. Runs of one group never straddle a
split. A good run is flagged unless it is upheld. A bad run is detected only if it is violated.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from common import ROOT, Table, corpus, upheld

sys.path.insert(0, str(ROOT / "bench" / "peers"))
from anomaly_detectors import DETECTORS, flag_runs, load_run

SPLIT_COUNT, MAX_TEST_RUNS = 10, 100
HELD_OUT_SETS = ("crazypad-motor", "uci-robot")
"""No constant of the miner was chosen on these."""
MEASURES = ("good runs flagged", "bad runs detected", "detected, of those of normal length")


@dataclass(frozen=True)
class Run:
    path: Path
    is_faulty: bool
    group: str


@dataclass(frozen=True)
class Scenario:
    name: str
    training_size: int
    is_chronological: bool
    targets: tuple[float, float, float | None]


SCENARIOS = [
    Scenario("From 20 runs", 20, False, (7, 75, 55)),
    Scenario("From 5 runs", 5, False, (7, 65, 50)),
    Scenario("From the earliest 20", 20, True, (20, 60, None)),
]
Method = Callable[[list[Path], list[Path]], list[str]]
"""From the training runs and the test runs, a verdict for each test run."""


def read_labels(directory: Path) -> list[Run]:
    labels = json.loads((directory / "labels.json").read_text())["runs"]
    return [Run(directory / run["path"], bool(run["fault"]), run["group"]) for run in labels]


def generate_splits(runs: list[Run], scenario: Scenario) -> Iterator[list[list[Path]]]:
    """Each split has the training runs, the good test runs and the bad ones."""
    good, bad = [run for run in runs if not run.is_faulty], [run for run in runs if run.is_faulty]
    groups = list(dict.fromkeys(run.group for run in good))
    if len(good) < scenario.training_size + 3:
        return
    for seed in range(1 if scenario.is_chronological else SPLIT_COUNT):
        rng = np.random.default_rng([seed, scenario.training_size])
        order = groups if scenario.is_chronological else [groups[index] for index in rng.permutation(len(groups))]
        training = sorted(good, key=lambda run: order.index(run.group))[: scenario.training_size]
        held_out = [run for run in good if run.group not in {used.group for used in training}]
        tests = [[pool[index] for index in rng.permutation(len(pool))[:MAX_TEST_RUNS]] for pool in (held_out, bad)]
        yield [[run.path for run in part] for part in (training, *tests)]


def mine_and_check(training: list[Path], tests: list[Path]) -> list[str]:
    with tempfile.TemporaryDirectory() as directory:
        spec = Path(directory, "mined.upheld")
        subprocess.run([upheld(), "mine", *training, "-o", spec], capture_output=True, check=True)
        output = subprocess.run([upheld(), "check", spec, *tests, "--format", "json"], capture_output=True, check=False)
    return [run["verdict"] for run in json.loads(output.stdout)["runs"]]


def run_detector(name: str, training: list[Path], tests: list[Path]) -> list[str]:
    return ["violated" if is_flagged else "upheld" for is_flagged in flag_runs(name, training, tests, 0.05)]


def measure_rates(method: Method, directory: Path, scenario: Scenario) -> list[float]:
    """The percentage for each of MEASURES. A bad run has a normal length if it is within that of the good test runs."""
    outcomes: list[list[bool]] = [[], [], []]
    for training, good, bad in generate_splits(read_labels(directory), scenario):
        verdicts = method(training, good + bad)
        durations = [load_run(path).duration for path in good]
        outcomes[0].extend(verdict != "upheld" for verdict in verdicts[: len(good)])
        for path, verdict in zip(bad, verdicts[len(good) :], strict=True):
            outcomes[1].append(verdict == "violated")
            if min(durations) <= load_run(path).duration <= max(durations):
                outcomes[2].append(verdict == "violated")
    return [100 * float(np.mean(values)) if values else np.nan for values in outcomes]


def main() -> None:
    methods: dict[str, Method] = {"upheld": mine_and_check, **{name: partial(run_detector, name) for name in DETECTORS}}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", metavar="METHOD", help=", ".join(methods))
    names = parser.parse_args().methods or list(methods)
    table = Table("Labelled faults of real robots and machines")
    directories = sorted(path.parent for path in (corpus() / "labelled").glob("*/labels.json"))
    for scenario in SCENARIOS:
        for name in names:
            rates = {directory.name: measure_rates(methods[name], directory, scenario) for directory in directories}
            means = np.nanmean(list(rates.values()), axis=0)
            for index, (measure, mean) in enumerate(zip(MEASURES, means, strict=True)):
                target = scenario.targets[index] if name == "upheld" else None
                at_most, at_least = (target, None) if index == 0 else (None, target)
                table.figure(f"{scenario.name}, {name}: {measure}", mean, "%", at_most=at_most, at_least=at_least)
            for set_name, set_rates in rates.items() if name == "upheld" else ():
                label = f"{scenario.name}, {set_name}{' (held out)' * (set_name in HELD_OUT_SETS)}"
                for measure, rate in zip(MEASURES, set_rates, strict=True):
                    if not np.isnan(rate):
                        table.figure(f"{label}: {measure}", rate, "%")
    table.finish()


if __name__ == "__main__":
    main()
