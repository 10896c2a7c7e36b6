import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import upheld

ROOT = Path(__file__).parents[2]
SPEC = "rule slow: always speed < 2\nrule alive: always age(speed) < 5s"
DRIVE = {"time": np.array([0.0, 1.0, 3.0]), "speed": np.array([1.0, 2.5, 1.0])}


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "upheld", *map(str, arguments)], capture_output=True, text=True, check=False
    )


def test_every_kind_of_run_gives_what_the_command_line_does(tmp_path):
    (tmp_path / "limits.upheld").write_text(SPEC)
    pd.DataFrame(DRIVE).to_csv(tmp_path / "drive.csv", index=False)
    printed = command("check", tmp_path / "limits.upheld", tmp_path / "drive.csv", "--format", "json")
    expected = json.loads(printed.stdout)["runs"][0]["rules"]
    assert printed.returncode == 1 and expected[0]["violations"][0]["begin"] == 1
    dated = pd.DataFrame({"speed": DRIVE["speed"]}, index=pd.to_datetime(DRIVE["time"], unit="s", utc=True))
    strided = {name: np.repeat(values, 2).astype(">f8")[::2] for name, values in DRIVE.items()}
    lists = {"time_ms": [0, 1000, 3000], "speed": [1, 2.5, 1]}
    for run in [tmp_path / "drive.csv", DRIVE, pd.DataFrame(DRIVE), pl.DataFrame(DRIVE), dated, strided, lists]:
        for spec in [SPEC, tmp_path / "limits.upheld"]:
            assert upheld.check(spec, run).json["runs"][0]["rules"] == expected


@pytest.mark.parametrize("frame", [dict, pl.DataFrame, lambda columns: pd.DataFrame(columns, dtype=object)])
def test_missing_cells_are_no_samples_and_integers_stay_exact(frame):
    big = 2**60 + 1
    run = frame({"n": [big, None, big + 1], "mode": ["a", "b", None], "scan": [[1.0, 2.0], None, [3.0]]})
    assert upheld.eval("n", run).values.tolist() == [big, big + 1]
    assert upheld.eval("mode", run).values.tolist() == ["a", "b"]
    assert upheld.eval("max(scan)", run).stamps.tolist() == [0, 2]
    assert [row.tolist() for row in upheld.eval("scan", run).values] == [[1, 2], [3]]


def test_eval_equals_numpy_across_blocks():
    rng = np.random.default_rng(1)
    x, m = rng.normal(size=50_000), rng.normal(size=(50_000, 2, 3))
    run = {"x": np.ma.masked_array(x, mask=x > 1), "m": m}
    assert np.array_equal(upheld.eval("abs(x)", run).values, abs(x[x <= 1]))
    assert np.array_equal(upheld.eval("m * 2", run).values, m * 2)
    assert np.array_equal(upheld.eval("m[1, 2]", run).values, m[:, 1, 2])
    margin = upheld.eval("eventually[0, 3] x > 0", {"x": x}, robustness=True)
    held = margin.values[np.searchsorted(margin.stamps, np.arange(len(x) - 3), side="right") - 1]
    assert np.array_equal(held, np.lib.stride_tricks.sliding_window_view(x, 4).max(axis=1))
    assert upheld.eval("next x > 0", {"x": [0, 1]}).values.tolist() == [True, None]


def test_intervals_come_with_their_keys_and_fields():
    big = 2**60 + 1
    run = {"time": [0, 1, 2, 4, 5], "event": [*"AABBA"], "id": ["007", "b", "007", "b", "c"], "n": [big, 7, 0, 0, 0]}
    spec = "interval job = from A to B by id\ninterval rich = job with size = n, is_long = duration > 2s"
    with pytest.warns(UserWarning, match="never ended"):
        jobs, lengths, total = (
            upheld.eval(name, run, spec=spec) for name in ["rich", "job.duration", "count(ended(job))"]
        )
    assert (jobs.time.tolist(), jobs.values.tolist()) == ([0, 1], [2, 3])
    fields = {name: values.tolist() for name, values in jobs.fields.items()}
    assert fields == {"id": ["007", "b"], "size": [big, 7], "is_long": [False, True]}
    assert (lengths.values.tolist(), total.values.tolist()) == ([2, 3], [2])
    assert upheld.eval("while n < 0", run).values.tolist() == []


