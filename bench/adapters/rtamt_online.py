#!/usr/bin/env python3
"""Lets `upheld bench score` run RTAMT's online monitor, on requirements that bracket every operand.

RTAMT turns a future-time formula into a past-time one, whose value at a step is the verdict of an earlier step.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import rtamt

TEMPORAL = {"G": "always", "F": "eventually", "H": "historically", "O": "once", "U": "until", "S": "since"}
LOGIC = {"&": "and", "|": "or", "->": "implies"}


def formula(tokens: Iterator[str]) -> tuple[str, int]:
    """Reads through a closing bracket, and gives the formula in STL and how far it looks ahead."""
    token = next(tokens)
    if token.startswith("a"):
        next(tokens)
        return f"({token} > 0.5)", 0
    left, left_ahead = formula(tokens) if token == "(" else ("", 0)
    operator = next(tokens) if left else token
    next(tokens)
    right, ahead = formula(tokens)
    next(tokens)
    ahead = max(ahead, left_ahead)
    if operator == "!":
        return f"(not {right})", ahead
    if operator in LOGIC:
        return f"({left} {LOGIC[operator]} {right})", ahead
    first, last = map(int, re.findall(r"\d+", operator))
    ahead += last if operator[0] in "GFU" else 0
    if not left:
        return f"({TEMPORAL[operator[0]]}[{first},{last}] {right})", ahead
    # In MLTL the left side need only hold from the interval's near end on.
    near = f"({left} {TEMPORAL[operator[0]]}[0,{last - first}] {right})"
    return (f"({'eventually' if operator[0] == 'U' else 'once'}[{first},{first}] {near})" if first else near), ahead


def main() -> None:
    text = Path(sys.argv[1]).read_text()
    stl, ahead = formula(iter([*re.findall(r"a\d+|[GFHOUS]\[\d+,\d+\]|->|\S", text), ")"]))
    names = re.findall(r"\w+", sys.stdin.readline())
    spec = rtamt.StlDiscreteTimeSpecification()
    for name in names:
        spec.declare_var(name, "float")
    spec.spec = stl
    spec.parse()
    if re.search("[GFU]", text):
        spec.pastify()
    for step, row in enumerate(sys.stdin):
        margin = spec.update(step, list(zip(names, map(float, row.split(",")), strict=True)))
        if step >= ahead:
            verdict = "upheld" if margin > 0 else "violated"
            print(json.dumps({"verdict": verdict, "from": step - ahead, "through": step - ahead}))
        print(flush=True)


if __name__ == "__main__":
    main()
