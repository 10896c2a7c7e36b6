"""What a worker does with one run."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .. import _arguments, _native
from ._storage import Run, Store, definitions, hash_file

# Two builds from different commits may bear one version number.
_BUILD = hash_file(_native.__file__)


class Outcome(NamedTuple):
    run: str
    found: str | None
    """Unless there is an `error`, a JSON list with a result for each run in the files. A check adds its text."""
    error: str | None
    is_cached: bool = False
    unkept: str | None = None
    """Why the cache did not take it."""


@dataclass(frozen=True)
class Task:
    job: Literal["check", "summarize", "examine"]
    spec: tuple[str, str] | None
    """Its name and its text."""
    options: dict[str, Any]
    robustness: bool
    store: Store

    def find_runs(self, arguments: Iterable[_arguments.Path]) -> list[Run]:
        if self.job == "check" and self.spec is not None:
            return self.store.find_runs(arguments, _arguments.reading(self.options), _native.Rules(*self.spec))
        return self.store.find_runs(arguments, _arguments.search_and_reading(self.options)[1])

    def perform(self, run: Run) -> Outcome:
        try:
            key = self._key(run)
            if key is not None and (found := self.store.recall(key)) is not None:
                return Outcome(run.name, found, None, is_cached=True)
            with self.store.fetched(run) as source:
                found = self._work(source)
        except (_native.UpheldError, OSError) as error:
            reason = f"there is no such run ({error})" if isinstance(error, FileNotFoundError) else str(error)
            return Outcome(run.name, None, reason.removeprefix(f"{run.name}: "))
        try:
            # A run that was still being written must not be remembered under what it held before.
            if key is not None and key == self._key(run):
                self.store.keep(key, found)
        except OSError as error:
            return Outcome(run.name, found, None, unkept=str(error))
        return Outcome(run.name, found, None)

    def _key(self, run: Run) -> str | None:
        """Everything that the result depends on, message definitions included."""
        content = self.store.fingerprint(run)
        if content is None:
            return None
        folders = _arguments.listed(self.options, "msg_path").get("msg_path", [])
        types = [found for folder in folders for found in definitions(Path(folder).resolve())]
        parts = [_BUILD, self.job, self.spec, self.options, self.robustness, run.name, content, types]
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_plain).encode()).hexdigest()

    def _work(self, source: tuple[str, str] | tuple[str, str, list[str]]) -> str:
        name, text = self.spec or ("", "")
        if self.job == "check":
            reading = _arguments.reading(self.options)
            report = _native.check(_native.Rules(name, text), [source], reading, self.robustness, False, True)
            return json.dumps([*json.loads(report.json)["runs"], report.text()])
        search, reading = _arguments.search_and_reading(self.options)
        if self.job == "summarize":
            return json.dumps(_native.summarize([source], search, reading))
        return json.dumps(_native.examine(text, [source], search, reading))


def _plain(option: Any) -> Any:
    """The text of a long array leaves its middle out."""
    return option.tolist() if hasattr(option, "tolist") else str(option)
