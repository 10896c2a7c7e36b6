"""What the benchmarks share: measuring a whole process, and a table of ratios against their targets."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "bench" / ".work"

Command = Sequence[str | int | float | Path]


def work(topic: str) -> Path:
    """A scratch folder that git ignores, and that later runs may reuse."""
    folder = WORK / topic
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def corpus() -> Path:
    if "UPHELD_CORPUS" not in os.environ:
        sys.exit("set UPHELD_CORPUS to the folder of public data")
    return Path(os.environ["UPHELD_CORPUS"])


@cache
def upheld() -> Path:
    """The program to measure: $UPHELD if that is set, or else a release build of this checkout."""
    if "UPHELD" in os.environ:
        return Path(os.environ["UPHELD"]).resolve()
    packages = ["-p", "upheld-cli", "-p", "upheld", "-p", "upheld-examples"]
    subprocess.run(["cargo", "build", "--release", *packages, "--bins", "--examples"], cwd=ROOT, check=True)
    return ROOT / "target" / "release" / "upheld"


def example(name: str) -> Path:
    """An example program, which is built with the program."""
    return upheld().parent / "examples" / name


@dataclass(frozen=True)
class Measurement:
    cpu: float
    """Seconds of user and system time, over all threads and children."""
    wall: float
    peak_mb: float
    stdout: str


def measure(
    command: Command,
    *,
    repeat: int = 3,
    codes: Collection[int] = (0,),
    cwd: Path | None = None,
    stdin: Path | None = None,
    keep_output: bool = True,
) -> Measurement:
    """Runs a command `repeat` times and returns its cheapest run. An exit code outside `codes` ends the benchmark."""
    runs = [_measure_once([str(word) for word in command], codes, cwd, stdin, keep_output) for _ in range(repeat)]
    return min(runs, key=lambda run: run.cpu)


def _measure_once(
    words: list[str], codes: Collection[int], cwd: Path | None, stdin: Path | None, keep_output: bool
) -> Measurement:
    # A child's peak memory starts from its parent's, so GNU time, which is small, stands in between.
    with (
        tempfile.NamedTemporaryFile("r") as peak,
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as err,
        open(stdin or os.devnull) as source,
    ):
        started = time.perf_counter()
        timed = ["time", "--quiet", "--format=%M", f"--output={peak.name}", *words]
        sink = out if keep_output else subprocess.DEVNULL
        process = subprocess.Popen(timed, cwd=cwd, stdin=source, stdout=sink, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode not in codes:
            sys.exit(f"{shlex.join(words)} exited with {process.returncode}\n{err.read()}")
        return Measurement(usage.ru_utime + usage.ru_stime, wall, int(peak.read()) * 1024 / 1e6, out.read())


@dataclass
class Table:
    """Prints a Markdown row for each figure as it is measured."""

    title: str
    missed: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        print(f"\n## {self.title}\n\n| Job | Measured | Target | |\n|---|---|---|---|", flush=True)

    def ratio(self, job: str, ours: float, peer: str, theirs: float, at_least: float | None = None) -> None:
        """How many times as fast as a peer, from two CPU times."""
        times = theirs / ours
        measured = f"{ours:.3g} s; {peer} {theirs:.3g} s; {times:.1f}×"
        self._row(job, measured, None if at_least is None else (f"≥ {at_least:g}×", times >= at_least))

    def figure(
        self, job: str, value: float, unit: str, *, at_most: float | None = None, at_least: float | None = None
    ) -> None:
        target = None
        if at_most is not None:
            target = (f"≤ {at_most:g} {unit}", value <= at_most)
        elif at_least is not None:
            target = (f"≥ {at_least:g} {unit}", value >= at_least)
        self._row(job, f"{value:.4g} {unit}", target)

    def timing(self, job: str, command: Measurement, others: Mapping[str, float]) -> None:
        """What the command line takes, and the CPU time of other interfaces."""
        own = f"{command.cpu:.3g} s, {command.wall:.3g} s of wall time, {command.peak_mb:.0f} MB"
        self._row(job, "; ".join([own, *(f"{name} {cpu:.3g} s" for name, cpu in others.items())]), None)

    def finish(self) -> None:
        """Ends the script, with a failure if a target was missed."""
        sys.exit(f"missed: {'; '.join(self.missed)}" if self.missed else 0)

    def _row(self, job: str, measured: str, target: tuple[str, bool] | None) -> None:
        goal, met = target or ("", True)
        if not met:
            self.missed.append(job)
        print(f"| {job} | {measured} | {goal} | {('met' if met else 'MISSED') if goal else ''} |", flush=True)
