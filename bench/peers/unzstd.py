"""Prints the CPU seconds that libzstd takes to decompress an MCAP file's chunks, and nothing else."""

import sys
import time

import zstandard
from mcap.records import Chunk
from mcap.stream_reader import StreamReader

if __name__ == "__main__":
    decompressor, spent = zstandard.ZstdDecompressor(), 0.0
    for record in StreamReader(sys.argv[1], emit_chunks=True).records:
        if isinstance(record, Chunk):
            started = time.process_time()
            decompressor.decompress(record.data, record.uncompressed_size)
            spent += time.process_time() - started
    print(spent)
