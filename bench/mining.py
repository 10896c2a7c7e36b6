"""Mining against batched NumPy, on arrays and from an MCAP file, and the cost of each family of patterns."""

import re
import sys
from pathlib import Path

import numpy as np
from common import ROOT, Table, measure, upheld, work
from drive import drive

PEERS = ROOT / "bench" / "peers"
sys.path.insert(0, str(PEERS))
from numpy_mining import datasets

# Each family with its features for any structure, and those that only a square matrix has.
FAMILIES = {
    "bounds": (["min", "max", "mean", "norm"], ["trace"]),
    "shape": (["is_sparse"], ["is_symmetric", "is_diagonal", "is_upper_triangular", "is_psd", "is_distance_matrix"]),
    "linear algebra": ([], ["rank", "det_sign", "log_det"]),
    "distribution": (["median", "mode"], []),
}


def mine(run: Path, *options: str | Path) -> float:
    return measure([upheld(), "mine", run, "--threads", "1", *options], repeat=5).cpu


def family_costs(table: Table, name: str, run: Path, whole: float, is_square: bool) -> None:
    """Mines each family's features alone, as `let`s. Each cost includes their bounds and temporal patterns."""

    def cost(expressions: list[str]) -> float:
        lets = run.with_suffix(".upheld")
        lets.write_text("".join(f"let f{number} = {text}\n" for number, text in enumerate(["len(m)", *expressions])))
        return mine(run, "--exclude", "*", "--with", lets)

    rest = whole - (reading := cost([]))
    table.figure(f"{name}: starting and reading", 1e3 * reading, "ms")
    for family, (always, square) in FAMILIES.items():
        calls = [f"{f}(m, 0.1)" if f == "mode" else f"{f}(m)" for f in always + (square if is_square else [])]
        if family == "linear algebra" and name == "2500x10x10":
            calls += ["min(eigenvalues(m))", "max(eigenvalues(m))"]
        if calls:
            rest -= (spent := max(0.0, cost(calls) - reading))
            table.figure(f"{name}: {family}", 1e3 * spent, "ms")
    table.figure(f"{name}: subswarms and the rest", 1e3 * max(0.0, rest), "ms")


def measure_scaling(table: Table, directory: Path) -> None:
    """Mines ten runs of 600 rows. A fifth of the signals are noisy copies of others, so relations are fitted too."""
    rng = np.random.default_rng(0)
    costs = []
    for signal_count in (500, 5000):
        runs = directory / f"{signal_count}_signals"
        runs.mkdir(exist_ok=True)
        header = ",".join(["time", *(f"s{index}x" for index in range(signal_count))])
        for run in range(10):
            walks = rng.normal(size=(620, signal_count)).cumsum(axis=0)
            signals = walks[20:] - walks[:-20]
            signals[:, ::5] = signals[:, 1::5] + rng.normal(0, 0.3, (600, signal_count // 5))
            rows = np.column_stack([np.arange(600) / 10, signals])
            np.savetxt(runs / f"{run}.csv", rows, fmt="%.3f", delimiter=",", header=header, comments="")
        costs.append(measure([upheld(), "mine", runs], keep_output=False))
        table.timing(f"Ten runs of {signal_count} signals", costs[-1], {})
    table.figure("Ten times the signals", costs[1].cpu / costs[0].cpu, "× the CPU time", at_most=15)
    table.figure("Memory for 5000 signals", costs[1].peak_mb, "MB", at_most=1000)


def main() -> None:
    table, folder = Table("Mining"), work("mining")
    printed = measure([sys.executable, PEERS / "numpy_mining.py"], repeat=1).stdout
    lines = re.findall(r"^(\S+) .*'eig': ([\d.]+).* total (\d+) ms", printed, re.MULTILINE)
    # The eigenvalues of a matrix that is not symmetric are no default feature, so the peer is not charged for them.
    theirs = {name: (float(total) - float(eig) * (name == "500x80x80")) / 1e3 for name, eig, total in lines}
    for name, frames in datasets():
        run, is_square = folder / f"{name}.npz", frames.shape[1] > 1
        np.savez(run, m=frames if is_square else frames[:, 0])
        ours = mine(run)
        table.ratio(f"{name}, default features", ours, "NumPy, with its arrays in memory", theirs[name], 2)
        family_costs(table, name, run, ours, is_square)
    recording = drive(folder, 50)
    peer = measure([sys.executable, PEERS / "rosbags_mining.py", recording], repeat=1)
    table.ratio("A 50 MB MCAP of Imu, Odometry and scans", mine(recording), "rosbags and NumPy", peer.cpu, 10)
    measure_scaling(table, folder)
    table.finish()


if __name__ == "__main__":
    main()
