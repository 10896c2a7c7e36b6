"""Reading: each kind of ROS and MCAP recording against its Python reader, and memory as the file grows."""

import json
import random
import struct
import sys
import time
from bz2 import decompress
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import ROOT, Measurement, Table, measure, upheld, work
from drive import TYPES, header, messages
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from mcap.writer import CompressionType, Writer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

RULES = """
rule steady: always /imu.linear_acceleration.z < 10.75
rule clear:  always min(/scan.ranges) > 0.5
"""
BRIGHTEST = """
import sys, pathlib, rosbags.highlevel
with rosbags.highlevel.AnyReader([pathlib.Path(sys.argv[1])]) as bag:
    print(max(bag.deserialize(data, link.msgtype).data.max() for link, _, data in bag.messages()))
"""
FOLDER = work("recordings")
ROS2 = get_typestore(Stores.ROS2_HUMBLE)
Row = tuple[int, str, bytes]


def rows(megabytes: int) -> Iterator[Row]:
    size = 0
    for stamp, topic, body in messages(360, 10):
        yield stamp, topic, header(stamp) + body
        size += len(body) + 20
        if size >= megabytes * 10**6:
            return


def write_db3(path: Path, megabytes: int, _: str) -> None:
    with rosbag2.Writer(path, version=9) as bag:
        links = {topic: bag.add_connection(topic, name, typestore=ROS2) for topic, name in TYPES.items()}
        for stamp, topic, data in rows(megabytes):
            bag.write(links[topic], stamp, data)


def write_ros1(path: Path, megabytes: int, compression: str) -> None:
    bag, store = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
    if compression != "none":
        bag.set_compression(bag.CompressionFormat[compression.upper()])
    with bag:
        links = {topic: bag.add_connection(topic, name, typestore=store) for topic, name in TYPES.items()}
        for stamp, topic, data in rows(megabytes):
            # These messages have no padding, so ROS 1 differs only in its first four bytes, which become `seq`.
            bag.write(links[topic], stamp, data)


def write_mcap(
    path: Path, compression: str, schemas: dict[str, tuple[str, str, bytes]], all_rows: Iterator[Row]
) -> None:
    with path.open("wb") as out:
        writer = Writer(out, compression=CompressionType[compression.upper()])
        writer.start("ros2")
        channels = {
            topic: writer.register_channel(topic, schema[1].replace("ros2msg", "cdr"), writer.register_schema(*schema))
            for topic, schema in schemas.items()
        }
        for stamp, topic, data in all_rows:
            writer.add_message(channels[topic], stamp, data, stamp)
        writer.finish()  # type: ignore[no-untyped-call]


def write_cdr(path: Path, megabytes: int, compression: str) -> None:
    texts = {name: ROS2.generate_msgdef(name, ros_version=2)[0].encode() for name in TYPES.values()}
    write_mcap(
        path, compression, {topic: (name, "ros2msg", texts[name]) for topic, name in TYPES.items()}, rows(megabytes)
    )


def write_protobuf(path: Path, megabytes: int, compression: str) -> None:
    files = descriptor_pb2.FileDescriptorSet()
    file = files.file.add(name="drive.proto", syntax="proto3")
    vector, sample = file.message_type.add(name="Vector"), file.message_type.add(name="Sample")
    for number, name in enumerate("xyz", 1):
        vector.field.add(name=name, number=number, type="TYPE_DOUBLE")
    sample.field.add(name="linear_acceleration", number=1, type="TYPE_MESSAGE", type_name=".Vector")
    sample.field.add(name="ranges", number=2, type="TYPE_FLOAT", label="LABEL_REPEATED")
    sample.field.add(name="rest", number=3, type="TYPE_BYTES")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    make = message_factory.GetMessageClass(pool.FindMessageTypeByName("Sample"))

    def convert(topic: str, data: bytes) -> bytes:
        fields: dict[str, Any] = {"rest": data}
        if topic == "/imu":
            fields["linear_acceleration"] = dict(zip("xyz", memoryview(data)[220:244].cast("d"), strict=True))
        elif topic == "/scan":
            fields = {"ranges": memoryview(data)[52:-4].cast("f")}
        return bytes(make(**fields).SerializeToString())

    schemas = dict.fromkeys(TYPES, ("Sample", "protobuf", files.SerializeToString()))
    write_mcap(path, compression, schemas, ((at, topic, convert(topic, data)) for at, topic, data in rows(megabytes)))


