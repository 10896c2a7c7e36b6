"""Learns one Mealy machine with AALpy, and prints what that cost as JSON.

aalpy_learn.py MODEL.dot perfect    every variant of L#, with a perfect equivalence oracle
aalpy_learn.py MODEL.dot SEED       KV with random Wp, until its hypothesis is exact
"""

import json
import random
import sys
import time
from typing import Any

from aalpy import PerfectKnowledgeEqOracle, load_automaton_from_file, run_KV
from aalpy.base import SUL
from aalpy.learning_algs import run_Lsharp
from aalpy.oracles.WpMethodEqOracle import RandomWpMethodEqOracle
from aalpy.utils import bisimilar


class Counted(SUL):  # type: ignore[misc]
    """Counts what reaches the system, behind every cache."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.resets, self.steps = model, 0, 0

    def pre(self) -> None:
        self.resets += 1
        self.model.reset_to_initial()

    def post(self) -> None:
        pass

    def step(self, letter: str) -> Any:
        self.steps += 1
        return self.model.step(letter)


class UntilExact(RandomWpMethodEqOracle):  # type: ignore[misc]
    """Tests a wrong hypothesis for as long as it takes, and a right one not at all."""

    def __init__(self, system: Counted) -> None:
        super().__init__(system.model.get_input_alphabet(), system, num_tests=10**12)
        self.model = system.model

    def find_cex(self, hypothesis: Any) -> Any:
        return None if bisimilar(hypothesis, self.model) else super().find_cex(hypothesis)


def perfect(model: Any, extension: str | None, separation: str) -> dict[str, float]:
    system, inputs = Counted(model), model.get_input_alphabet()
    oracle = PerfectKnowledgeEqOracle(inputs, system, model)
    started = time.process_time()
    learned = run_Lsharp(inputs, system, oracle, "mealy", extension, separation, print_level=0)
    cpu = time.process_time() - started
    assert bisimilar(learned, model)
    return {"resets": system.resets, "steps": system.steps, "cpu": cpu}


def tested(model: Any, seed: int) -> dict[str, float]:
    random.seed(seed)
    system = Counted(model)
    learned = run_KV(model.get_input_alphabet(), system, UntilExact(system), "mealy", print_level=0)
    assert bisimilar(learned, model)
    return {"resets": system.resets, "steps": system.steps}


def main(path: str, job: str) -> None:
    model = load_automaton_from_file(path, "mealy")
    if job == "perfect":
        variants = [
            (extension, separation) for extension in (None, "SepSeq", "ADS") for separation in ("SepSeq", "ADS")
        ]
        print(json.dumps([perfect(model, *variant) for variant in variants]))
    else:
        print(json.dumps(tested(model, int(job))))


if __name__ == "__main__":
    main(*sys.argv[1:])
