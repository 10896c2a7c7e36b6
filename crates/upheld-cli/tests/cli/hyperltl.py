"""Compares `verify` with Spot's complementation on random systems and formulas: hyperltl.py UPHELD CASES"""

import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import spot
from spot import buddy


def formula(rng, depth):
    if depth == 0:
        return rng.choice(["pA", "pB", "qA", "qB", "(pA <-> pB)", "(pA <-> qB)"])
    operator = rng.choice(["G", "F", "G F", "F G", "X", "!", "U", "W", "R", "&", "&", "|", "->"])
    if operator[0] in "GFX!":
        return f"({operator} {formula(rng, depth - 1)})"
    return f"({formula(rng, depth - 1)} {operator} {formula(rng, depth - 1)})"


def automaton(labels, successors, run):
    graph = spot.make_twa_graph(spot._bdd_dict)
    graph.new_states(len(labels))
    for state, values in enumerate(labels):
        condition = buddy.bddtrue
        for name, value in zip("pq", values, strict=True):
            condition &= (buddy.bdd_ithvar if value else buddy.bdd_nithvar)(graph.register_ap(name + run))
        for target in successors[state]:
            graph.new_edge(state, target, condition)
    return graph


def each_has_a_match(labels, successors, body):
    hide = spot.remove_ap()
    hide.add_ap("pB")
    hide.add_ap("qB")
    matched = hide.strip(spot.product(automaton(labels, successors, "B"), spot.translate(body)))
    return not spot.complement(matched).intersects(automaton(labels, successors, "A"))


def main(program, cases):
    rng, seen = random.Random(1), Counter()
    for _ in range(int(cases)):
        labels = [(rng.random() < 0.5, rng.random() < 0.5) for _ in range(4)]
        successors = [rng.sample(range(4), rng.randint(1, 3)) for _ in labels]
        body, universal = formula(rng, 3), rng.random() < 0.5
        holds = each_has_a_match(labels, successors, body if universal else f"!{body}") == universal
        lines = ['Variables: ("p" Bool) ("q" Bool)', "Init: 0", "--BODY--"]
        for state, (p, q) in enumerate(labels):
            lines += [f'State: {state} {{("p" {p}) ("q" {q})}}', " ".join(map(str, successors[state]))]
        for name in ("pA", "pB", "qA", "qB"):
            body = body.replace(name, f'{{"{name[0]}"_{name[1]}}}')
        Path("system.exp").write_text("\n".join(lines))
        Path("rule.hq").write_text(("forall A. exists B. " if universal else "exists A. forall B. ") + body)
        result = subprocess.run(
            [program, "verify", "rule.hq", "system.exp"], check=False, capture_output=True, text=True
        )
        assert result.returncode == (0 if holds else 1), (universal, body, lines, result)
        seen[universal, holds] += 1
    assert len(seen) == 4, seen


if __name__ == "__main__":
    main(*sys.argv[1:])
