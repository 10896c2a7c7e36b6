"""`upheld arm verify` against Spin on the same model, and on two real arms in 3D."""

import json
import re
import subprocess
from pathlib import Path

from common import ROOT, Measurement, Table, corpus, measure, upheld, work

EXAMPLES = ROOT / "examples" / "arm"
INSTANCES = {"safe": {}, "return": {"ymin": 68, "risk": 8, "return": 1}}
ARMS = {"panda": "panda_arm.urdf", "ur3e": "ur3e_cylinders_collision.urdf"}


def spin(name: str, parameters: dict[str, int]) -> tuple[Measurement, int]:
    """Spin's search alone, without compiling it, and the states that it stored."""
    folder = work(f"arm/{name}")
    defines = [f"-D{key.upper()}={value}" for key, value in parameters.items()]
    subprocess.run(["spin", *defines, "-a", ROOT / "bench" / "peers" / "arm.pml"], cwd=folder, check=True)
    subprocess.run(["gcc", "-O2", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-o", "pan", "pan.c"], cwd=folder, check=True)
    run = measure(["./pan", "-n", "-m4000000" if parameters else "-m400000", "-w23"], cwd=folder, repeat=1)
    stored = re.search(r"(\d+) states, stored", run.stdout)
    assert stored and "errors: 0" in run.stdout and "max search depth too small" not in run.stdout, run.stdout
    return run, int(stored[1])


def verify(scenario: Path, settings: list[str], *flags: str, repeat: int) -> Measurement:
    sets = [f"--set={setting}" for setting in settings]
    return measure([upheld(), "arm", "verify", scenario, *sets, *flags, "--format=json"], repeat=repeat)


def main() -> None:
    table = Table("Arm verification")
    for name, parameters in INSTANCES.items():
        settings = [f"{key}={value}" for key, value in parameters.items()]
        theirs, states = spin(name, parameters)
        ours = verify(EXAMPLES / "reference.toml", settings, "--sampled", repeat=9)
        assert json.loads(ours.stdout)["states"] == states, "the two tools searched different models"
        table.ratio(f"`{name}`, {states:,} states", ours.cpu, "Spin", theirs.cpu, at_least=200)
        job = f"`{name}`, Spin's {theirs.peak_mb:.0f} MB over our {ours.peak_mb:.1f} MB"
        table.figure(job, theirs.peak_mb / ours.peak_mb, "×", at_least=10)
    for name, urdf in ARMS.items():
        path = (corpus() / "urdf" / "drake-models" / urdf).resolve()
        ours = verify(EXAMPLES / f"{name}.toml", [f"urdf={path}"], repeat=1)
        job = f"`{name}.toml`, {json.loads(ours.stdout)['states']:,} states in {ours.peak_mb:.0f} MB"
        table.figure(job, ours.cpu, "s", at_most=60)
    table.finish()


if __name__ == "__main__":
    main()
