"""Checking: ten rules on a gigabyte against rosbags with NumPy, memory, window widths, start-up, and a long report."""

import json
import sys
from pathlib import Path

import numpy as np
from common import ROOT, Measurement, Table, measure, upheld, work
from drive import drive

RULES = """
let speed = hypot(/odom.twist.twist.linear.x, /odom.twist.twist.linear.y)
let clearance = min(/scan.ranges where it >= /scan.range_min)

rule slow:         always speed < 1.17
rule clear:        always clearance > 0.38
rule slows_down:   always (clearance < 0.5 -> eventually[0, 300ms] speed < 0.3)
rule scan_alive:   always age(/scan) < 150ms
rule imu_alive:    always age(/imu) < 8ms
rule stamps_rise:  always /odom.header.stamp >= previous(/odom.header.stamp)
rule no_jump:      always abs(/odom.pose.pose.position.x - previous(/odom.pose.pose.position.x)) < 0.03
rule gravity:      always /imu.linear_acceleration.z between 8.5 and 11.1
rule smooth:       always hypot(/imu.linear_acceleration.x, /imu.linear_acceleration.y) < 1.4
rule turns_slowly: always abs(/imu.angular_velocity.z) < 0.5
"""
WINDOWED = """
rule responds: always (x > 0.9 -> eventually[0, {0}] y > 0.9)
rule recalls:  always (y > 0.9 -> once[0, {0}] x > 0.9)
rule waits:    always (x > 0.01 until[0, {0}] y > 0.9)
rule mean:     always mean(x, {0}rows) < 0.9
rule peak:     always max(y, {0}rows) > 0.1
"""
PEERS = ROOT / "bench" / "peers"
BROWSER = ROOT / "crates" / "upheld-report" / "tests" / "views" / "browser.py"
FOLDER = work("check")


def check(rules: str, run: Path, *options: str | Path, repeat: int = 3) -> Measurement:
    spec = FOLDER / "rules.upheld"
    spec.write_text(rules)
    return measure([upheld(), "check", spec, run, "--format", "json", *options], codes=(0, 1), repeat=repeat)


def against_rosbags(table: Table, job: str, run: Path, at_least: float) -> Measurement:
    ours, theirs = check(RULES, run), measure([sys.executable, PEERS / "rosbags_check.py", run], repeat=1)
    counts = {rule["name"]: rule["violation_count"] for rule in json.loads(ours.stdout)["runs"][0]["rules"]}
    if counts != json.loads(theirs.stdout):
        sys.exit(f"the violation counts differ:\n{counts}\n{theirs.stdout}")
    table.ratio(job, ours.cpu, "rosbags with NumPy", theirs.cpu, at_least)
    return ours


def recordings(table: Table) -> None:
    plain = against_rosbags(table, "10 rules, 1 GB", drive(FOLDER, 1000), 60)
    packed = against_rosbags(table, "10 rules, 1 GB, zstd", drive(FOLDER, 1000, zstd=True), 20)
    dense = drive(FOLDER, 1000, beams=1080, scan_hz=40, zstd=True)
    floor = min(float(measure([sys.executable, PEERS / "unzstd.py", dense], repeat=1).stdout) for _ in range(3))
    ours = check(RULES, dense)
    table.figure(f"1,080 beams at 40 Hz, over decompression's {floor:.2f} s", ours.cpu / floor, "×", at_most=2)
    table.figure("Peak memory, 1 GB", plain.peak_mb, "MB", at_most=200)
    table.figure("Peak memory, 1 GB, zstd", packed.peak_mb, "MB", at_most=200)
    tenth = check(RULES, drive(FOLDER, 100))
    table.figure("Peak memory, 1 GB over 100 MB", plain.peak_mb / tenth.peak_mb, "×", at_most=1.25)


def table_of(name: str, rows: int, *, timed: bool) -> Path:
    path = FOLDER / name
    if not path.exists():
        values = np.random.default_rng(1).random((rows, 2))
        columns, formats = ([np.arange(rows), values], "%d,%.4f,%.4f") if timed else ([values], "%.4f,%.4f")
        np.savetxt(path, np.column_stack(columns), formats, header="time_ms,x,y" if timed else "x,y", comments="")
    return path


def tables(table: Table) -> None:
    rows = table_of("rows.csv", 2_000_000, timed=False)
    costs = {width: check(WINDOWED.format(width), rows).cpu for width in (10, 100, 1000, 10_000, 100_000)}
    listed = ", ".join(f"{cost:.2f}" for cost in costs.values())
    slowdown = max(costs.values()) / costs[10]
    table.figure(f"Windows of 10 to 100,000 rows ({listed} s), dearest over narrowest", slowdown, "×", at_most=1.25)
    table.figure(
        "10 rules on 1 MB, start to exit", check(RULES, drive(FOLDER, 1), repeat=20).wall * 1000, "ms", at_most=20
    )


def report(table: Table) -> None:
    rules, page = "".join(f"rule r{n}: always x + {n} * y < {n + 0.99}\n" for n in range(10)), FOLDER / "hour.html"
    cost = check(rules, table_of("hour.csv", 3_600_000, timed=True), "--html", page).cpu
    job = f"HTML report of 10 rules on an hour at 1 kHz, made in {cost:.1f} s"
    table.figure(job, page.stat().st_size / 1e6, "MB", at_most=5)
    opening = [measure([sys.executable, BROWSER, page], repeat=1).stdout for _ in range(3)]
    table.figure("Opening it in Chromium, until it is drawn", min(map(float, opening)), "s", at_most=2)


if __name__ == "__main__":
    results = Table("Checking")
    recordings(results)
    tables(results)
    report(results)
    results.finish()
