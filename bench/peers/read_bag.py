"""Reads the IMU and the scans of a recording with its Python reader, and counts the stretches that break two limits."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from rosbags.highlevel import AnyReader

TOPICS = ["/imu", "/scan"]


def ros_messages(path: Path) -> Iterator[tuple[str, Any]]:
    with AnyReader([path]) as reader:
        for link, _, data in reader.messages([link for link in reader.connections if link.topic in TOPICS]):
            yield link.topic, reader.deserialize(data, link.msgtype)


def protobuf_messages(path: Path) -> Iterator[tuple[str, Any]]:
    with path.open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        for _, channel, _, message in reader.iter_decoded_messages(TOPICS):
            yield channel.topic, message


def stretches(broken: list[bool]) -> int:
    return int(np.count_nonzero(np.diff(np.array(broken, np.int8), prepend=0) == 1))


if __name__ == "__main__":
    path = Path(sys.argv[1])
    shaken, near = [], []
    for topic, message in (protobuf_messages if "protobuf" in path.name else ros_messages)(path):
        if topic == "/imu":
            shaken.append(message.linear_acceleration.z >= 10.75)
        else:
            near.append(np.min(message.ranges) <= 0.5)
    json.dump({"steady": stretches(shaken), "clear": stretches(near)}, sys.stdout)
