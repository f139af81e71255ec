"""Dagster materialises the example, with its real program on real workers."""

import json
import logging
import subprocess
import sys

import dagster as dg
import definitions
import pytest
from distributed import Client
from runs import logs, metadata
from shardframe_dagster import ShardframeResource

SETTINGS = {
    "futures_sum": {"count": 200},
    "data": {"rows": 3000},
    "split": {"test_share": 0.25},
    "model": {"max_steps": 9},
}


@pytest.fixture
def materialize(instance, cluster, tmp_path):
    def on_the_existing_cluster(*names):
        shardframe = ShardframeResource(address=cluster.scheduler_address)
        example = definitions.Example(shardframe=shardframe, folder=str(tmp_path))
        return dg.materialize(
            [getattr(definitions, name) for name in names],
            resources={"example": example},
            run_config={"ops": {n: {"config": SETTINGS[n]} for n in names if n in SETTINGS}},
            instance=instance,
            raise_on_error=False,
        )

    return on_the_existing_cluster


def tasks_run(cluster):
    with Client(cluster) as client:
        return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_the_model_is_made_and_described(materialize, instance, cluster, tmp_path):
    before = tasks_run(cluster)
    run = materialize("data", "split", "model", "score")
    assert run.success
    after = tasks_run(cluster)
    assert len(after) == 2 and all(after[worker] > before[worker] for worker in after)

    data, split, model, score = (metadata(instance, n) for n in ("data", "split", "model", "score"))
    assert data["dagster/row_count"].value == 3000
    assert (split["train_rows"].value, split["test_rows"].value) == (2250, 750)
    assert model["models"].value == 9 + 5 + 3
    best, saved = model["best_parameters"].value, json.loads((tmp_path / "model.json").read_text())
    assert best.keys() == {"alpha", "loss", "average"}
    assert best == {name: saved[name] for name in best}
    # Guessing would score a half.
    assert 0.8 < model["validation_score"].value <= 1
    assert 0.8 < score["score"].value <= 1 and score["test_rows"].value == 750
    for asset in (data, split, model, score):
        assert asset["dashboard"] == dg.MetadataValue.url(cluster.dashboard_link)

    assert "Models x steps: 9 x 1, 3 x 3, 1 x 9" in logs(instance, run.run_id, logging.INFO)
    assert not logs(instance, run.run_id, logging.WARNING)


def test_the_command_line_sums_futures_on_a_local_cluster(instance):
    # Here the step has a process of its own, as it has under Dagster's web server.
    config = json.dumps({"ops": {"futures_sum": {"config": SETTINGS["futures_sum"]}}})
    command = [sys.executable, "-m", "dagster", "asset", "materialize", "-f", definitions.__file__]
    subprocess.run([*command, "--select=futures_sum", "--config-json", config], check=True)
    reported = metadata(instance, "futures_sum")
    assert reported["sum"].value == -sum(x * x for x in range(200))
    assert reported["dashboard"].value.startswith("http://127.0.0.1:")


def test_the_programs_error_reaches_the_log(materialize, instance, tmp_path):
    run = materialize("split")
    assert not run.success and not run.get_asset_materialization_events()
    (error,) = logs(instance, run.run_id, logging.ERROR)
    assert str(tmp_path / "data") in error
