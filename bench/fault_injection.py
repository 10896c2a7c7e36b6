"""False alarms on clean segments of real logs, and detection of sensor faults that are injected into them.

Each log is cut into segments, which stand for runs. For each segment, a spec is mined from all the others. A fault
stays inside the signal's own range, and counts as detected if it violates a `rule` that the clean segment upholds.
"""

import json
import re
import struct
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from common import Table, corpus, upheld
from numpy.typing import NDArray
from rosbags.highlevel import AnyReader
from rosbags.rosbag1 import Writer

FAULT_KINDS = ("gain", "sign", "freeze", "delay", "bias")
ULOG_TYPE_SIZES = {
    "int8_t": 1,
    "uint8_t": 1,
    "bool": 1,
    "char": 1,
    "int16_t": 2,
    "uint16_t": 2,
    "int32_t": 4,
    "uint32_t": 4,
    "float": 4,
    "int64_t": 8,
    "uint64_t": 8,
    "double": 8,
}
Floats = NDArray[np.float64]
Segments = list[tuple[int, int]]


class RosBag:
    """A ROS 1 bag in memory. A field is `/topic.a.b`, and times are seconds from the first message."""

    def __init__(self, path: Path) -> None:
        with AnyReader([path]) as reader:
            self.typestore, self.connections = reader.typestore, list(reader.connections)
            self.messages = [(connection, stamp, bytes(raw)) for connection, stamp, raw in reader.messages()]

    def decode_topic(self, field: str) -> Iterator[tuple[int, float, Any, Any, str]]:
        topic, *parents, leaf = field.split(".")
        for index, (connection, stamp, raw) in enumerate(self.messages):
            if connection.topic == topic:
                parent = message = self.typestore.deserialize_ros1(raw, connection.msgtype)
                for name in parents:
                    parent = getattr(parent, name)
                yield index, (stamp - self.messages[0][1]) / 1e9, message, parent, leaf

    def read_field(self, field: str) -> tuple[Floats, Floats]:
        times, values = zip(
            *((time, getattr(parent, leaf)) for _, time, _, parent, leaf in self.decode_topic(field)), strict=True
        )
        return np.array(times), np.array(values)

    def write_copy(self, path: Path, field: str, values: Floats) -> None:
        replacements = {}
        for (index, _, message, parent, leaf), value in zip(self.decode_topic(field), values, strict=True):
            setattr(parent, leaf, float(value))
            replacements[index] = self.typestore.serialize_ros1(message, self.messages[index][0].msgtype)
        path.unlink(missing_ok=True)
        with Writer(path) as writer:
            outputs = {
                c.id: writer.add_connection(c.topic, c.msgtype, typestore=self.typestore) for c in self.connections
            }
            for index, (connection, stamp, raw) in enumerate(self.messages):
                writer.write(outputs[connection.id], stamp, replacements.get(index, raw))


class FlightLog:
    """A ULog in memory. A field is a float32 `topic.name[index]` of instance 0, and times are seconds from the header's."""

    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()
        self.formats: dict[str, list[tuple[str, str, str]]] = {}
        self.payload_offsets: dict[str, list[int]] = {}
        topics: dict[bytes, str] = {}
        offset = 16
        while offset + 3 <= len(self.data):
            size, kind = struct.unpack_from("<Hc", self.data, offset)
            body = self.data[offset + 3 : offset + 3 + size]
            if kind == b"F":
                name, fields = body.decode().split(":")
                self.formats[name] = re.findall(r"(\w+)(?:\[(\d+)\])? (\w+);", fields)
            elif kind == b"A" and body[0] == 0:
                topics[body[1:3]] = body[3:].decode()
            elif kind == b"D" and body[:2] in topics and len(body) == size:
                self.payload_offsets.setdefault(topics[body[:2]], []).append(offset + 5)
            offset += 3 + size

    def list_fields(self, topic: str) -> dict[str, tuple[str, int]]:
        """The type and byte offset of each field before the first nested one."""
        fields, offset = {}, 0
        for type_name, length, name in self.formats[topic]:
            if type_name not in ULOG_TYPE_SIZES:
                break
            for index in range(int(length or 1)):
                fields[f"{name}[{index}]" if length else name] = type_name, offset
                offset += ULOG_TYPE_SIZES[type_name]
        return fields

    def find_offsets(self, field: str) -> list[int]:
        topic, name = field.split(".")
        field_offset = self.list_fields(topic)[name][1]
        return [offset + field_offset for offset in self.payload_offsets[topic]]

    def read_field(self, field: str) -> tuple[Floats, Floats]:
        start = struct.unpack_from("<Q", self.data, 8)[0]
        stamps = [
            struct.unpack_from("<Q", self.data, o)[0] for o in self.find_offsets(field.split(".")[0] + ".timestamp")
        ]
        values = [struct.unpack_from("<f", self.data, offset)[0] for offset in self.find_offsets(field)]
        return (np.array(stamps, float) - start) / 1e6, np.array(values)

    def write_copy(self, path: Path, field: str, values: Floats) -> None:
        data = bytearray(self.data)
        for offset, value in zip(self.find_offsets(field), values, strict=True):
            struct.pack_into("<f", data, offset, value)
        path.write_bytes(data)


