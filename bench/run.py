#!/usr/bin/env python3
"""Installs the peers, and prints the table of every benchmark, or of those named.

A benchmark is a script in this folder that makes a `Table`. `needs/TOPIC.pip` lists its Python packages, which go
into a virtual environment under `.work`, and `needs/TOPIC.apt` its Debian packages. The exit code is 1 if a target
was missed or a benchmark failed.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from common import ROOT, WORK, upheld

BENCH = ROOT / "bench"


def topics() -> list[str]:
    scripts = (script for script in BENCH.glob("*.py") if script.stem not in ("common", "run"))
    return sorted(script.stem for script in scripts if "Table(" in script.read_text())


def needs(kind: str) -> list[str]:
    lines = (line.strip() for file in BENCH.glob(f"needs/*.{kind}") for line in file.read_text().splitlines())
    return sorted({line for line in lines if line and not line.startswith("#")})


def install() -> Path:
    """Returns the folder that holds the environment's programs."""
    programs = WORK / "venv" / "bin"
    apt = [*([] if os.geteuid() == 0 else ["sudo"]), "apt-get", "-qq"]
    for command in (
        [*apt, "update"],
        [*apt, "install", "--yes", "--no-install-recommends", *needs("apt")],
        [sys.executable, "-m", "venv", str(programs.parent)],
        [str(programs / "pip"), "install", "--quiet", *needs("pip")],
    ):
        subprocess.run(command, check=True, stdout=sys.stderr, cwd=ROOT)
    return programs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(topics()))
    parser.add_argument("--no-install", action="store_true", help="use this Python, which already has the peers")
    arguments = parser.parse_args()
    if unknown := set(arguments.topics) - set(topics()):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}; there is {', '.join(topics())}")
    python = Path(sys.executable) if arguments.no_install else install() / "python"
    environment = {**os.environ, "UPHELD": str(upheld()), "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    failed = [
        topic
        for topic in arguments.topics or topics()
        if subprocess.run([python, BENCH / f"{topic}.py"], env=environment, check=False).returncode != 0
    ]
    sys.exit(f"missed a target or failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
