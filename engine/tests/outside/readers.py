"""Opens folders as each program's users do, and prints the rows that it finds.

An argument is the place of a folder, whose name starts with its format. A line of the output has
that name, the program, and the sorted values of the columns `salgs døgn` and `n`.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

import dask.dataframe as dd
import duckdb
import fsspec
import polars as pl
import pyarrow.dataset as ds

COLUMNS = ["salgs døgn", "n"]


def readers(place: str, kind: str) -> dict[str, Callable[[], Any]]:
    polars_options, fsspec_options = None, {}
    if place.startswith("s3://"):
        endpoint, key, secret = (
            os.environ[f"SHARDFRAME_TEST_S3{end}"] for end in ("", "_KEY", "_SECRET")
        )
        fsspec_options = {"endpoint_url": endpoint, "key": key, "secret": secret}
        polars_options = {
            "aws_endpoint_url": endpoint,
            "aws_access_key_id": key,
            "aws_secret_access_key": secret,
            "aws_region": "us-east-1",
            "aws_allow_http": "true",
        }
    system, path = fsspec.url_to_fs(place, **fsspec_options)
    # DuckDB would download an extension to reach a bucket by itself.
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    if polars_options:
        database.execute("SET autoload_known_extensions = false")
        database.register_filesystem(system)

    def polars() -> Any:
        scan: Any = {"jsonl": pl.scan_ndjson, "arrow": pl.scan_ipc}.get(kind)
        scan = scan or getattr(pl, f"scan_{kind}")
        # In a bucket, Polars takes a name without the slash for a file.
        return scan(f"{place}/", storage_options=polars_options).collect().to_pandas()

    def pyarrow() -> Any:
        name = {"jsonl": "json"}.get(kind, kind)
        files = ds.dataset(path, format=name, partitioning="hive", filesystem=system)
        return files.to_table().to_pandas()

    def dask() -> Any:
        if kind == "parquet":
            return dd.read_parquet(place, storage_options=fsspec_options or None).compute()
        read = dd.read_csv if kind == "csv" else dd.read_json
        return read(f"{place}/*.{kind}", storage_options=fsspec_options).compute()

    found = {"pyarrow": pyarrow}
    # For text, Polars and Dask have no hive columns. DuckDB and Dask have no reader for IPC.
    if kind in ("parquet", "arrow") or "hive" not in place:
        found["polars"] = polars
    if kind == "parquet" or (kind != "arrow" and "hive" not in place):
        found["dask"] = dask
    if kind != "arrow":
        found["duckdb"] = lambda: database.sql(f"FROM '{place}/**/*.{kind}'").df()
    return found


for place in sys.argv[1:]:
    name = place.rsplit("/", 1)[1]
    for program, read in readers(place, name.split("-")[0]).items():
        try:
            rows = sorted(f"{day}:{n}" for day, n in read()[COLUMNS].itertuples(index=False))
        except Exception as error:  # noqa: BLE001 (each program has errors of its own)
            rows = [repr(error)]
        print(name, program, *rows)
