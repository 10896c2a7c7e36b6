"""Checking tables, against Polars and NumPy on one thread, and nfer specs against nfer."""

import os
import sys
from pathlib import Path

import numpy as np
import polars as pl
from common import ROOT, Table, corpus, measure, upheld, work

FOLDER = work("tables")
ROWS = 2_000_000
FLAG_ROWS = 10_000_000

NFER = """
import sys, _nfer
_nfer.init()
_nfer.scan(open(sys.argv[1]).read())
rows = sorted((line.strip().split(",") for line in open(sys.argv[2])), key=lambda row: int(row[2]))
found = [_nfer.add(name, int(time), int(time), {"cmd": cmd}) or [] for name, cmd, time in rows]
print(sum(interval[0] == "okRace" for intervals in found for interval in intervals))
"""


def spec(text: str) -> Path:
    path = FOLDER / "rule.upheld"
    path.write_text(text + "\n")
    return path


def flags(rows: int) -> Path:
    """Four columns of 0 and 1, which each change at one row in twenty."""
    path = FOLDER / f"flags{rows}.csv"
    if not path.exists():
        cells = np.tile(np.frombuffer(b"0,0,0,0\n", np.uint8), (rows, 1))
        cells[:, ::2] += np.cumsum(np.random.default_rng(1).integers(20, size=(rows, 4), dtype="u1") == 0, 0, "u1") & 1
        path.write_bytes(b"a,b,c,d\n" + cells.tobytes())
    return path


def write_signals() -> None:
    """Time and eight columns of floats, in every format."""
    if (FOLDER / "signals.npy").exists():
        return
    values = np.random.default_rng(2).random((ROWS, 8)).round(6)
    frame = pl.DataFrame({"time_ms": np.arange(ROWS)} | dict(zip("xyzuvwpq", values.T, strict=True)))
    frame.write_csv(FOLDER / "signals.csv")
    frame.write_ndjson(FOLDER / "signals.jsonl")
    frame.write_parquet(FOLDER / "signals.parquet")
    np.save(FOLDER / "signals.npy", values)


def main() -> None:
    os.environ["POLARS_MAX_THREADS"] = "1"
    table = Table("Tables")
    rule = spec("rule r: always (a > 0 and b > 0 -> eventually[0, 10] (c > 0 or d > 0))")
    large, small = (measure([upheld(), "check", rule, flags(rows)], codes=[1]) for rows in (FLAG_ROWS, FLAG_ROWS // 10))
    table.figure("A response rule on four 0/1 columns", FLAG_ROWS / large.cpu / 1e6, "M rows/s", at_least=35)
    table.figure(f"Its memory ({small.peak_mb:.0f} MB at a tenth of the size)", large.peak_mb, "MB", at_most=64)

    write_signals()
    for extension, scan in ("csv", "scan_csv"), ("jsonl", "scan_ndjson"), ("parquet", "scan_parquet"):
        path = FOLDER / f"signals.{extension}"
        ours = measure([upheld(), "check", spec("rule r: always x + y <= 2"), path], repeat=2)
        query = f"import polars as p; print(p.{scan}({str(path)!r}).select('time_ms', 'x', 'y').collect().max())"
        theirs = measure([sys.executable, "-c", query], repeat=2)
        job = f"Two of eight columns, 2M rows of {extension} ({ours.peak_mb:.0f} MB; peer {theirs.peak_mb:.0f} MB)"
        table.ratio(job, ours.cpu, "Polars", theirs.cpu)
    path = FOLDER / "signals.npy"
    ours = measure([upheld(), "check", spec("rule r: always value[0] + value[1] <= 2"), path])
    theirs = measure([sys.executable, "-c", f"import numpy as n; v = n.load({str(path)!r}); (v[:, 0] + v[:, 1]).max()"])
    table.ratio(f"The same of npy ({ours.peak_mb:.0f} MB; peer {theirs.peak_mb:.0f} MB)", ours.cpu, "NumPy", theirs.cpu)
    table.figure("Only reading that file, with dd", measure(["dd", f"if={path}", "of=/dev/null", "bs=256K"]).cpu, "s")

    race, log = ROOT / "bench/peers/race.nfer", corpus() / "events/curiosity/log.50k.timed.csv"
    ours = measure([upheld(), "nfer", race, log, "--columns", "event,cmd,time"])
    table.figure("`race.nfer` on the Curiosity log", ours.cpu, "s", at_most=0.1)
    theirs = measure([sys.executable, "-c", NFER, race, log], repeat=1)
    if ours.stdout.count("okRace|") != int(theirs.stdout):
        sys.exit("upheld and nfer disagree on the Curiosity log")
    table.ratio("The same", ours.cpu, "nfer", theirs.cpu)
    table.finish()


if __name__ == "__main__":
    main()
