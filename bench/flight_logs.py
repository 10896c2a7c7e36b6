"""Checking one field of a long flight log, against pyulog and pymavlink reading it.

The logs are public ones, whose samples are repeated with later stamps.
"""

import json
import struct
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from common import ROOT, Table, corpus, measure, upheld, work

Walk = Callable[[bytes], Iterator[tuple[bytes, int | None]]]
"""Gives each message, and for a sample the place of its stamp."""

SIZE = 150_000_000


def ulog_messages(log: bytes) -> Iterator[tuple[bytes, int | None]]:
    yield log[:16], None
    at = 16
    while at < len(log):
        size, letter = struct.unpack_from("<Hc", log, at)
        yield log[at : at + 3 + size], 5 if letter == b"D" else None
        at += 3 + size


def dataflash_messages(log: bytes) -> Iterator[tuple[bytes, int | None]]:
    at, lengths, samples = 0, {0x80: 89}, set()
    while at < len(log):
        message = log[at : at + lengths[log[at + 2]]]
        if message[2] == 0x80:
            lengths[message[3]] = message[4]
            if message[25:].startswith(b"TimeUS") and message[5:9] not in (
                b"FMTU",
                b"UNIT",
                b"MULT",
                b"PARM",
                b"MSG\0",
            ):
                samples.add(message[3])
        yield message, 3 if message[2] in samples else None
        at += len(message)


def lengthen(source: Path, walk: Walk, size: int) -> Path:
    path = work("flight_logs") / f"{size}{source.suffix}"
    if path.exists():
        return path
    messages = list(walk(source.read_bytes()))
    samples = [(message, at) for message, at in messages if at is not None]
    start = int(np.median([struct.unpack_from("<Q", message, at)[0] for message, at in samples[:2000]]))
    samples = [(message, at) for message, at in samples if struct.unpack_from("<Q", message, at)[0] >= start]
    lap = np.frombuffer(b"".join(message for message, _ in samples), np.uint8).copy()
    starts = np.cumsum([0] + [len(message) for message, _ in samples[:-1]]) + [at for _, at in samples]
    places = starts[:, None] + np.arange(8)
    stamps = lap[places].view("<u8")
    with path.open("wb") as out:
        out.write(b"".join(message for message, _ in messages))
        for number in range(1, size // len(lap)):
            lap[places] = (stamps + np.uint64(number * (int(stamps.max()) - start + 1))).view(np.uint8)
            out.write(lap.tobytes())
    return path


def compare(table: Table, file: str, walk: Walk, peer: str, topic: str, field: str) -> None:
    source = corpus() / "recordings" / file
    large, small = lengthen(source, walk, SIZE), lengthen(source, walk, SIZE // 10)
    spec = work("flight_logs") / "rule.upheld"
    spec.write_text(f"rule sane: always {topic}.{field} < 100000\n")
    ours = measure([upheld(), "check", spec, large])
    theirs = measure([sys.executable, ROOT / "bench/peers/read_flight_log.py", large, topic, field], repeat=1)
    topics = json.loads(measure([upheld(), "inspect", large, "--format", "json"], repeat=1).stdout)["topics"]
    if next(found["messages"] for found in topics if found["name"] == topic) != int(theirs.stdout.split()[0]):
        sys.exit(f"upheld and {peer} disagree on the messages of {topic}")
    table.ratio(f"`{topic}.{field}` of a 150 MB {source.suffix}", ours.cpu, peer, theirs.cpu, at_least=10)
    tenth = measure([upheld(), "check", spec, small], repeat=1)
    table.figure(f"Its memory ({tenth.peak_mb:.0f} MB at a tenth of the size)", ours.peak_mb, "MB", at_most=64)


def main() -> None:
    table = Table("Flight logs")
    compare(table, "px4-ulog-rs/quadrotor_local.ulg", ulog_messages, "pyulog", "sensor_combined", "gyro_integral_dt")
    compare(table, "bagel/sample.bin", dataflash_messages, "pymavlink", "ATT", "Roll")
    table.finish()


if __name__ == "__main__":
    main()