@dataclass
class System:
    name: str
    relative_path: str
    segments: Segments
    fields: list[str]

    @property
    def path(self) -> Path:
        return corpus() / "recordings" / self.relative_path

    def load_log(self) -> RosBag | FlightLog:
        return RosBag(self.path) if self.path.suffix == ".bag" else FlightLog(self.path)


def make_segments(begin: int, end: int, length: int) -> Segments:
    return [(start, start + length) for start in range(begin, end - length + 1, length)]


PX4_FIELDS = [
    "sensor_combined.gyro_rad[0]",
    "sensor_combined.gyro_rad[1]",
    "vehicle_angular_velocity.xyz[2]",
    "vehicle_local_position.vz",
    "vehicle_rates_setpoint.roll",
]
SYSTEMS = [
    System(
        "husky",
        "robot_localization/test1.bag",
        make_segments(0, 390, 30),
        ["/husky_velocity_controller/odom.twist.twist.angular.z", "/imu/data.angular_velocity.y"],
    ),
    System(
        "px4_outdoor",
        "flight-review-rs/ekf_failure.ulg",
        make_segments(12, 60, 8),
        [*PX4_FIELDS, "vehicle_local_position.vy"],
    ),
    System("px4_hover", "px4-ulog-rs/quadrotor_local.ulg", make_segments(18, 88, 10), PX4_FIELDS),
]


def inject_fault(kind: str, times: Floats, values: Floats, segments: Segments) -> tuple[Floats, Segments]:
    """Applies the fault to the last three quarters of each segment. Also returns the segments that it changes by 10% of the range."""
    low, high = values.min(), values.max()
    threshold = 0.1 * np.ptp(np.percentile(values, [0.5, 99.5]))
    faulty, affected = values.copy(), []
    for begin, end in segments:
        active = (times >= begin + (end - begin) / 4) & (times < end)
        clean = values[active]
        delayed = values[np.searchsorted(times, times[active] - 1.0)]
        changed = {
            "gain": 0.6 * clean,
            "sign": -clean,
            "freeze": clean[0],
            "delay": delayed,
            "bias": clean + 0.2 * (high - low),
        }
        faulty[active] = np.clip(changed[kind], low, high)
        if np.abs(faulty[active] - clean).max() >= threshold:
            affected.append((begin, end))
    return faulty, affected


def format_cut(path: Path, segment: tuple[int, int]) -> str:
    return f"{path}@{segment[0]}s..{segment[1]}s"


def find_failed_rules(spec: Path, run: str) -> dict[str, str]:
    output = subprocess.run([upheld(), "check", spec, run, "--format", "json"], capture_output=True, check=False).stdout
    rules = json.loads(output)["runs"][0]["rules"]
    assert rules, f"{run} was not judged"
    return {
        rule["name"]: rule["verdict"] for rule in rules if rule["severity"] == "rule" and rule["verdict"] != "upheld"
    }


def evaluate_system(system: System) -> Counter[str]:
    counts: Counter[str] = Counter()
    log = system.load_log()
    with tempfile.TemporaryDirectory() as directory:
        specs = {segment: Path(directory, f"{segment[0]}.upheld") for segment in system.segments}
        clean_failures = {}
        for segment, spec in specs.items():
            training_runs = [format_cut(system.path, other) for other in system.segments if other != segment]
            subprocess.run([upheld(), "mine", *training_runs, "-o", spec], capture_output=True, check=True)
            clean_failures[segment] = find_failed_rules(spec, format_cut(system.path, segment))
            rule_count = len(re.findall(r"^(?:rule|warn) ", spec.read_text(), re.MULTILINE))
            counts.update(segments=1, false_alarms=int(bool(clean_failures[segment])))
            counts["max_rules"] = max(counts["max_rules"], rule_count)
        faulty_path = Path(directory, "faulty" + system.path.suffix)
        for field in system.fields:
            times, values = log.read_field(field)
            for kind in FAULT_KINDS:
                faulty, affected = inject_fault(kind, times, values, system.segments)
                log.write_copy(faulty_path, field, faulty)
                for segment in affected:
                    failures = find_failed_rules(specs[segment], format_cut(faulty_path, segment))
                    detected = any(
                        v == "violated" and name not in clean_failures[segment] for name, v in failures.items()
                    )
                    counts.update(faults=1, detected=int(detected))
    return counts


def main() -> None:
    table = Table("Sensor faults injected into real logs")
    total: Counter[str] = Counter()
    for system in SYSTEMS:
        counts = evaluate_system(system)
        total.update(counts)
        job = f"{system.name}: {counts['detected']} of {counts['faults']} faults detected"
        table.figure(job, 100 * counts["detected"] / counts["faults"], "%", at_least=60)
        table.figure(
            f"{system.name}: flagged, of {counts['segments']} clean segments", counts["false_alarms"], "segments"
        )
        table.figure(f"{system.name}: the longest spec", counts["max_rules"], "rules", at_most=400)
    table.figure("All faults detected", 100 * total["detected"] / total["faults"], "%", at_least=80)
    table.figure(f"Flagged, of all {total['segments']} clean segments", total["false_alarms"], "segments", at_most=3)
    table.finish()


if __name__ == "__main__":
    main()
