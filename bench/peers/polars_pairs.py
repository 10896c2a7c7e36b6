"""Pairs every command in Polars, on one thread: polars_pairs.py LOG.csv QUERY

Prints how many commands ended, and the longest time that one took. QUERY is one of `QUERIES`.
"""

import os
import sys

os.environ["POLARS_MAX_THREADS"] = "1"
import polars as pl
from polars import col

NAMES = pl.Enum(["CMD_DISPATCH", "CMD_COMPLETE", "TLM_TR_ERROR"])
IS_PAIR = (col("name") == "CMD_COMPLETE") & (col("before") == "CMD_DISPATCH")


def by_window(events: pl.LazyFrame) -> pl.LazyFrame:
    shifted = events.with_columns(before=col("name").shift().over("cmd"), begin=col("time").shift().over("cmd"))
    return shifted.filter(IS_PAIR).select(length=col("time") - col("begin"))


def by_sorting(events: pl.LazyFrame) -> pl.LazyFrame:
    grouped = events.with_columns(col("cmd").to_physical()).sort("cmd", maintain_order=True)
    shifted = grouped.with_columns(
        before=col("name").shift(), length=col("time").diff(), same=col("cmd") == col("cmd").shift()
    )
    return shifted.filter(IS_PAIR & col("same")).select("length")


def by_grouping(events: pl.LazyFrame) -> pl.LazyFrame:
    grouped = events.group_by("cmd").agg("name", "time").explode("name", "time")
    shifted = grouped.with_columns(
        before=col("name").shift(), length=col("time").diff(), same=col("cmd") == col("cmd").shift()
    )
    return shifted.filter(IS_PAIR & col("same")).select("length")


QUERIES = {"window": by_window, "sort": by_sorting, "group": by_grouping}

if __name__ == "__main__":
    # Only the errors are written late, so the commands need no sorting by time.
    schema = pl.Schema({"name": NAMES, "cmd": pl.Categorical(), "time": pl.Int64()})
    log = pl.scan_csv(sys.argv[1], has_header=False, schema=schema)
    print(*QUERIES[sys.argv[2]](log).select(pl.len(), col("length").max()).collect().row(0))
