"""Writes tables with each kind of pandas index into a folder."""

import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

folder = Path(sys.argv[1])
INDEXES = {
    "range": pd.RangeIndex(101, 104, name="id"),
    "descending": pd.RangeIndex(9, 0, -4, name="id"),
    "stored": pd.Index([5, 7, 20], name="id"),
    "unsorted": pd.Index([7, 5, 20], name="id"),
    "unnamed": pd.RangeIndex(3),
}
for name, index in INDEXES.items():
    frame = pd.DataFrame({"x": ["a", "b", "c"]}, index=index)
    frame.to_parquet(folder / f"{name}.parquet", row_group_size=2)
    frame.to_feather(folder / f"{name}.arrow", chunksize=2)

(folder / "parts").mkdir()
for start in (1, 3):
    frame = pd.DataFrame({"x": ["a", "b"]}, index=pd.RangeIndex(start, start + 2, name="id"))
    frame.to_parquet(folder / f"parts/{start}.parquet")

# The metadata still describes both rows.
pq.write_table(pa.Table.from_pandas(frame).slice(1), folder / "stale.parquet")
