"""The ten rules of `bench/check.py`, as one would write them with rosbags and NumPy. Prints each violation count."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.highlevel import AnyReader


def stretches(bad: NDArray[np.bool_]) -> int:
    return int(bad[0]) + int(np.count_nonzero(bad[1:] & ~bad[:-1]))


def late(times: NDArray[np.int64], start: int, end: int, limit: float) -> int:
    return int(np.count_nonzero(np.diff(times, prepend=start, append=end) > limit * 1e9))


def unanswered(times: NDArray[np.int64], near: NDArray[np.bool_], slow_times: Any, slow: Any, end: int) -> int:
    """Stretches in which `near` holds, and `slow` does not at any time in the next 300 ms."""
    window = 300_000_000
    changes = np.unique(np.concatenate([times, slow_times, slow_times - window]))
    changes = changes[(changes >= max(times[0], slow_times[0])) & (changes + window <= end)]
    slow_so_far = np.concatenate([[0], np.cumsum(slow)])
    first, last = (np.searchsorted(slow_times, at, "right") for at in (changes, changes + window))
    return stretches(near[np.searchsorted(times, changes, "right") - 1] & (slow_so_far[last] == slow_so_far[first - 1]))


def main(path: Path) -> None:
    stamps: dict[str, list[int]] = {"/imu": [], "/odom": [], "/scan": []}
    imu, odom, clearance = [], [], []
    with AnyReader([path]) as reader:
        for connection, stamp, raw in reader.messages():
            message: Any = reader.deserialize(raw, connection.msgtype)
            stamps[connection.topic].append(stamp)
            if connection.topic == "/imu":
                force = message.linear_acceleration
                imu.append((force.x, force.y, force.z, message.angular_velocity.z))
            elif connection.topic == "/odom":
                velocity, time = message.twist.twist.linear, message.header.stamp
                odom.append((velocity.x, velocity.y, message.pose.pose.position.x, time.sec + time.nanosec / 1e9))
            else:
                clearance.append(message.ranges[message.ranges >= message.range_min].min())
    times = {topic: np.array(found) for topic, found in stamps.items()}
    start, end = min(found[0] for found in stamps.values()), max(found[-1] for found in stamps.values())
    (ax, ay, az, turn), (vx, vy, x, sent), nearest = np.array(imu).T, np.array(odom).T, np.array(clearance)
    speed = np.hypot(vx, vy)
    counts = {
        "slow": stretches(speed >= 1.17),
        "clear": stretches(nearest <= 0.38),
        "slows_down": unanswered(times["/scan"], nearest < 0.5, times["/odom"], speed < 0.3, end),
        "scan_alive": late(times["/scan"], start, end, 0.15),
        "imu_alive": late(times["/imu"], start, end, 0.008),
        "stamps_rise": stretches(np.diff(sent) < 0),
        "no_jump": stretches(np.abs(np.diff(x)) >= 0.03),
        "gravity": stretches((az < 8.5) | (az > 11.1)),
        "smooth": stretches(np.hypot(ax, ay) >= 1.4),
        "turns_slowly": stretches(np.abs(turn) >= 0.5),
    }
    print(json.dumps(counts))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
