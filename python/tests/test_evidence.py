"""Stale evidence and missing names."""

import numpy as np
import upheld


def test_monitor_is_inconclusive_after_a_signal_stops() -> None:
    for declaration, expected in [("", "inconclusive"), ("hold temp", "upheld")]:
        monitor = upheld.Monitor(f"rule cool: always temp < 80\n{declaration}", ["speed", "temp"])
        for second in range(100):
            monitor.push(float(second), {"speed": 1.0, "temp": 20.0} if second < 50 else {"speed": 1.0})
        assert monitor.finish().verdict == expected


def test_check_reports_other_rules_beside_a_missing_name() -> None:
    run = {"time": np.arange(3.0), "speed": np.array([1.0, 3.0, 1.0])}
    result = upheld.check("rule cool: always temp < 80\nrule slow: always speed < 2", run)
    assert (result.verdict, result["slow"]["verdict"]) == ("error", "violated")
    assert result["cool"]["error"] == "this run has no `temp`"
    assert upheld.check("warn cool: always temp < 80\nrule slow: always speed < 5", run)


def test_a_monitor_does_not_uphold_a_rule_on_a_signal_that_became_nan():
    monitor = upheld.Monitor("rule cool: never rises(temp > 80)", ["temp"])
    for second, temp in enumerate([20.5, 20.5, float("nan"), float("nan")]):
        monitor.push(float(second), {"temp": temp})
    assert monitor.finish().verdict == "inconclusive"
