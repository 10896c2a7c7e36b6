"""Finding and fetching runs, and keeping results, on any file system that fsspec knows."""

from __future__ import annotations

import hashlib
import json
import os
import posixpath
import re
import tempfile
import uuid
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec

from .. import _arguments, _native

_CUT = re.compile(r"@[^/@]*\.\.[^/@]*$")

# What sqlite3 had not yet written into a bag lies beside it.
_JOURNALS = ("-wal", "-journal")
# As deep as the library looks.
_DEFINITION_DEPTH = 8
# This much of a remote file is fetched to see whether it is a run, if its name does not say.
_PROBE_BYTES = 1 << 16


@dataclass(frozen=True)
class Run:
    name: str
    files: tuple[str, ...] = ()
    """Known for a local run, and for a remote split bag, whose name may be only that of its first part."""


def split_cut(run: str) -> tuple[str, str]:
    """A run's location, and any `@5s..20s` after it."""
    location = _CUT.sub("", run)
    return location, run[len(location) :]


def is_remote(run: str) -> bool:
    return "://" in run


class Store:
    def __init__(self, cache: _arguments.Path | None, options: Mapping[str, Any] | None) -> None:
        self._cache = None if cache is None else os.fspath(cache)
        if self._cache is not None and not is_remote(self._cache):
            self._cache = os.path.abspath(self._cache)
        self._options = dict(options or {})

    def _open(self, url: str) -> tuple[Any, str]:
        # A worker lives long, and must not go by what a folder held an hour ago.
        if not is_remote(url):
            return fsspec.filesystem("file"), url
        system, path = fsspec.core.url_to_fs(url, **self._options | {"use_listings_cache": False})
        return system, path

    def find_runs(
        self,
        arguments: Iterable[_arguments.Path],
        reading: _native.Reading | None = None,
        rules: _native.Rules | None = None,
    ) -> list[Run]:
        """Each run once. What stands for none is kept, so that its worker reports it. A warning names skipped files."""
        reading = reading or _native.Reading()
        found: dict[str, Run] = {}
        for argument in arguments:
            location, cut = split_cut(os.fspath(argument))
            if is_remote(location):
                runs, skipped = self._list(location, reading, rules)
                runs = [Run(run.name + cut, run.files) for run in runs or [Run(location)]]
            else:
                local, skipped = _native.find_runs(os.path.abspath(location) + cut, reading, rules)
                runs = [Run(name, tuple(map(str, files))) for name, files in local]
            found |= {run.name: run for run in runs}
            for warning in skipped:
                warnings.warn(warning, stacklevel=4)
        return _join_parts(list(found.values()))

    def _list(self, url: str, reading: _native.Reading, rules: _native.Rules | None) -> tuple[list[Run], list[str]]:
        system, path = self._open(url)
        if "*" in path:
            # `unstrip_protocol` leaves out the host of such as `sftp://host/runs`.
            start, found, _ = url.rpartition(path)
            return [Run(start + match if found else system.unstrip_protocol(match)) for match in system.glob(path)], []
        if not url.endswith("/") and posixpath.splitext(path)[1]:
            return [Run(url)], []
        # The library decides what is a run, from the bags' lists, the start of some files, and the others' names.
        with tempfile.TemporaryDirectory() as mirror:
            for name in self._files(system, path):
                Path(mirror, name).parent.mkdir(parents=True, exist_ok=True)
                is_list = posixpath.basename(name) == "metadata.yaml"
                Path(mirror, name).write_bytes(system.cat_file(posixpath.join(path, name)) if is_list else b"")
            for file in map(Path, _native.list_probed_files(mirror)):
                with system.open(posixpath.join(path, file.relative_to(mirror)), block_size=_PROBE_BYTES) as stream:
                    file.write_bytes(stream.read(_PROBE_BYTES))
            listed, skipped = _native.find_runs(mirror, reading, rules)

            def to_url(text: _arguments.Path) -> str:
                return os.fspath(text).replace(mirror, url.rstrip("/"))

            runs = []
            for name, files in listed:
                # A directory is fetched whole, which also shows the worker which parts are missing.
                parts = files if len(files) > 1 and not os.path.isdir(name) else []
                runs.append(Run(to_url(name), tuple(map(to_url, parts))))
            return runs, list(map(to_url, skipped))

    @staticmethod
    def _files(system: Any, folder: str) -> list[str]:
        """The files under a folder, by their paths from it. A key that would lead out of it is no file of it."""
        names = (posixpath.relpath(file, folder) for file in _walk(system, folder) if not file.endswith("/"))
        return [name for name in names if name != "." and not name.startswith("../")]

    def _contents(self, run: Run) -> tuple[Any, str, list[str]]:
        """A run's file system, its path there, and every file that reading it looks at."""
        system, path = self._open(split_cut(run.name)[0].rstrip("/"))
        if not is_remote(run.name):
            files = list(run.files)
        elif run.files:
            files = [self._open(url)[1] for url in run.files]
            path = posixpath.dirname(files[0])
        elif _is_file(system, path):
            files = [path]
        else:
            return system, path, sorted(posixpath.join(path, name) for name in self._files(system, path))
        journals = [file + suffix for file in files if file.lower().endswith(".db3") for suffix in _JOURNALS]
        return system, path, [file for file in files + journals if _is_file(system, file)]

    @contextmanager
    def fetched(self, run: Run) -> Iterator[tuple[str, str] | tuple[str, str, list[str]]]:
        """The run as the native part takes it, on this machine for as long as it is needed."""
        if not is_remote(run.name):
            yield (run.name, run.name, list(run.files)) if run.files else (run.name, run.name)
            return
        system, path, files = self._contents(run)
        with tempfile.TemporaryDirectory(prefix="upheld-") as folder:
            copy = os.path.join(folder, posixpath.basename(path))
            for file in files or [path]:
                Path(copy + file.removeprefix(path)).parent.mkdir(parents=True, exist_ok=True)
                system.get_file(file, copy + file.removeprefix(path))
            yield copy + split_cut(run.name)[1], run.name

    def fingerprint(self, run: Run) -> list[Any] | None:
        """What stands for a run's content: the store's own checksums, or else hashes. `None` with no cache."""
        if self._cache is None:
            return None
        system, _, files = self._contents(run)
        sums = [(file, system.info(file).get("ETag") or _hash(system, file)) for file in files]
        return [run.files, sums] if sums else None

    def recall(self, key: str) -> str | None:
        system, path = self._open(f"{self._cache}/{key}.json")
        try:
            result = str(system.cat_file(path).decode())
            json.loads(result)
        except (OSError, ValueError):
            # A crash can leave an entry cut short.
            return None
        return result

    def keep(self, key: str, result: str) -> None:
        system, path = self._open(f"{self._cache}/{key}.json")
        if "s3" in system.protocol:
            # An object appears whole or not at all.
            system.pipe_file(path, result.encode())
            return
        draft = f"{path}.{uuid.uuid4().hex}"
        system.makedirs(posixpath.dirname(path), exist_ok=True)
        system.pipe_file(draft, result.encode())
        system.mv(draft, path)


