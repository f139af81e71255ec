"""Writes one table with pyarrow, pandas and DuckDB, or reads it from Shardframe's files."""

import sys
from datetime import datetime
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.feather
import pyarrow.parquet as pq

TIMES = ["2024-02-29 10:00:00", "1999-12-31 23:59:59.250"]
TABLE = pa.table(
    {
        "n": [1, 2, None],
        "text": ['Åre, "north"\nside', None, "x"],
        "x": [0.5, -1e300, None],
        "flag": [True, False, None],
        "at": [*map(datetime.fromisoformat, TIMES), None],
        "kind": ["a", "b", "a"],
    }
)


def write(folder: Path) -> None:
    pq.write_table(TABLE, folder / "pyarrow.parquet", row_group_size=2)
    pq.write_table(TABLE, folder / "zstd.parquet", compression="zstd")
    pq.write_table(TABLE, folder / "int96.parquet", flavor="spark")
    pq.write_to_dataset(TABLE, folder / "pyarrow.hive", partition_cols=["kind"])
    pyarrow.csv.write_csv(TABLE, folder / "pyarrow.csv")
    pyarrow.feather.write_feather(TABLE, folder / "pyarrow.arrow", chunksize=1)
    with pa.ipc.new_stream(folder / "pyarrow.arrows", TABLE.schema) as stream:
        stream.write_table(TABLE)

    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    frame = TABLE.to_pandas(types_mapper=nullable.get).astype({"kind": "category"})
    frame.to_parquet(folder / "pandas.parquet")
    frame.to_feather(folder / "pandas.arrow")
    frame.to_csv(folder / "pandas.csv")
    frame.to_csv(folder / "pandas.csv.gz", sep=";", index=False)
    lines = folder / "pandas.jsonl"
    frame.to_json(lines, orient="records", lines=True, date_format="iso")

    database = duckdb.connect()
    database.register("source", TABLE)
    for name, options in [
        ("parquet", "FORMAT parquet"),
        ("hive", "FORMAT parquet, PARTITION_BY (kind)"),
        ("csv", "FORMAT csv"),
        ("jsonl", "FORMAT json"),
    ]:
        database.execute(f"COPY source TO '{folder}/duckdb.{name}' ({options})")


def read(folder: Path) -> None:
    csv = ds.CsvFileFormat(
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(strings_can_be_null=True),
    )
    formats = {"parquet": "parquet", "csv": csv, "jsonl": "json", "arrow": "ipc"}
    paths = list(folder.iterdir())
    assert len(paths) == 12
    for path in paths:
        name = path.name.split(".")[1]
        # Text has no types, and one part alone would not show them all.
        schema = TABLE.schema if name in ("csv", "jsonl") else None
        files = ds.dataset(path, schema, formats[name], partitioning="hive")
        table = files.to_table().select(TABLE.column_names).cast(TABLE.schema)
        assert table.sort_by("n").equals(TABLE), (path, table)
    whole = pq.read_table(folder / "file.parquet")
    pq.write_table(whole.take([2, 1, 0]), folder / "reversed.parquet")


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]](Path(sys.argv[2]))
