#!/usr/bin/env python3
"""Monitoring against R2U2 and mstlo, the cost of one sample, memory over a long run, and the paper's scores."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from common import ROOT, Table, example, measure, upheld, work

WORK = work("monitors")
ATOMS = 4
VERDICTS = (0, 1, 3)
ONE = ["a0 -> F[0,5] a1"]
SHAPES = ["{p} -> F[0,{n}] {q}", "G[0,{n}] {p}", "{p} U[0,{n}] {q}", "F[1,{n}] {p}", "{q} | G[1,{n}] {p}"]
FIFTY = [SHAPES[k % 5].format(p=f"a{k % ATOMS}", q=f"a{(k + 1) % ATOMS}", n=3 + k // 5) for k in range(50)]


def cargo(*words: str | Path) -> None:
    subprocess.run(["cargo", *map(str, words)], cwd=ROOT, check=True, stdout=sys.stderr)


def peer(name: str, *source: str | Path) -> str:
    """Installs a Rust program, unless it is on the path."""
    if not shutil.which(name):
        cargo("install", "--root", WORK, *source)
    return name


def mstlo() -> str:
    """Its licence is the GPL, so the program that links it is only ever put together in the scratch folder."""
    project = WORK / "mstlo"
    (project / "src").mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "bench/peers/mstlo_main.rs", project / "src/main.rs")
    package = '[package]\nname = "mstlo-peer"\nversion = "0.0.0"\nedition = "2024"\n'
    (project / "Cargo.toml").write_text(f'{package}[dependencies]\nmstlo = "=0.2.2"\n[workspace]\n')
    return peer("mstlo-peer", "--path", project)


def trace(rows: int, flips: float) -> Path:
    """Each atom changes at a step with this probability."""
    path = WORK / f"trace-{rows}-{flips}.csv"
    if not path.exists():
        text = np.full((rows, 2 * ATOMS), ord(","), dtype=np.uint8)
        text[:, ::2] = ord("0") + np.logical_xor.accumulate(np.random.default_rng(1).random((rows, ATOMS)) < flips)
        text[:, -1] = ord("\n")
        path.write_bytes(b"# a0,a1,a2,a3\n" + text.tobytes())
    return path


def write_spec(formulas: list[str]) -> Path:
    spec = WORK / f"formulas-{len(formulas)}.mltl"
    spec.write_text("\n".join(formulas) + "\n")
    return spec


def changes(log: str) -> list[tuple[str, str]]:
    """The last line of each stretch of one verdict, but for each formula's last."""
    found, last = [], dict[str, str]()
    for formula, _, line in (line.partition(":") for line in log.splitlines()):
        if last.get(formula, line)[-1] != line[-1]:
            found.append((formula, last[formula]))
        last[formula] = line
    return sorted(found)


def against_r2u2(table: Table, formulas: list[str], rows: int, flips: float, at_least: float) -> None:
    spec, r2u2 = write_spec(formulas), peer("r2u2_cli", "r2u2_cli@4.2.4")
    short, long = trace(2000, flips), trace(rows, flips)
    measure([r2u2, "compile", "--disable-booleanizer", spec, short, "--output", WORK], repeat=1)
    theirs: list[str | Path] = [r2u2, "run", WORK / "spec.bin"]
    ours: list[str | Path] = [upheld(), "check", "--format", "r2u2", spec]
    logs = [measure([*command, short], repeat=1, codes=VERDICTS).stdout for command in (theirs, ours)]
    if not changes(logs[0]) or not set(changes(logs[0])) <= set(changes(logs[1])):
        sys.exit("upheld and R2U2 disagree")
    job = f"{len(formulas)} of MLTL, {rows // 10**6}M rows, atoms flip {flips:.0%}"
    peer_cpu = measure([*theirs, long], repeat=1, keep_output=False).cpu
    cpu = measure([*ours, long], codes=VERDICTS, keep_output=False).cpu
    table.ratio(f"{job}: `check --format r2u2`", cpu, "r2u2_cli", peer_cpu, at_least)
    for options in (["--changes"], []):
        cpu = measure([upheld(), "watch", spec, *options], stdin=long, codes=VERDICTS, keep_output=False, repeat=1).cpu
        table.ratio(f"{job}: `{' '.join(['watch', *options])}`", cpu, "r2u2_cli", peer_cpu)


def robustness(table: Table) -> None:
    rows, path, spec = 2_000_000, WORK / "waves.csv", WORK / "waves.upheld"
    if not path.exists():
        time, noise = np.arange(rows), np.random.default_rng(2).normal(0, 0.1, (2, rows))
        columns = np.column_stack([time, np.sin(time / 20) + noise[0], np.cos(time / 7) + noise[1]])
        np.savetxt(path, columns, fmt="%d,%.3f,%.3f", header="time,x,y", comments="")
    spec.write_text("rule r: always (x > 0.5 -> eventually[0, 10s] y < 0)\n")
    ours = measure([upheld(), "check", spec, path, "--robustness", "--format", "json"], codes=VERDICTS)
    theirs = measure([mstlo(), path])
    if abs(json.loads(ours.stdout)["runs"][0]["rules"][0]["robustness"] - float(theirs.stdout)) > 1e-9:
        sys.exit("upheld and mstlo disagree")
    table.ratio("Robustness of one formula, 2M rows", ours.cpu, "mstlo", theirs.cpu, 10)


def one_sample(table: Table) -> None:
    times = json.loads(measure([example("sample_latency")]).stdout)
    table.figure("One sample through 50 rules, median", times["median"] / 1000, "µs", at_most=2)
    table.figure("One sample through 50 rules, 99th percentile", times["p99"] / 1000, "µs")


def memory(table: Table) -> None:
    spec, rows = write_spec(FIFTY[:3]), trace(10**7, 0.05)
    script = 'for _ in $(seq "$1"); do tail -n +2 "$2"; done | "$3" watch "$4" --changes'
    short, long = (
        measure(["sh", "-c", script, "sh", times, rows, upheld(), spec], repeat=1, codes=VERDICTS, keep_output=False)
        for times in (1, 10)
    )
    table.figure("Memory of `watch` after 10M rows", short.peak_mb, "MB")
    table.figure("Memory of `watch` after 100M rows", long.peak_mb, "MB", at_most=round(1.1 * short.peak_mb, 1))


def scores() -> None:
    adapters = ROOT / "bench" / "adapters"
    monitors = [
        shlex.join([str(upheld()), "watch", "--acknowledge"]),
        peer("r2u2-adapter", "--path", adapters / "r2u2"),
        shlex.join([sys.executable, str(adapters / "rtamt_online.py")]),
    ]
    for logic in ("future", "past"):
        folder = WORK / f"benchmarks-{logic}"
        shutil.rmtree(folder, ignore_errors=True)
        measure([upheld(), "bench", "generate", "-o", folder, "--count", 50, "--logic", logic], repeat=1)
        options = [word for monitor in monitors for word in ("--monitor", monitor)]
        run = measure([upheld(), "bench", "score", folder, *options, "--format", "markdown"], repeat=1, codes=VERDICTS)
        print(f"\n### Scores on {logic}-time formulas\n\n{run.stdout}")


def main() -> None:
    os.environ["PATH"] += f"{os.pathsep}{WORK / 'bin'}"
    table = Table("Monitors")
    for flips in (0.05, 0.5):
        against_r2u2(table, ONE, 10**7, flips, 20)
        against_r2u2(table, FIFTY, 10**6, flips, 200)
    robustness(table)
    one_sample(table)
    memory(table)
    scores()
    table.finish()


if __name__ == "__main__":
    main()