def _join_parts(runs: list[Run]) -> list[Run]:
    """Joins the parts of split bags that were named one by one, as by `*.bag`."""
    with tempfile.TemporaryDirectory() as mirror:
        # The library takes paths, so an empty file stands for each remote one.
        directories: dict[str, Path] = {}
        by_path: dict[Path, Run] = {}
        for run in runs:
            if len(run.files) > 1 or split_cut(run.name)[1]:
                continue
            path = Path(run.name)
            if is_remote(run.name):
                parent, name = posixpath.split(run.name)
                if ".bag" not in name and ".mcap" not in name and ".db3" not in name:
                    continue
                path = directories.setdefault(parent, Path(mirror, str(len(directories)))) / name
                path.parent.mkdir(exist_ok=True)
                path.touch()
            by_path[path] = run
        bags = [[by_path[Path(part)].name for part in parts] for parts in _native.join_split_parts(list(by_path))]
    joined = {names[0]: Run(names[0], tuple(names)) for names in bags}
    later_parts = {name for names in bags for name in names[1:]}
    return [joined.get(run.name, run) for run in runs if run.name not in later_parts]


def _walk(system: Any, folder: str) -> list[str]:
    """Only on S3 is `find` one listing. Elsewhere it leaves out a folder that cannot be listed, and all its runs."""
    if "s3" in system.protocol:
        return list(system.find(folder))
    try:
        entries = system.ls(folder, detail=True)
    except (FileNotFoundError, NotADirectoryError):
        return []
    files = []
    for entry in entries:
        if entry["type"] != "directory":
            files.append(entry["name"])
        elif entry["name"].rstrip("/") != folder.rstrip("/"):
            files += _walk(system, entry["name"])
    return files


def _is_file(system: Any, path: str) -> bool:
    """`isfile` would take any failure for absence, and a bag would be judged without its journal."""
    try:
        return bool(system.info(path)["type"] == "file")
    except (FileNotFoundError, NotADirectoryError):
        return False


def hash_file(path: _arguments.Path) -> str:
    return _hash(fsspec.filesystem("file"), os.fspath(path))


def definitions(path: Path, depth: int = 0) -> Iterator[tuple[str, str]]:
    """The hash of each message definition under a path. Workspaces are full of links, and of other files."""
    if path.suffix in (".msg", ".idl") and path.is_file():
        yield str(path), hash_file(path)
    elif depth < _DEFINITION_DEPTH and path.is_dir() and os.access(path, os.R_OK | os.X_OK):
        for inner in sorted(path.iterdir()):
            yield from definitions(inner, depth + 1)


def _hash(system: Any, file: str) -> str:
    digest = hashlib.sha256()
    with system.open(file) as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
