import itertools
import json
import subprocess
import sys
from pathlib import Path

import fsspec
import numpy as np
import pytest
import upheld
from fsspec.implementations.local import LocalFileSystem
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore
from upheld.fleet import FleetCheck, _tasks
from upheld.fleet._storage import Store

SPEC = ("spec", "rule r: always /x.data < 2")


def perform(run, cache, spec=SPEC, **options):
    """What a worker does, with no cluster."""
    task = _tasks.Task("check", spec, options, False, Store(cache, None))
    [outcome] = map(task.perform, task.store.find_runs([run]))
    return outcome


def write_bag(path, start, value):
    path.unlink(missing_ok=True)
    with rosbag1.Writer(path) as bag:
        topic = bag.add_connection("/x", "std_msgs/msg/Float64", typestore=get_typestore(Stores.ROS1_NOETIC))
        for tenth in range(10):
            bag.write(topic, start * 10**9 + tenth * 10**8, np.float64(value).tobytes())


@pytest.mark.filterwarnings("ignore:.*skipped .*notes.md")
def test_every_part_of_a_split_bag_is_judged_and_hashed(tmp_path):
    (runs := tmp_path / "runs").mkdir()
    (runs / "notes.md").touch()
    write_bag(runs / "drive_0.bag", 1, 1)
    for value, verdict in [(1, "upheld"), (3, "violated")]:
        write_bag(runs / "drive_1.bag", 2, value)
        outcome = perform(runs, tmp_path / "cache")
        assert json.loads(outcome.found)[0]["verdict"] == upheld.check(SPEC[1], runs).verdict == verdict


def test_the_cache_forgets_when_anything_that_counts_changes(tmp_path, monkeypatch):
    run, cache, definition = tmp_path / "a.db3", tmp_path / "cache", tmp_path / "source/pack/msg/Cell.msg"
    write_bag(run, 1, 1)
    definition.parent.mkdir(parents=True)
    (tmp_path / "install").mkdir()
    (tmp_path / "install/pack").symlink_to(tmp_path / "source/pack")
    for change in [
        lambda: definition.write_text("float32 volts"),
        lambda: definition.write_text("float64 volts"),
        lambda: (tmp_path / "a.db3-wal").write_text("more"),
        lambda: monkeypatch.setattr(_tasks, "_BUILD", "another"),
        lambda: [entry.write_text('[{"cut') for entry in cache.iterdir()],
    ]:
        change()
        assert [perform(run, cache, msg_path=tmp_path / "install").is_cached for _ in range(2)] == [False, True]
    assert not perform(run, cache, msg_path=tmp_path / "install", end="500ms").is_cached


def test_a_result_outlives_a_cache_that_cannot_be_written(tmp_path):
    write_bag(tmp_path / "a.bag", 1, 3)
    outcome = perform(f"{tmp_path}/a.bag@0s..500ms", tmp_path / "a.bag/cache")
    judged = json.loads(outcome.found)[0]
    assert (judged["verdict"], judged["duration"]) == ("violated", 0.5) and outcome.unkept


def test_a_remote_bag_is_fetched_with_its_journal(tmp_path):
    for name in ["a.db3", "a.db3-wal", "b.db3"]:
        (tmp_path / name).write_text(name)
    store = Store(None, None)
    with store.fetched(*store.find_runs([f"file://{tmp_path}/a.db3"])) as (copy, _):
        assert sorted(file.name for file in Path(copy).parent.iterdir()) == ["a.db3", "a.db3-wal"]


class Hosted(LocalFileSystem):
    """Like SFTP, it has a host in its URLs, and some paths that it may not look at."""

    protocol = "hosted"
    isfile = fsspec.AbstractFileSystem.isfile

    @classmethod
    def _strip_protocol(cls, path):
        return path.removeprefix("hosted://robot").rstrip("/")

    def ls(self, path, **options):
        if path.endswith("locked"):
            raise PermissionError(path)
        return super().ls(path, **options)

    def info(self, path, **options):
        if str(path).endswith("-wal"):
            raise PermissionError(path)
        return super().info(path, **options)


