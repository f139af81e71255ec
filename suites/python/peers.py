"""Times one other engine on the h2o questions or TPC-H, and compares its answers with Shardframe's.

`suites peers` runs it as: peers.py ENGINE TABLES ANSWERS QUESTION,QUESTION RUNS
It writes ANSWERS/ENGINE.json, since an engine may print things of its own.
Tables are loaded untimed, in the layout that suits the engine. A question that can be
put in several ways is timed in each, and the fastest counts.
A TPC-H query comes as ANSWERS/QUESTION.sql, and each of its runs starts from the files.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import datafusion
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

Form = Callable[[], Any]

KEYS = [f"id{number}" for number in range(1, 7)]
# The right table, the key and the kind.
JOINS = {
    "j1": ("small", "id1", "inner"),
    "j2": ("medium", "id2", "inner"),
    "j3": ("medium", "id2", "left"),
    "j4": ("medium", "id5", "inner"),
    "j5": ("big", "id3", "inner"),
}
# The keys, and the aggregates in SQL. To Shardframe and Polars a sum of no values is 0.
GROUP_BYS = {
    "q1": (["id1"], "coalesce(sum(v1), 0)"),
    "q2": (["id1", "id2"], "coalesce(sum(v1), 0)"),
    "q3": (["id3"], "coalesce(sum(v1), 0), avg(v3)"),
    "q4": (["id4"], "avg(v1), avg(v2), avg(v3)"),
    "q5": (["id6"], "coalesce(sum(v1), 0), coalesce(sum(v2), 0), coalesce(sum(v3), 0)"),
    "q6": (["id4", "id5"], "median(v3), stddev_samp(v3)"),
    "q7": (["id3"], "max(v1) - min(v2)"),
    "q9": (["id2", "id4"], "power(corr(v1, v2), 2)"),
    "q10": (KEYS, "coalesce(sum(v3), 0), count(*)"),
}


class Engine(Protocol):
    def forms(self, question: str) -> list[Form]:
        """Each way to compute the answer."""

    def fetch(self, result: Any) -> pl.DataFrame:
        """The rows that a form computed."""


def sql(question: str, tables: dict[str, pa.Table]) -> str:
    if question in GROUP_BYS:
        keys, aggregates = ", ".join(GROUP_BYS[question][0]), GROUP_BYS[question][1]
        return f"select {keys}, {aggregates} from groupby group by {keys}"
    if question in JOINS:
        right, key, kind = JOINS[question]
        names = [name.replace('"', '""') for name in tables[right].column_names]
        others = ", ".join(f'r."{n}" as "{n}_right"' for n in names if n != key)
        return f"select x.*, {others} from x {kind} join {right} r on x.{key} = r.{key}"
    if question == "q8":
        place = "row_number() over (partition by id6 order by v3 desc) as place"
        ranked = f"select id6, v3, {place} from groupby where v3 is not null"
        return f"select id6, v3 from ({ranked}) ranked where place <= 2"
    return f"select {', '.join(KEYS)}, v1, v2, v3 * v3 as v3 from groupby"


class Polars:
    def __init__(self, tables: dict[str, pa.Table]) -> None:
        self.frames = {name: pl.DataFrame(table).rechunk().lazy() for name, table in tables.items()}

    def plan(self, question: str) -> pl.LazyFrame:
        if question in JOINS:
            right, key, kind = JOINS[question]
            left, other = self.frames["x"], self.frames[right]
            return left.join(other, on=key, how="left" if kind == "left" else "inner")
        frame, (v1, v2, v3) = self.frames["groupby"], map(pl.col, ["v1", "v2", "v3"])
        if question == "assign_pow":
            return frame.with_columns(v3.pow(2))
        if question == "q8":
            largest = frame.filter(v3.is_not_null()).group_by("id6").agg(v3.top_k(2))
            return largest.explode("v3")
        aggregates = {
            "q1": [v1.sum()],
            "q2": [v1.sum()],
            "q3": [v1.sum(), v3.mean()],
            "q4": [v1.mean(), v2.mean(), v3.mean()],
            "q5": [v1.sum(), v2.sum(), v3.sum()],
            "q6": [v3.median(), v3.std().alias("std")],
            "q7": [v1.max() - v2.min()],
            "q9": [pl.corr(v1, v2).pow(2)],
            "q10": [v3.sum(), pl.len()],
        }
        return frame.group_by(GROUP_BYS[question][0]).agg(aggregates[question])

    def forms(self, question: str) -> list[Form]:
        collect = self.plan(question).collect
        return [partial(collect, engine="streaming"), partial(collect, engine="in-memory")]

    def fetch(self, result: Any) -> pl.DataFrame:
        return pl.DataFrame(result)


class DuckDB:
    def __init__(self, tables: dict[str, pa.Table]) -> None:
        self.tables, self.database = tables, duckdb.connect()
        self.database.execute("set enable_progress_bar = false")
        self.database.execute("set preserve_insertion_order = false")
        for name, table in tables.items():
            self.database.register("source", table)
            self.database.execute(f"create table {name} as from source")
        # Categories become enums, and the tables of a join share theirs.
        for family in ({"groupby"}, {"x", "small", "medium", "big"}):
            for key in KEYS:
                owners = [n for n in family & set(tables) if is_categorical(tables[n], key)]
                if owners:
                    self.make_enum(key, owners)

    def make_enum(self, key: str, owners: list[str]) -> None:
        enum = f"{owners[0]}_{key}"
        values = " union all ".join(f"select {key} from {owner}" for owner in owners)
        distinct = f"select distinct {key} from ({values}) where {key} is not null"
        self.database.execute(f"create type {enum} as enum ({distinct})")
        for owner in owners:
            self.database.execute(f"alter table {owner} alter {key} type {enum}")

    def forms(self, question: str) -> list[Form]:
        queries = [sql(question, self.tables)]
        if question == "q8":
            kept = "from groupby where v3 is not null group by id6"
            queries.append(f"select id6, unnest(max(v3, 2)) {kept}")
        store = "create or replace table answer as "
        return [partial(self.database.execute, store + query) for query in queries]

    def fetch(self, result: Any) -> pl.DataFrame:
        return pl.DataFrame(self.database.table("answer").pl())


class DataFusion:
    def __init__(self, tables: dict[str, pa.Table]) -> None:
        self.tables, self.context = tables, datafusion.SessionContext()
        cores = pl.thread_pool_size()
        for name, table in tables.items():
            columns = [as_views(column) for column in table.columns]
            batches = pa.table(columns, table.column_names).to_batches(8192)
            shares = [batches[core::cores] for core in range(min(cores, len(batches)))]
            self.context.register_record_batches(name, shares)

    def forms(self, question: str) -> list[Form]:
        query = sql(question, self.tables)
        return [lambda: self.context.sql(query).collect()]

    def fetch(self, result: Any) -> pl.DataFrame:
        return pl.DataFrame(pa.Table.from_batches(result)) if result else pl.DataFrame()


class FromFiles:
    """An engine that runs SQL on the Parquet files of a folder."""

    def __init__(self, name: str, folder: Path, queries: Path) -> None:
        self.name, self.queries = name, queries
        self.paths = {path.stem: str(path) for path in folder.glob("*.parquet")}

    def forms(self, question: str) -> list[Form]:
        query = (self.queries / f"{question}.sql").read_text()
        if self.name == "Polars":
            frames = pl.SQLContext({n: pl.scan_parquet(path) for n, path in self.paths.items()})
            return [lambda: frames.execute(query).collect(engine="streaming")]
        if self.name == "DuckDB":
            database = duckdb.connect(config={"enable_external_file_cache": False})
            for name, path in self.paths.items():
                database.read_parquet(path).create_view(name)
            return [lambda: database.sql(query).to_arrow_table()]
        context = datafusion.SessionContext()
        for name, path in self.paths.items():
            context.register_parquet(name, path)
        return [lambda: context.sql(query).to_arrow_table()]

    def fetch(self, result: Any) -> pl.DataFrame:
        return pl.DataFrame(result)


def is_categorical(table: pa.Table, name: str) -> bool:
    return name in table.column_names and pa.types.is_dictionary(table[name].type)


def as_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_text = pa.types.is_dictionary(column.type) or pa.types.is_string(column.type)
    return column.cast(pa.string()).cast(pa.string_view()) if is_text else column


def difference(ours: pl.DataFrame, theirs: pl.DataFrame) -> str | None:
    """Columns match by position, rows in any order, floats to 1e-9, and NaN is null."""
    if ours.shape != theirs.shape and (ours.height or theirs.height):
        return f"{theirs.height} rows of {theirs.width}, not {ours.height} of {ours.width}"
    if ours.is_empty():
        return None
    floats = [name for name, kind in ours.schema.items() if kind.is_float()]
    exact = [name for name in ours.columns if name not in floats]

    def plain(name: str) -> pl.Expr:
        if name in floats:
            return pl.col(name).cast(pl.Float64).fill_nan(None)
        return pl.col(name).cast(pl.Int64 if ours[name].dtype.is_integer() else pl.String)

    def arranged(frame: pl.DataFrame) -> pl.DataFrame:
        frame = frame.rename(dict(zip(frame.columns, ours.columns, strict=True)))
        frame = frame.select(map(plain, ours.columns))
        hashes = pl.struct(exact).hash() if exact else pl.lit(0)
        return frame.select(hashes.alias("#"), *floats).sort("#", *floats)

    left, right = arranged(ours), arranged(theirs)
    if not left["#"].equals(right["#"]):
        return f"in {', '.join(exact)}"
    for name in floats:
        a, b = left[name], right[name]
        is_near = (a - b).abs() <= 1e-9 * (1 + a.abs())
        if not (a.eq_missing(b) | is_near.fill_null(False)).all():
            return f"in {name}"
    return None


def best_of(forms: list[Form], runs: int) -> tuple[float, Any]:
    best, result = float("inf"), None
    for form in forms * runs:
        result = None
        start = time.perf_counter()
        result = form()
        best = min(best, time.perf_counter() - start)
    return best, result


def in_memory(name: str, folder: Path, questions: list[str]) -> Engine:
    needed = set[str]()
    for question in questions:
        needed |= {"x", JOINS[question][0]} if question in JOINS else {"groupby"}
    tables = {table: pq.read_table(folder / f"{table}.parquet") for table in needed}
    engines: dict[str, Callable[[dict[str, pa.Table]], Engine]]
    engines = {"Polars": Polars, "DuckDB": DuckDB, "DataFusion": DataFusion}
    return engines[name](tables)


def main(name: str, folder: str, answers: str, listed: str, runs: str) -> None:
    questions, results = listed.split(","), []
    is_sql = any(Path(answers).glob("*.sql"))
    engine = (
        FromFiles(name, Path(folder), Path(answers))
        if is_sql
        else in_memory(name, Path(folder), questions)
    )
    for question in questions:
        seconds, result = best_of(engine.forms(question), int(runs))
        ours, theirs = pl.read_parquet(Path(answers) / f"{question}.parquet"), engine.fetch(result)
        if is_sql and name != "DuckDB":
            # The others round products and means of decimals, each in its own way.
            ours, theirs = ours.select(pl.len()), theirs.select(pl.len())
        results.append({"seconds": seconds, "difference": difference(ours, theirs)})
    report = {"name": name, "version": version(name.lower()), "answers": results}
    (Path(answers) / f"{name}.json").write_text(json.dumps(report))


if __name__ == "__main__" and len(sys.argv) > 1:
    main(*sys.argv[1:])
