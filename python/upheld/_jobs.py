"""The jobs that work on whole runs.

Each takes the options for reading runs as keywords: `start`, `end`, `time_column`, `time_unit`, `columns`,
`event_column`, `run_column`, `pattern` and `msg_path`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import _arguments, _native
from ._arguments import Path, Run, Spec
from ._results import Check, Mined, Report


def inspect(run: Run, **options: Any) -> Report:
    """Topics, fields, counts, rates, clocks and damage."""
    return Report(_native.inspect(_arguments.source(run), _arguments.reading(options)))


def check(spec: Spec, runs: Run, *, robustness: bool = False, plots: bool = False, **options: Any) -> Check:
    """Judges a run, or several. `plots` reads them a second time, for the HTML view.

    A lone run that cannot be judged raises. Among several, it is reported, and the verdict is `error`.
    """
    rules, reading, is_one = _arguments.rules(spec), _arguments.reading(options), _arguments.is_one(runs)
    return Check(_native.check(rules, _arguments.sources(runs), reading, robustness, plots, is_one))


def assert_upheld(spec: Spec, runs: Run, **options: Any) -> Check:
    """Fails a test, with the explanation, unless every rule is upheld. Inconclusive fails too."""
    __tracebackhide__ = True
    result = check(spec, runs, **options)
    if not result:
        raise AssertionError(f"{result.verdict}\n{result}")
    return result


def mine(runs: Run, *, false_alarms: float = 0.05, **options: Any) -> Mined:
    """The rules that good runs uphold.

    It also takes `topics`, `exclude`, `lets` (a spec), `per`, `epsilon`, `pool`, `eigenvalues` and `sample`.
    """
    search, reading = _arguments.search_and_reading(options)
    return Mined(_native.Mined(_native.summarize(_arguments.sources(runs), search, reading), search, false_alarms))


def diff(good: Run, bad: Run, *, false_alarms: float = 0.05, **options: Any) -> Report:
    """What sets the bad runs apart, earliest and strongest first. It takes the options of `mine`."""
    mined = mine(good, false_alarms=false_alarms, **options)
    examined = _native.examine(mined.spec, _arguments.sources(bad), *_arguments.search_and_reading(options))
    return ranked(mined, examined)


def ranked(mined: Mined, examined: list[tuple[str, str | None, str | None]]) -> Report:
    if all(error is not None for _, _, error in examined):
        raise _native.RecordingError("\n".join(f"{name}: {error}" for name, _, error in examined))
    return Report(mined._mined.diff(examined))


def verify_arm(
    scenario: Path,
    settings: Mapping[str, object] | None = None,
    *,
    sampled: bool = False,
    all_states: bool = False,
    memory_limit: int | None = None,
) -> Check:
    """Proves an arm scenario safe, or finds a collision. `settings` sets its parameters, and the limit is in bytes."""
    spelt = [
        (name, str(value).lower() if isinstance(value, bool) else str(value))
        for name, value in (settings or {}).items()
    ]
    return Check(_native.verify_arm(scenario, spelt, sampled, all_states, memory_limit))
