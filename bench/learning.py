"""Learning against AALpy: queries and CPU time with a perfect oracle, steps with real testing, and a large machine."""

import json
import os
import random
import sys
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from common import ROOT, Command, Table, corpus, measure, upheld, work

MODELS = [
    "CC2640R2-no-feature-req",
    "CYW43455",
    "TCP_Linux_Client",
    "ActiveMQ__two_client_will_retain",
    "hbmqtt__two_client_will_retain",
    "mosquitto__two_client_will_retain",
    "tcp_server_windows_trans",
    "tcp_server_ubuntu_trans",
    "tcp_server_bsd_trans",
]
SEEDS = range(1, 10)
WORK = work("learning")


def aalpy(model: Path, job: str) -> Any:
    """AALpy takes ten minutes in all, so its results are kept. Delete the work folder to measure it again."""
    kept = WORK / f"{model.stem}.{job}.json"
    if not kept.exists():
        os.environ["PYTHONHASHSEED"] = "0"
        kept.write_text(measure([sys.executable, ROOT / "bench/peers/aalpy_learn.py", model, job], repeat=1).stdout)
    return json.loads(kept.read_text())


def learn(model: Path, options: Command) -> tuple[Any, float]:
    """What learning reported, and the CPU time of the whole process."""
    run = measure([upheld(), "learn", "--model", model, "--format", "json", *options], repeat=1)
    return json.loads(run.stdout), run.cpu


def same(a: Path, b: Path) -> bool:
    """Whether AALpy finds two machines equivalent."""
    from aalpy.utils import bisimilar, load_automaton_from_file

    return bool(bisimilar(load_automaton_from_file(a, "mealy"), load_automaton_from_file(b, "mealy")))


def with_oracle(table: Table, model: Path) -> None:
    best = min(aalpy(model, "perfect"), key=lambda variant: variant["resets"])
    # Both sides time learning alone, without loading the model.
    report = min((learn(model, ["--oracle", model])[0] for _ in range(9)), key=lambda report: report["seconds"])
    table.figure(f"{model.stem}: queries", report["resets"], "", at_most=best["resets"])
    table.ratio(f"{model.stem}: time", report["seconds"], "AALpy", best["cpu"], at_least=100)


def with_testing(table: Table, model: Path) -> float:
    learned, original, steps, exact = WORK / "learned.dot", WORK / "original.dot", [], 0
    # AALpy takes the spaces around a slash for parts of the symbols.
    original.write_text(model.read_text().replace(" / ", "/"))
    for seed in SEEDS:
        report, _ = learn(model, ["--seed", seed, "-o", learned])
        exact += same(learned, original)
        steps.append((report["steps_to_model"], report["steps"]))
    ours, in_all = (median(column) for column in zip(*steps, strict=True))
    theirs = median(aalpy(model, str(seed))["steps"] for seed in SEEDS)
    table.figure(f"{model.stem}: exact after {ours} steps of {in_all}; AALpy {theirs}", ours / theirs, "×")
    table.figure(f"{model.stem}: seeds that end exact", exact, "", at_least=len(SEEDS))
    return float(ours / theirs)


def large(table: Table, outputs: int, states: int = 10_000, inputs: int = 10) -> None:
    rng, model, learned = random.Random(1), WORK / "large.dot", WORK / "learned.dot"
    targets, free = [rng.randrange(states) for _ in range(states * inputs)], list(range(inputs))
    for state in range(1, states):
        targets[free.pop(rng.randrange(len(free)))] = state
        free += range(state * inputs, (state + 1) * inputs)
    lines = [f's{state} [label="s{state}"];' for state in range(states)]
    for edge, target in enumerate(targets):
        lines.append(f's{edge // inputs} -> s{target} [label="i{edge % inputs}/o{rng.randrange(outputs)}"];')
    model.write_text("\n".join(["digraph large {", *lines, "__start0 -> s0;", "}"]))
    report, cpu = learn(model, ["-o", learned])
    if not same(learned, model):
        sys.exit("the large machine was not learned exactly")
    table.figure(f"{states} states, {inputs} inputs, {outputs} outputs, {report['steps']} steps", cpu, "s", at_most=60)


def main() -> None:
    models = [corpus() / "automata" / f"{name}.dot" for name in MODELS]
    table = Table("Learning")
    for model in models:
        with_oracle(table, model)
    shares = [with_testing(table, model) for model in models]
    table.figure("steps against AALpy's KV, geometric mean", geometric_mean(shares), "×", at_most=0.5)
    for outputs in (10, 2):
        large(table, outputs)
    table.finish()


if __name__ == "__main__":
    main()
