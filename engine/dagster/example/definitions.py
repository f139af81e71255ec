"""A sum of futures, and a classifier from its data to its score, made by the program in src/."""

import os
from pathlib import Path

import dagster as dg
from shardframe_dagster import ShardframeResource

HERE = Path(__file__).resolve().parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parents[2] / "target"))


class Example(dg.ConfigurableResource["Example"]):
    """The program, and the folder of the files that pass between its steps."""

    shardframe: ShardframeResource
    program: str = str(TARGET / "debug" / "shardframe-dagster-example")
    folder: str = str(HERE / "files")

    def path(self, name: str) -> str:
        return str(Path(self.folder, name).absolute())

    def run(
        self, context: dg.AssetExecutionContext, step: str, **settings: str | float
    ) -> dg.MaterializeResult[None]:
        done = self.shardframe.run(context, [self.program], extras={"step": step, **settings})
        return done.get_materialize_result()


class SumConfig(dg.Config):
    count: int = 1_000


class DataConfig(dg.Config):
    rows: int = 10_000
    chunk_rows: int = 200


class SplitConfig(dg.Config):
    test_share: float = 0.2


class ModelConfig(dg.Config):
    max_steps: int = 81


@dg.asset
def futures_sum(
    context: dg.AssetExecutionContext, config: SumConfig, example: Example
) -> dg.MaterializeResult[None]:
    """The sum of the negated squares of the numbers below `count`."""
    return example.run(context, "futures_sum", count=config.count)


@dg.asset
def data(
    context: dg.AssetExecutionContext, config: DataConfig, example: Example
) -> dg.MaterializeResult[None]:
    """Random samples of two classes."""
    out = example.path("data")
    return example.run(context, "data", rows=config.rows, chunk_rows=config.chunk_rows, out=out)


@dg.asset(deps=[data])
def split(
    context: dg.AssetExecutionContext, config: SplitConfig, example: Example
) -> dg.MaterializeResult[None]:
    """The rows for training, and those for testing."""
    paths = {name: example.path(name) for name in ("data", "train", "test")}
    return example.run(context, "split", test_share=config.test_share, **paths)


@dg.asset(deps=[split])
def model(
    context: dg.AssetExecutionContext, config: ModelConfig, example: Example
) -> dg.MaterializeResult[None]:
    """The best classifier that Hyperband finds."""
    train, out = example.path("train"), example.path("model.json")
    return example.run(context, "model", train=train, max_steps=config.max_steps, out=out)


@dg.asset(deps=[model, split])
def score(context: dg.AssetExecutionContext, example: Example) -> dg.MaterializeResult[None]:
    """Its accuracy on rows that the search never saw."""
    saved, test = example.path("model.json"), example.path("test")
    return example.run(context, "score", model=saved, test=test)


shardframe = ShardframeResource(address=os.environ.get("SHARDFRAME_CLUSTER"))

defs = dg.Definitions(
    assets=[futures_sum, data, split, model, score],
    resources={"shardframe": shardframe, "example": Example(shardframe=shardframe)},
)
