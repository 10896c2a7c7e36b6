"""The Python package against the command line, RTAMT and Reelay, and what a task costs on Dask.

It needs the package installed from this checkout.
"""

import logging
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import distributed
import numpy as np
import reelay
import rtamt
import upheld
from common import Table, measure, work
from common import upheld as program
from drive import drive
from upheld import fleet

RULES = """
rule near: always (min(/scan.ranges) < 0.5 -> eventually[0, 300ms] /odom.twist.twist.linear.x < 0.1)
rule level: always abs(roll(/imu.orientation)) < 20deg
rule alive: always age(/scan) < 300ms
"""
FORMULA = "(a > 0.9) -> (eventually[0,10] (b > 0.5))"


def cpu(job: Callable[[], object], repeat: int = 3) -> float:
    def once() -> float:
        began = time.process_time()
        job()
        return time.process_time() - began

    return min(once() for _ in range(repeat))


def file_check(table: Table) -> None:
    run, spec = drive(work("python"), 200, zstd=True), work("python") / "rules.upheld"
    spec.write_text(RULES)
    command = measure([program(), "check", spec, run], codes=(0, 1), repeat=5).cpu
    table.figure(
        "A file check, against the command line", cpu(lambda: upheld.check(spec, run), 5) / command, "×", at_most=1.1
    )


def robustness(table: Table) -> None:
    rows = 500_000
    columns = {name: np.random.default_rng(seed).random(rows) for seed, name in enumerate("ab")}
    lists = {"time": list(range(rows))} | {name: values.tolist() for name, values in columns.items()}
    peer = rtamt.StlDiscreteTimeSpecification()
    for name in columns:
        peer.declare_var(name, "float")
    peer.spec = FORMULA
    peer.parse()
    ours = cpu(lambda: upheld.eval(FORMULA, columns, robustness=True))
    table.ratio("Robustness of 500,000 rows", ours, "RTAMT offline", cpu(lambda: peer.evaluate(lists), 1), 100)


def pushes(table: Table) -> None:
    samples = [{"a": a, "b": b} for a, b in np.random.default_rng(1).random((200_000, 2)).tolist()]

    def ours() -> None:
        monitor = upheld.Monitor("rule r: always (a > 0.9 -> once[0, 10] b > 0.5)", ["a", "b"], time_unit="rows")
        for row, sample in enumerate(samples):
            monitor.push(row, sample)

    def theirs() -> None:
        monitor = reelay.discrete_timed_monitor(pattern="{a > 0.9} -> once[0:10]{b > 0.5}", semantics="boolean")
        for _, sample in enumerate(samples):
            monitor.update(sample)

    table.ratio("200,000 pushes", cpu(ours), "Reelay", cpu(theirs), 2)


def cluster() -> None:
    """Prints the wall time of each run on two workers, for tiny runs and for runs of 20 MB."""
    tiny, usual = work("python") / "tiny.csv", drive(work("python"), 20, zstd=True)
    tiny.write_text("time,x\n0,1\n1,2\n")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, workers.get_client():  # type: ignore[no-untyped-call]
        for spec, run, count in (("rule r: always x < 9", tiny, 2000), (RULES, usual, 100)):
            # Each cut is a run of its own, and leaves the whole of this one.
            runs = [f"{run}@0s..{100_000 + number}s" for number in range(count)]
            fleet.check(spec, runs[:10])
            began = time.perf_counter()
            assert fleet.check(spec, runs).verdict != "error"
            print((time.perf_counter() - began) / count)


def fleets(table: Table) -> None:
    # Dask looks for other addresses, so it runs where loopback is the only interface.
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    task, run = map(float, subprocess.check_output([*isolated, sys.executable, Path(__file__), "cluster"]).split())
    table.figure("Fleet of two workers: wall time for each task on a tiny run", task * 1e3, "ms")
    table.figure("Fleet of two workers: wall time for each run of 20 MB", run * 1e3, "ms")
    table.figure("Projection, not measured: 100,000 such runs on two workers", run * 100_000 / 60, "min")


if __name__ == "__main__" and sys.argv[1:] == ["cluster"]:
    cluster()
elif __name__ == "__main__":
    results = Table("Python")
    for part in (file_check, robustness, pushes, fleets):
        part(results)
    results.finish()