def test_a_remote_store_loses_no_host_folder_or_journal(tmp_path):
    fsspec.register_implementation("hosted", Hosted, clobber=True)
    (tmp_path / "a.db3").touch()
    store, url = Store(None, None), f"hosted://robot{tmp_path}"
    assert [run.name for run in store.find_runs([f"{url}/*.db3"])] == [f"{url}/a.db3"]
    assert "a.db3-wal" in perform(f"{url}/a.db3", None).error
    (tmp_path / "deep/locked").mkdir(parents=True)
    with pytest.raises(PermissionError):
        store.find_runs([f"{url}/"])


def test_a_fleet_ranks_verdicts_as_one_machine_does():
    runs = [{"x": [0, 0]}, {"x": [0]}, {"x": [1]}, {"y": [0]}]
    for pair in itertools.product(runs, repeat=2):
        alone = upheld.check("rule r: always[0, 1] x < 1", pair)
        assert FleetCheck(alone.json["runs"], {}, 0).verdict == alone.verdict


def test_a_cluster_over_s3_agrees_with_one_machine(tmp_path):
    # Dask looks for other addresses, so it runs where loopback is the only interface.
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    subprocess.run([*isolated, sys.executable, Path(__file__).with_name("cluster.py")], cwd=tmp_path, check=True)


def check_on_worker(spec, argument, **options):
    task = _tasks.Task("check", ("spec", spec), options, False, Store(None, None))
    return [entry for run in task.find_runs([argument]) for entry in json.loads(task.perform(run).found)[:-1]]


def list_verdicts(entries):
    return [(entry["source"].rpartition("/")[2], entry["verdict"]) for entry in entries]


def test_a_frame_is_split_by_its_run_column():
    frame = {"time": [0, 1, 0, 1], "trial": ["a", "a", "b", "b"], "x": [1, 1, 1, 3]}
    entries = upheld.check("rule r: always x < 2", frame, run_column="trial").json["runs"]
    assert list_verdicts(entries) == [("run#a", "upheld"), ("run#b", "violated")]


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_a_worker_judges_episodes_and_other_files(tmp_path, scheme):
    (tmp_path / "a.csv").write_text("time,episode_index,x\n0,0,1\n0,1,3\n")
    (tmp_path / "b.dat").write_text("time,x\n0,3\n")
    (tmp_path / "notes.md").write_text("Nothing to judge\n")
    spec, expected = "rule r: always x < 2", [("a.csv#0", "upheld"), ("a.csv#1", "violated"), ("b.dat", "violated")]
    with pytest.warns(UserWarning, match="skipped .*notes.md"):
        assert list_verdicts(upheld.check(spec, tmp_path).json["runs"]) == expected
    with pytest.warns(UserWarning, match=f"skipped {scheme}{tmp_path}/notes.md"):
        assert list_verdicts(check_on_worker(spec, f"{scheme}{tmp_path}/")) == expected


@pytest.mark.parametrize("argument", ["{}/", "file://{}/", "file://{}/2027*.bag"])
def test_a_worker_joins_the_parts_of_a_split_bag(tmp_path, argument):
    write_bag(tmp_path / "2027-01-15-08-00-00_0.bag", 1, 1)
    write_bag(tmp_path / "2027-01-15-08-00-01_1.bag", 2, 2)
    write_bag(tmp_path / "trial_0.bag", 1, 1)
    write_bag(tmp_path / "trial_1.bag", 60, 2)
    expected = [("2027-01-15-08-00-00_0.bag", "violated"), ("trial_0.bag", "upheld"), ("trial_1.bag", "upheld")]
    entries = check_on_worker("rule r: always /x.data == previous(/x.data)", argument.format(tmp_path))
    assert sorted(list_verdicts(entries)) == expected[: 1 if "*" in argument else 3]


def test_separate_remote_bags_with_the_names_of_parts_keep_their_names(tmp_path):
    write_bag(tmp_path / "trial_0.bag", 1, 1)
    write_bag(tmp_path / "trial_1.bag", 60, 3)
    entries = check_on_worker(SPEC[1], f"file://{tmp_path}/")
    assert [entry["source"] for entry in entries] == [f"file://{tmp_path}/trial_{index}.bag" for index in range(2)]
