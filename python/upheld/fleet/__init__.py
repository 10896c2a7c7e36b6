"""`check`, `mine` and `diff` on a Dask cluster, over paths or fsspec URLs such as `s3://bucket/runs/`.

Workers read the runs, and only summaries and verdicts travel. A run that cannot be read is reported, and stops no
other. With `cache`, a folder or URL that the workers share, a finished run is never worked on again.
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import distributed

from .. import _arguments, _jobs, _native
from .._arguments import Path, Spec
from .._results import Mined, Report
from ._storage import Run, Store
from ._tasks import Outcome, Task

__all__ = ["FleetCheck", "FleetMined", "check", "diff", "mine"]

Runs = Path | Iterable[Path]


@dataclass(frozen=True, repr=False)
class FleetCheck:
    """The verdicts of a fleet. It is true only if every run was judged and upheld."""

    runs: list[dict[str, Any]]
    """As `runs` in the JSON of `upheld check`."""
    explanations: dict[str, str]
    """What the command would print, for each run that is not upheld. The runs of one table share an entry."""
    cached: int
    """How many runs were found in the cache."""

    @property
    def verdict(self) -> str:
        return _native.tally([run["verdict"] for run in self.runs])[0]

    def __bool__(self) -> bool:
        return self.verdict == "upheld"

    def __repr__(self) -> str:
        _, tally = _native.tally([run["verdict"] for run in self.runs])
        shown = [f"{name}\n{text}" for name, text in list(self.explanations.items())[:10]]
        return "\n".join([*shown, f"{len(self.runs)} runs: {tally}"])


class FleetMined(Mined):
    """The rules that a fleet upholds. `failures` has the runs that were left out, and why."""

    def __init__(self, mined: _native.Mined, failures: dict[str, str]) -> None:
        super().__init__(mined)
        self.failures = failures


def check(
    spec: Spec,
    runs: Runs,
    *,
    client: distributed.Client | None = None,
    cache: Path | None = None,
    storage_options: Mapping[str, Any] | None = None,
    robustness: bool = False,
    **options: Any,
) -> FleetCheck:
    """Judges every run. `options` say how to read them, as for `upheld.check`."""
    name, text = _arguments.named_text(spec)
    if _native.Rules(name, text).is_across_runs:
        raise _native.SpecError("a rule across runs needs them together: use upheld.check for it")
    _arguments.reading(options)
    task = Task("check", (name, text), options, robustness, Store(cache, storage_options))
    entries: list[dict[str, Any]] = []
    explanations, outcomes = {}, _share_out(task, runs, client)
    for run, found, error, *_ in outcomes:
        unread = {"source": run, "verdict": "error", "complete": False, "error": error, "rules": []}
        *judged, explanation = json.loads(found) if found is not None else (unread, f"{error}\n")
        entries += judged
        if any(entry["verdict"] != "upheld" for entry in judged):
            explanations[run] = explanation
    return FleetCheck(entries, explanations, sum(outcome.is_cached for outcome in outcomes))


def mine(
    runs: Runs,
    *,
    client: distributed.Client | None = None,
    cache: Path | None = None,
    storage_options: Mapping[str, Any] | None = None,
    false_alarms: float = 0.05,
    **options: Any,
) -> FleetMined:
    """The rules that the good runs uphold, with the options of `upheld.mine`."""
    search, _ = _arguments.search_and_reading(options)
    outcomes = _share_out(
        Task("summarize", None, _portable(options), False, Store(cache, storage_options)), runs, client
    )
    failures = {run: error for run, _, error, *_ in outcomes if error is not None}
    listing = "".join(f"\n{run}: {error}" for run, error in list(failures.items())[:10])
    if len(failures) == len(outcomes):
        raise _native.RecordingError(f"no run could be read:{listing}")
    if failures:
        warnings.warn(
            f"{len(failures)} of {len(outcomes)} runs could not be read, and are left out:{listing}", stacklevel=2
        )
    summaries = [summary for _, found, *_ in outcomes if found is not None for summary in json.loads(found)]
    return FleetMined(_native.Mined(summaries, search, false_alarms), failures)


def diff(
    good: Runs,
    bad: Runs,
    *,
    client: distributed.Client | None = None,
    cache: Path | None = None,
    storage_options: Mapping[str, Any] | None = None,
    false_alarms: float = 0.05,
    **options: Any,
) -> Report:
    """What sets the bad runs apart from the good ones, with the options of `upheld.mine`."""
    mined = mine(
        good, client=client, cache=cache, storage_options=storage_options, false_alarms=false_alarms, **options
    )
    task = Task("examine", ("", mined.spec), _portable(options), False, Store(cache, storage_options))
    examined: list[tuple[str, str | None, str | None]] = []
    for run, found, error, *_ in _share_out(task, bad, client):
        examined += [(run, None, error)] if found is None else map(tuple, json.loads(found))
    return _jobs.ranked(mined, examined)


def _portable(options: dict[str, Any]) -> dict[str, Any]:
    """Workers need not have the file of `lets`."""
    return options | ({"lets": _arguments.named_text(options["lets"])[1]} if options.get("lets") else {})


def _share_out(task: Task, runs: Runs, client: distributed.Client | None) -> list[Outcome]:
    found = task.find_runs([runs] if _arguments.is_one(runs) else runs)  # type: ignore[arg-type,list-item]
    names = [run.name for run in found]
    if not names:
        raise _native.UpheldError("no runs were given")
    cluster: Any = client or distributed.get_client()
    # As a task of its own the spec is sent once, and is made again if its worker dies.
    shared = cluster.submit(_identity, task, pure=False)
    futures = cluster.map(_perform, found, task=shared, pure=False)
    with cluster.as_current():
        distributed.wait(futures)  # type: ignore[no-untyped-call]
    finished = {outcome.run: outcome for outcome in cluster.gather(futures, errors="skip")}
    lost = ((name, future) for name, future in zip(names, futures, strict=True) if name not in finished)
    finished |= {name: Outcome(name, None, f"its task failed: {future.exception()!r}") for name, future in lost}
    if unkept := [outcome.unkept for outcome in finished.values() if outcome.unkept]:
        warnings.warn(f"{len(unkept)} of {len(names)} results could not be cached: {unkept[0]}", stacklevel=3)
    return [finished[name] for name in names]


def _identity(task: Task) -> Task:
    return task


def _perform(run: Run, task: Task) -> Outcome:
    return task.perform(run)
