"""Event intervals against Polars, on generated logs like Curiosity's."""

import json
import subprocess
import sys
from pathlib import Path

from common import ROOT, Measurement, Table, measure, upheld, work

EVENTS = 5_000_000
ERRORS = 45
PEERS = ROOT / "bench" / "peers"
COMMAND = "interval command = from CMD_DISPATCH to CMD_COMPLETE by cmd\n"
RACE = """\
interval safe = command where cmd in ["ARM_PRM_SETDMP", "MOB_NAV_PRM_SET"]
rule no_race: every TLM_TR_ERROR during safe
"""


def log(events: int) -> Path:
    path = work("events") / f"{events}.csv"
    if not path.exists():
        with path.with_suffix(".part").open("w") as out:
            generate = [sys.executable, str(PEERS / "make_event_log.py"), str(events)]
            subprocess.run(generate, stdout=out, check=True)
        path.with_suffix(".part").rename(path)
    return path


def check(rules: str, events: int) -> Measurement:
    spec = work("events") / "rules.upheld"
    spec.write_text(COMMAND + rules)
    options = ["--columns", "event,cmd,time", "--format", "json"]
    return measure([upheld(), "check", spec, log(events), *options], codes=(0, 1), repeat=5)


def results(run: Measurement) -> list[tuple[str, int]]:
    return [(rule["verdict"], rule["violation_count"]) for rule in json.loads(run.stdout)["runs"][0]["rules"]]


def pair_rules(count: int, longest: int) -> str:
    return f"rule all: count(ended(command)) == {count}\nrule longest: max(ended(command).duration) == {longest}s\n"


def main() -> None:
    table = Table(f"Event intervals, {EVENTS:,} events")
    race, polars = check(RACE, EVENTS), measure([sys.executable, PEERS / "polars_race.py", log(EVENTS)])
    if results(race) != [("violated", ERRORS - int(polars.stdout.split()[0]))]:
        sys.exit(f"upheld and Polars disagree: {results(race)} and {polars.stdout}")
    table.ratio("Errors during safe commands", race.cpu, "Polars", polars.cpu, at_least=2)
    table.figure("Its memory", race.peak_mb, "MB", at_most=64)

    queries = ("window", "sort", "group")
    peers = [measure([sys.executable, PEERS / "polars_pairs.py", log(EVENTS), query], repeat=2) for query in queries]
    query, best = min(zip(queries, peers, strict=True), key=lambda pair: pair[1].cpu)
    rules = pair_rules(*map(int, best.stdout.split()))
    pairs = check(rules, EVENTS)
    if results(pairs) != [("upheld", 0)] * 2:
        sys.exit(f"upheld and Polars disagree: {results(pairs)} and {best.stdout}")
    table.ratio("Pairing all commands", pairs.cpu, f"Polars ({query})", best.cpu, at_least=3)
    table.figure("Its memory", pairs.peak_mb, "MB", at_most=64)
    table.figure("Its time, over that for a tenth", pairs.cpu / check(rules, EVENTS // 10).cpu, "×", at_most=12)
    table.finish()


if __name__ == "__main__":
    main()
