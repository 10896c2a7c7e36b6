"""Fills fuzz/corpus with small files of each format. Needs the corpus, protobuf, numpy and polars."""

import io
import os
import struct
from pathlib import Path

import numpy as np
import polars
from google.protobuf import descriptor_pb2, timestamp_pb2

HERE = Path(__file__).resolve().parent
LONGEST = 40_000
SUFFIXES = {".mcap": "mcap", ".bag": "ros1", ".db3": "db3", ".ulg": "ulog", ".bin": "dataflash", ".csv": "csv"}


def add(target: str, content: bytes) -> None:
    folder = HERE / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"seed-{len(content)}").write_bytes(content)


def add_files() -> None:
    for path in Path(os.environ["UPHELD_CORPUS"]).rglob("*"):
        if path.suffix in SUFFIXES:
            add(SUFFIXES[path.suffix], path.read_bytes()[: 2000 if path.suffix == ".csv" else LONGEST])
    add("csv", b'time_ms;event;a[0];a[1];"t ""x"""\r\n1,5;on;1;2;"a\nb"\r\n2;off;;inf;true\r\n')
    add("csv", b"# time\tx\n2024-01-02T03:04:05.5Z\t1\n2024-01-02 03:04:06\t0x1f\n")
    add("jsonl", b'{"t":1,"event":"a","x":{"y":[1,2.5]},"s":"\\u00e9"}\n{"t":2,"x":null,"b":true}\n')
    add("events", b"START|1|a;b|1;x\nEND|5\n")
    add("ulog", ulog())
    for array in (np.ones((3, 2, 2), ">c8"), np.ones(3, [("t", "<f2"), ("x", "u1", (2,))]), np.ones((2, 3), order="F")):
        np.save(buffer := io.BytesIO(), array)
        add("npy", buffer.getvalue())
    table = polars.DataFrame({"t": [1, 2], "x": [[1.5], None], "s": [{"a": "b"}, {"a": None}]})
    table.write_parquet(buffer := io.BytesIO(), compression="uncompressed")
    add("parquet", buffer.getvalue())
    timed = table.with_columns(polars.col("t").cast(polars.Duration("ms")))
    for compression in "gzip", "snappy", "zstd", "lz4":
        timed.write_parquet(buffer := io.BytesIO(), compression=compression)
        add("parquet", buffer.getvalue())
    np.savez(buffer := io.BytesIO(), t=np.ones(2, "M8[D]"), x=np.ones(2, [("a", [("b", "i2")])]))
    add("npy", buffer.getvalue())


def ulog() -> bytes:
    records = [
        (b"F", b"in:float x;"),
        (b"F", b"a:uint64_t timestamp;in[2] b;char[2] c;"),
        (b"P", b"\x07float K\0\0\0\0"),
        (b"A", b"\0\1\0a"),
        (b"D", b"\1\0" + struct.pack("<Qff", 9, 1, 2) + b"hi"),
        (b"O", b"\1\0"),
        (b"L", b"6" + struct.pack("<Q", 10) + b"text"),
    ]
    return b"ULog\x01\x12\x35\x01" + bytes(8) + b"".join(struct.pack("<H", len(it)) + kind + it for kind, it in records)


def add_messages() -> None:
    definition = b"int8 A=1\nstring s\nPart[] p\nfloat32[2] f\n===\nMSG: robot/Part\ntime t\nwstring w\n"
    body = struct.pack("<I4sI2III2f", 4, b"abc\0", 1, 1, 2, 1, 65, 1, 2)
    add("message", b"0" + definition + b"~~\0\1\0\0" + body)
    add("message", b"0string[] s\nfloat64 x~~\0\11\0\0" + struct.pack("<4I4sd", 24, 10, 1, 2, b"a", 1))
    add("message", b"1" + definition + b"~~" + body)
    idl = b'module robot{module msg{typedef long l[2];enum E{A,B};const string C="\\"";/**/@a(b=1)struct Own{'
    add("message", b"2" + idl + b"sequence<l,3> s;E e;string<3> t;};};};~~\0\1\0\0" + struct.pack("<5I", 1, 2, 3, 1, 0))
    files = descriptor_pb2.FileDescriptorSet()
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    own = files.file.add(package="robot").message_type.add(name="Own")
    own.field.add(name="a", number=1, type="TYPE_MESSAGE", type_name=".google.protobuf.Timestamp")
    own.field.add(name="b", number=2, type="TYPE_SINT32", label="LABEL_REPEATED")
    own.field.add(name="c", number=3, type="TYPE_BYTES", default_value="1")
    add("message", b"3" + files.SerializeToString() + b"~~\x0a\x02\x08\x01\x12\x02\x01\x02\x1a\x01x")
    schema = b'{"properties":{"a":{"$ref":"#/d"}},"d":{"type":"array","items":{"type":"integer"}}}'
    add("message", b"4" + schema + b'~~{"a":[1],"t":{"sec":1,"nsec":2},"x":NaN}')
    cloud = struct.pack("<3I4s4I4s3I4I2fB", 1, 2, 1, b"", 1, 2, 1, 2, b"x", 0, 7, 1, 0, 4, 8, 8, 1, 2, 1)
    add("message", b"5~~\0\1\0\0" + cloud)


if __name__ == "__main__":
    add_files()
    add_messages()
