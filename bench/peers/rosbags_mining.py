"""Reads a recording of Imu, Odometry and LaserScan with rosbags, and mines it with `numpy_mining.py`."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy_mining as mining
from numpy import array, diff
from rosbags.highlevel import AnyReader

FAMILIES = (mining.moments, mining.shape, mining.rank, mining.det, mining.eig, mining.median, mining.mode)


def motion(linear: Any, angular: Any, turn: Any) -> tuple[float, ...]:
    return linear.x, linear.y, linear.z, angular.x, angular.y, angular.z, turn.w, turn.x, turn.y, turn.z


def main() -> None:
    stamps, numbers, structures = defaultdict(list), defaultdict(list), defaultdict(list)
    with AnyReader([Path(sys.argv[1])]) as reader:
        for connection, stamp, raw in reader.messages():
            message: Any = reader.deserialize(raw, connection.msgtype)
            stamps[connection.topic].append(stamp)
            if connection.topic == "/scan":
                structures["ranges"].append(message.ranges[None])
            elif connection.topic == "/imu":
                numbers["/imu"].append(
                    motion(message.linear_acceleration, message.angular_velocity, message.orientation)
                )
            else:
                twist, pose = message.twist.twist, message.pose.pose
                at = pose.position
                numbers["/odom"].append((*motion(twist.linear, twist.angular, pose.orientation), at.x, at.y, at.z))
                structures["covariance"].append(message.pose.covariance.reshape(6, 6))
    features = {f"{topic} gap": diff(times).astype(float) for topic, times in stamps.items()}
    for topic, rows in numbers.items():
        features |= {f"{topic} {index}": column for index, column in enumerate(array(rows).T)}
    for name, frames in structures.items():
        trace = array(frames, dtype=float)
        features |= {f"{name} {key}": value for family in FAMILIES for key, value in family(trace).items()}
        mining.subswarm(trace)
    print(len(mining.templates(features)), "features")


if __name__ == "__main__":
    main()