def test_only_upheld_passes():
    assert upheld.assert_upheld("rule r: always speed < 3", DRIVE)["r"]["verdict"] == "upheld"
    with pytest.raises(AssertionError, match="speed was 2.5"):
        upheld.assert_upheld(SPEC, DRIVE)
    with pytest.raises(AssertionError, match="inconclusive"):
        upheld.assert_upheld("rule r: always[0, 9s] speed < 3", DRIVE)
    mixed = upheld.check("rule r: always speed < 3", [DRIVE, "missing.mcap"])
    assert not mixed and [run["verdict"] for run in mixed.json["runs"]] == ["upheld", "error"]


def test_mistakes_raise():
    for error, told, spec, run in [
        (upheld.SpecError, "did you mean `speed`", "rule r: always sped < 2", DRIVE),
        (upheld.SpecError, "expected", "rule r: always speed <", DRIVE),
        (upheld.RecordingError, "missing.mcap", SPEC, "missing.mcap"),
        (upheld.RecordingError, "one length", SPEC, {"time": [0, 1], "speed": [1]}),
        (upheld.UpheldError, "cannot read", "missing.upheld", DRIVE),
        (upheld.UpheldError, "no runs", SPEC, []),
        (TypeError, "a run is", SPEC, 3),
        (TypeError, "as a list", SPEC, {"monday": pd.DataFrame(DRIVE)}),
    ]:
        with pytest.raises(error, match=told):
            upheld.check(spec, run)


def wobble(seed, gain=1.0):
    ticks = np.arange(300)
    return {"time": ticks / 10, "speed": gain * np.random.default_rng(seed).uniform(0.5, 1, 300), "gear": ticks * 0 + 2}


def test_mine_check_and_diff(tmp_path):
    good = [wobble(seed) for seed in range(8)]
    mined = upheld.mine(good)
    mined.save(tmp_path / "mined.upheld")
    assert upheld.check(tmp_path / "mined.upheld", good) and not upheld.check(mined, wobble(9, gain=5))
    assert "speed" in upheld.diff(good, wobble(9, gain=5)).json["topics"][0]["rules"][0]["formula"]
    # An excluded column is in no rule. The header lists it as not covered.
    gear_lines = [line for line in upheld.mine(good, exclude="gear").spec.splitlines() if "gear" in line]
    assert [line.split() for line in gear_lines] == [["#", "Columns:", "gear"]]
    assert upheld.inspect(good[0]).json["topics"][0]["messages"] == 300


def test_save_replaces_only_an_unedited_mined_spec(tmp_path):
    mined, path = upheld.mine([wobble(seed) for seed in range(8)]), tmp_path / "mined.upheld"
    mined.save(path)
    mined.save(path)
    edited = path.read_text() + "rule by_hand: always speed < 9\n"
    path.write_text(edited)
    with pytest.raises(FileExistsError, match="force=True"):
        mined.save(path)
    assert path.read_text() == edited
    mined.save(path, force=True)
    assert path.read_text() == mined.spec


def test_a_notebook_shows_names_as_text():
    page = upheld.check("rule r: always `<b>` < 0", {"<b>": [1]}, plots=True)._repr_html_()
    assert page.startswith("<iframe") and page.count("<") == 2


