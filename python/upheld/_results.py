"""What jobs give back."""

from __future__ import annotations

import html
import json
import os
from functools import cached_property
from typing import Any

from . import _native


class Report:
    """A result. `str` gives what the command prints, and `json` what it prints with `--format json`."""

    def __init__(self, report: _native.Report) -> None:
        self._report = report

    @cached_property
    def json(self) -> dict[str, Any]:
        parsed: dict[str, Any] = json.loads(self._report.json)
        return parsed

    def html(self) -> str:
        return self._report.html()

    def markdown(self) -> str:
        return self._report.markdown()

    def __repr__(self) -> str:
        return self._report.text().rstrip()

    def _repr_html_(self) -> str:
        # The page has its own styles and script, which must not reach the notebook's.
        page = html.escape(self.html())
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="width:100%;height:32rem;border:0"></iframe>'


class Check(Report):
    """Verdicts. It is true only if everything was upheld."""

    @property
    def verdict(self) -> str:
        """`upheld`, `violated`, `inconclusive`, or `error` if some run or rule could not be judged."""
        return str(self.json["verdict"])

    def junit(self) -> str:
        return self._report.junit()

    def __getitem__(self, name: str) -> dict[str, Any]:
        """One rule's entry in `json`, where there is only one of that name."""
        groups = [self.json, *self.json.get("runs", [])]
        found: list[dict[str, Any]] = [
            rule for group in groups for rule in group.get("rules", []) if rule["name"] == name
        ]
        if len(found) != 1:
            raise KeyError(f"{len(found)} results are called {name!r}; with several runs, look in json['runs']")
        return found[0]

    def __bool__(self) -> bool:
        return self.verdict == "upheld"


class Mined(Report):
    """The rules that good runs uphold. It can be given wherever a spec goes."""

    def __init__(self, mined: _native.Mined) -> None:
        super().__init__(mined.report())
        self._mined = mined
        self.spec = mined.spec

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes the spec atomically.

        Raises `FileExistsError` if `path` holds anything but an unedited mined spec. `force` permits any file but a
        recording.
        """
        self._mined.save(path, force)


class Learned(Report):
    """A state machine. `dot` is `None` only if the budget ran out before the first hypothesis."""

    def __init__(self, report: _native.Report, dot: str | None) -> None:
        super().__init__(report)
        self.dot = dot