KINDS = {
    "MCAP": (write_cdr, "none", ".mcap", 200),
    "MCAP, zstd": (write_cdr, "zstd", ".mcap", 200),
    "MCAP, lz4": (write_cdr, "lz4", ".mcap", 200),
    "MCAP, protobuf": (write_protobuf, "none", "-protobuf.mcap", 200),
    "sqlite3": (write_db3, "none", "", 200),
    "ROS 1": (write_ros1, "none", ".bag", 200),
    "ROS 1, lz4": (write_ros1, "lz4", ".bag", 200),
    "ROS 1, bz2": (write_ros1, "bz2", ".bag", 20),
}


def recording(kind: str, share: int = 1) -> Path:
    write, compression, suffix, megabytes = KINDS[kind]
    path = FOLDER / f"{megabytes // share}mb-{compression}{suffix}"
    if not path.exists():
        write(path, megabytes // share, compression)
    return path


def check(run: Path, rules: str = RULES) -> Measurement:
    spec = FOLDER / "rules.upheld"
    spec.write_text(rules)
    return measure([upheld(), "check", spec, run, "--format", "json"], codes=(0, 1))


def bunzip_seconds(bag: Path) -> float:
    """What libbz2 alone needs for a bag's chunks."""
    content, streams, at = bag.read_bytes(), [], 0
    while (at := content.find(b"BZh91AY&SY", at + 1)) > 0:
        streams.append(content[at : at + int.from_bytes(content[at - 4 : at], "little")])
    started = time.process_time()
    for stream in streams:
        decompress(stream)
    return time.process_time() - started


def compare(table: Table, kind: str) -> None:
    run = recording(kind)
    ours, theirs = check(run), measure([sys.executable, ROOT / "bench" / "peers" / "read_bag.py", run], repeat=1)
    counts = {rule["name"]: rule["violation_count"] for rule in json.loads(ours.stdout)["runs"][0]["rules"]}
    if counts != json.loads(theirs.stdout):
        sys.exit(f"the violation counts differ:\n{counts}\n{theirs.stdout}")
    peer, bound = "mcap" if "protobuf" in kind else "rosbags", "bz2" in kind
    table.ratio(
        f"{kind}, {KINDS[kind][3]} MB, in {ours.peak_mb:.0f} MB", ours.cpu, peer, theirs.cpu, None if bound else 10
    )
    if bound:
        table.figure(f"{kind}, over libbz2 alone", ours.cpu / bunzip_seconds(run), "×")
    elif "," not in kind:
        growth = ours.peak_mb / check(recording(kind, 4)).peak_mb
        table.figure(f"{kind}, peak memory over that for a quarter", growth, "×", at_most=1.25)


def images(table: Table) -> None:
    """Every pixel of 200 colour frames of 640 by 480."""
    path, pixels = FOLDER / "images.mcap", random.Random(1).randbytes(640 * 480 * 3)
    frame = b"\0\1\0\0" + struct.pack("<I", len(pixels)) + pixels
    frames = ((stamp * 33_000_000, "/camera", frame) for stamp in range(1, 201))
    write_mcap(path, "none", {"/camera": ("robot/msg/Frame", "ros2msg", b"uint8[] data")}, frames)
    ours, theirs = (
        check(path, "rule r: always max(/camera.data) < 256"),
        measure([sys.executable, "-c", BRIGHTEST, path]),
    )
    table.ratio(f"MCAP, whole images, 184 MB, in {ours.peak_mb:.0f} MB", ours.cpu, "rosbags", theirs.cpu, 10)


if __name__ == "__main__":
    results = Table("Reading recordings")
    for name in sys.argv[1:] or [*KINDS, "images"]:
        if name == "images":
            images(results)
        else:
            compare(results, name)
    results.finish()