def test_a_monitor_decides_as_early_as_it_can_and_ends_as_check_does():
    spec = "rule brakes: always (gap < 0.5 -> eventually[0, 1s] speed < 0.1)"
    monitor = upheld.Monitor(spec, ["gap", "speed"])
    assert monitor.push(0, [0.4, 1.0]) == [] and monitor.now() == {"brakes": None}
    assert [decision.verdict for decision in monitor.push(0.5, {"gap": 2.0})] == ["upheld"]
    missed = next(decision for decision in monitor.advance(1.0) if decision.verdict == "violated")
    assert (missed.rule, missed.start, missed.decided_at) == ("brakes", 0, 1)
    with pytest.raises(upheld.UpheldError, match="time must rise"):
        monitor.push(0.2, [1, 1])
    with pytest.raises(KeyError):
        monitor.push(2, {"sped": 0})
    monitor.push(3, {"speed": 1.0})
    offline = upheld.check(spec, {"time": [0, 0.5, 3], "gap": [0.4, 2, None], "speed": [1, None, 1]})
    assert monitor.finish()["brakes"]["violations"] == offline["brakes"]["violations"]


def test_a_monitor_reads_a_row_by_its_names():
    frame = pd.DataFrame({"speed": [5.0], "gap": [0.0]})
    for row in [frame.iloc[0], next(frame.itertuples(index=False)), np.array([0.0, 5.0])]:
        monitor = upheld.Monitor("rule slow: always speed < 2", ["gap", "speed"])
        monitor.push(np.float32(0.5), row)
        monitor.push(np.int64(1), row)
        assert monitor.finish().verdict == "violated"


def test_a_check_warns_as_the_command_does():
    with pytest.warns(UserWarning, match="steps back"):
        upheld.check(SPEC, {"time": [1, 0], "speed": [1, 1]})


class Door:
    """Opens on the third push, though it was never unlocked."""

    def inputs(self):
        return ["push", "unlock"]

    def reset(self):
        self.pushes = 0

    def step(self, symbol):
        self.pushes = 3 if symbol == "unlock" else min(3, self.pushes + 1)
        return {"open": self.pushes == 3}


def test_a_python_object_is_learned_and_probed():
    learned = upheld.learn(Door(), extra_states=2)
    assert learned.json["states"] == 3 and "__start0" in learned.dot
    assert upheld.probe('rule locked: not open unless input == "unlock"', Door()).verdict == "violated"
    assert upheld.probe('rule opens: always (input == "unlock" -> open)', Door(), extra_states=2)

    class Broken(Door):
        def step(self, symbol):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        upheld.learn(Broken())


def test_a_checkpoint_is_trusted_only_with_a_version(tmp_path):
    def steps(door):
        return upheld.learn(door, extra_states=1, checkpoint=tmp_path / type(door).__name__).json["steps"]

    class Released(Door):
        version = "1.0"

    assert steps(Released()) > 0 and steps(Released()) == 0
    assert steps(Door()) > 0 and steps(Door()) > 0


def test_an_arm_is_verified_as_on_the_command_line():
    scenario = ROOT / "examples/arm/reference.toml"
    result = upheld.verify_arm(scenario, {"risk": 8}, sampled=True)
    printed = json.loads(command("arm", "verify", scenario, "--set", "risk=8", "--sampled", "--format", "json").stdout)
    assert (result.verdict, result.json["states"]) == (printed["verdict"], printed["states"])


def test_other_threads_run_and_ctrl_c_stops_a_long_job():
    endless = {"x": np.broadcast_to(0.0, 4_000_000_000)}
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        upheld.check("rule r: always median(x, 1000rows) < 1", endless)
    assert time.monotonic() - began < 30


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = [block.split("```")[0] for block in (ROOT / "docs/python.md").read_text().split("```python\n")[1:]]
    assert len(blocks) >= 4
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True)


def test_a_forked_process_can_work_after_its_parent_has():
    script = """
import multiprocessing, upheld
def judge(x):
    return upheld.check("rule r: always x < 2", [{"x": [1, x]}] * 3).verdict
judge(1)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(judge, [1, 3]).get(30) == ["upheld", "violated"]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
