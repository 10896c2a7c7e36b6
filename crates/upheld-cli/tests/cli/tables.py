"""Writes one small table in every binary form, with NumPy and PyArrow."""

import gzip
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

grid = np.arange(12).reshape(2, 2, 3)
np.save("plain.npy", np.array([1.5, -2], ">f4"))
np.save("matrix.npy", grid)
np.save("fortran.npy", np.asfortranarray(grid))
np.save("complex.npy", np.array([3 + 4j, 5j], "c8"))
np.save("record.npy", np.array([(1, "é"), (2, "b")], np.dtype([("n", "u1"), ("name", "U3")], align=True)))
np.save("objects.npy", np.array([{}, {}]))
np.savez_compressed("run.npz", time=[0.1, 1700000000.25], pose=grid[:, 0], gain=3)
np.savez("dated.npz", timestamp=np.array([100, 250], "datetime64[ms]"), ok=[True, False])
np.save("gaps.npy", np.array(["1970-01-02", "NaT", "1970-01-03"], "datetime64[D]"))
np.save(
    "nested.npy", np.array([(1, (2.5, [3, 4]), 5)], [("a", "u1"), ("in", [("x", "f4"), ("y", ">i2", 2)]), ("z", "i2")])
)
np.save("spans.npy", np.array([3, 7], "timedelta64[ms]"))
np.savez("clocked.npz", clock_s=[1, 2], x=[3, 4], longer=[0, 0, 0])
Path("twice.npy").write_bytes(Path("plain.npy").read_bytes() * 2)
packed = gzip.compress(Path("plain.npy").read_bytes())
Path("altered.npy.gz").write_bytes(packed[:-8] + bytes(4) + packed[-4:])

table = pa.table(
    {
        "timestamp": pa.array([100, 250, 300], pa.timestamp("ms")),
        "event": pa.array(["GO", "STOP", "GO"]).dictionary_encode(),
        "x": pa.array([1.5, None, -2], pa.float32()),
        "big": pa.array([2**64 - 1, 0, 1], pa.uint64()),
        "wide": pa.array([2**32 - 1, 0, 1], pa.uint32()),
        "price": [Decimal("1.25"), Decimal("-0.50"), None],
        "pose": [{"y": 1}, None, {"y": 3}],
        "ranges": [[1.0, None], None, []],
        "grid": [[[1, 2], [3, 4]]] * 3,
    }
)
for compression in "none", "snappy", "gzip", "zstd", "lz4":
    pq.write_table(table, f"{compression}.parquet", compression=compression, row_group_size=2)
pq.write_table(table, "second.parquet", compression="gzip", data_page_version="2.0", use_dictionary=False)
for unit, count in ("s", 2), ("ms", 2000), ("us", 2_000_000), ("ns", 2_000_000_000):
    pq.write_table(pa.table({"x": [1.5], "time": pa.array([count], pa.duration(unit))}), f"{unit}.parquet")


def forge(name: str, values: np.ndarray, at: int, forged: bytes, **options: str | int) -> None:
    """Overwrites some bytes of a file with one page, whose size is at byte 7."""
    huge = {"data_page_size": 1 << 30, "max_rows_per_page": 1 << 30, "row_group_size": 1 << 24}
    pq.write_table(pa.table({"x": values}), name, use_dictionary=False, write_statistics=False, **huge, **options)
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[:at] + forged + content[at + len(forged) :])


forge("checked.parquet", np.arange(100.0), 200, b"\1", compression="none", write_page_checksum=True)
forge("lying.parquet", np.arange(100.0), 7, b"\xfe\xff\xff\xff\x0f\x15\x10", compression="snappy")
forge("bomb.parquet", np.zeros(9_000_000), 7, b"\x90\x80\x80\x00", compression="gzip", compression_level=9)
