"""Writes a long ROS 2 recording of a robot that drives about: an IMU at 200 Hz, odometry at 50 Hz, and scans.

Every sensor is noisy, so that the file compresses no better than a real one. Some rules are broken now and then.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from mcap.writer import CompressionType, Writer
from numpy.typing import NDArray
from rosbags.typesys import Stores, get_typestore

Floats = NDArray[np.float64]
EPOCH = 1_700_000_000 * 10**9
TYPES = {"/imu": "sensor_msgs/msg/Imu", "/odom": "nav_msgs/msg/Odometry", "/scan": "sensor_msgs/msg/LaserScan"}
# A CDR string of eight bytes in all, which keeps what follows aligned.
FRAME = struct.pack("<I4s", 4, b"map\0")


def header(stamp: int) -> bytes:
    return b"\0\1\0\0" + struct.pack("<iI", *divmod(stamp, 10**9)) + FRAME


def imu(times: Floats, random: np.random.Generator) -> list[bytes]:
    fields = np.zeros((len(times), 37))
    fields[:, 2], fields[:, 3] = np.sin(times / 20), np.cos(times / 20)
    fields[:, 13:16] = random.normal([0, 0, 0.1], 0.02, (len(times), 3))
    fields[:, 25:28] = random.normal([0, 0, 9.81], 0.3, (len(times), 3))
    fields[:, [4, 8, 12, 16, 20, 24, 28, 32, 36]] = 0.01
    return [row.tobytes() for row in fields]


def odometry(times: Floats, random: np.random.Generator) -> list[bytes]:
    fields = np.zeros((len(times), 85))
    fields[:, 0], fields[:, 1] = 10 * np.sin(times / 10), 10 * np.cos(times / 10)
    fields[:, 5], fields[:, 6] = np.sin(times / 20), np.cos(times / 20)
    fields[:, 43] = 0.6 + 0.55 * np.sin(times / 7) + random.normal(0, 0.01, len(times))
    fields[:, 48] = random.normal(0.1, 0.02, len(times))
    fields[:, 7:43:7] = fields[:, 49:85:7] = 0.01
    return [FRAME + row.tobytes() for row in fields]


def scans(times: Floats, random: np.random.Generator, beams: int) -> list[bytes]:
    walls = 4.2 + 2 * np.sin(np.linspace(0, 12, beams)) + 1.8 * np.sin(times / 11)[:, None]
    ranges = (walls + random.normal(0, 0.01, walls.shape)).round(3).astype("<f4")
    settings = struct.pack("<7fI", -np.pi, np.pi, 2 * np.pi / beams, 0, 0.1, 0.1, 12, beams)
    return [settings + row.tobytes() + bytes(4) for row in ranges]


def messages(beams: int, scan_hz: int) -> Iterator[tuple[int, str, bytes]]:
    random = np.random.default_rng(1)
    for second in range(0, 10**6, 10):
        batch: list[tuple[int, str, bytes]] = []
        for topic, hertz in [("/imu", 200), ("/odom", 50), ("/scan", scan_hz)]:
            stamps = second * 10**9 + np.arange(10 * hertz) * (10**9 // hertz) + random.integers(0, 10**6, 10 * hertz)
            stamps = stamps[random.random(len(stamps)) > 1e-4]
            times = stamps / 1e9
            if topic == "/scan":
                bodies = scans(times, random, beams)
            else:
                bodies = (imu if topic == "/imu" else odometry)(times, random)
            batch += [(EPOCH + int(stamp), topic, body) for stamp, body in zip(stamps, bodies, strict=True)]
        yield from sorted(batch)


def drive(folder: Path, megabytes: int, *, beams: int = 360, scan_hz: int = 10, zstd: bool = False) -> Path:
    """A recording of this many megabytes before compression. One that is already in `folder` is reused."""
    path = folder / f"drive-{megabytes}mb-{beams}x{scan_hz}{'-zstd' if zstd else ''}.mcap"
    if path.exists():
        return path
    store, draft, size = get_typestore(Stores.ROS2_HUMBLE), path.with_suffix(".draft"), 0
    with draft.open("wb") as out:
        writer = Writer(out, compression=CompressionType.ZSTD if zstd else CompressionType.NONE)
        writer.start("ros2")
        channels = {}
        for topic, name in TYPES.items():
            schema = writer.register_schema(name, "ros2msg", store.generate_msgdef(name, ros_version=2)[0].encode())
            channels[topic] = writer.register_channel(topic, "cdr", schema)
        for stamp, topic, body in messages(beams, scan_hz):
            writer.add_message(channels[topic], stamp, header(stamp) + body, stamp)
            # The container adds 31 bytes to a message and 16 to the index, and the header is 20.
            size += len(body) + 67
            if size >= megabytes * 10**6:
                break
        writer.finish()  # type: ignore[no-untyped-call]
    return draft.rename(path)
