"""Compares `upheld eval --robustness` with RTAMT's offline monitor, on seeded formulas over a regular trace."""

import bisect
import csv
import math
import random
import subprocess
import sys

import rtamt

ROWS = 200
EDGE = 40
FORMULAS = 150


def formula(rng, depth):
    if depth == 0:
        left = rng.choice(["a", "b", "c", "abs(a)", "(a - b)", "(b * c)"])
        return f"({left} {rng.choice(['<', '<=', '>', '>='])} {rng.random():.2f})"
    low = rng.randrange(4)
    window = f"[{low},{low + rng.randrange(7)}]"
    first = formula(rng, depth - 1)
    operator = rng.choice(["not", "always", "eventually", "once", "historically", "and", "or", "->", "until", "since"])
    if operator == "not":
        return f"(not {first})"
    if operator in ("always", "eventually", "once", "historically"):
        return f"({operator}{window} {first})"
    return f"({first} {operator}{window if operator in ('until', 'since') else ''} {formula(rng, depth - 1)})"


def theirs(text, columns):
    spec = rtamt.StlDiscreteTimeSpecification()
    for name in columns:
        spec.declare_var(name, "float")
    spec.spec = text
    spec.parse()
    return [margin for _, margin in spec.evaluate({"time": list(range(ROWS)), **columns})]


def ours(text):
    printed = subprocess.check_output([sys.argv[1], "eval", text, "run.csv", "--robustness"], text=True)
    times, margins = zip(*list(csv.reader(printed.splitlines()))[1:], strict=True)
    times = [int(time) for time in times]
    return [margins[bisect.bisect_right(times, row) - 1] for row in range(ROWS)]


rng = random.Random(1)
columns = {name: [rng.uniform(-1, 2) for _ in range(ROWS)] for name in "abc"}
with open("run.csv", "w") as file:
    csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
for _ in range(FORMULAS):
    text = formula(rng, rng.randint(1, 3))
    for row, (own, other) in list(enumerate(zip(ours(text), theirs(text, columns), strict=True)))[EDGE:-EDGE]:
        assert math.isclose(float(own), other, abs_tol=1e-12), f"{text} at row {row}: {own}, and RTAMT {other}"
print(f"{FORMULAS} formulas agree")
