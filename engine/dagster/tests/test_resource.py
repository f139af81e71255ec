"""The resource, with a Python program that reports what it was given."""

import os
import sys

import dagster as dg
import psutil
import pytest
from distributed import Client
from pydantic import ValidationError
from shardframe_dagster import ShardframeResource

ECHO = """
import os, sys, dagster_pipes
with dagster_pipes.open_dagster_pipes() as pipes:
    env = {key: os.environ[key] for key in ("SHARDFRAME_CLUSTER", "SHARDFRAME_PYTHON", "OWN")}
    pipes.report_custom_message([env, sys.argv[1:], pipes.extras, os.getcwd()])
"""


def in_asset(instance, resource, body):
    @dg.asset
    def subject(context: dg.AssetExecutionContext, shardframe: ShardframeResource):
        return body(context, shardframe) or dg.MaterializeResult()

    dg.materialize([subject], resources={"shardframe": resource}, instance=instance)


def test_a_program_gets_the_cluster_and_its_settings(instance, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("SCHEDULER", cluster.scheduler_address)
    messages = []

    def echo(context, shardframe):
        command = [sys.executable, "-c", ECHO, tmp_path]
        done = shardframe.run(context, command, extras={"a": 1}, env={"OWN": "b"}, cwd=tmp_path)
        messages.extend(done.get_custom_messages())

    in_asset(instance, ShardframeResource(address=dg.EnvVar("SCHEDULER")), echo)
    env = {
        "SHARDFRAME_CLUSTER": cluster.scheduler_address,
        "SHARDFRAME_PYTHON": sys.executable,
        "OWN": "b",
    }
    assert messages == [[env, [str(tmp_path)], {"a": 1}, str(tmp_path)]]


def test_a_local_cluster_is_as_asked_and_stops_even_after_a_failure(instance):
    workers, processes = [], []

    def look_and_fail(context, shardframe):
        assert shardframe.scheduler_address.startswith("tcp://127.0.0.1:")
        with Client(shardframe.scheduler_address) as client:
            workers.extend(client.scheduler_info()["workers"].values())
            processes.extend(map(psutil.Process, client.run(os.getpid).values()))
        shardframe.run(context, [sys.executable, "-c", "raise SystemExit(7)"])

    resource = ShardframeResource(workers=1, threads=3, memory_limit="1GiB")
    with pytest.raises(Exception, match="failed with code 7"):
        in_asset(instance, resource, look_and_fail)
    (worker,) = workers
    assert (worker["host"], worker["nthreads"], worker["memory_limit"]) == ("127.0.0.1", 3, 2**30)
    assert [process.is_running() for process in processes] == [False]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["./unbuilt"], "`./unbuilt` is not an executable"),
        ("program --flag", "`command` is a list"),
        ([], "`command` is a list"),
    ],
)
def test_a_bad_command_is_named(instance, cluster, command, cause):
    resource = ShardframeResource(address=cluster.scheduler_address)
    with pytest.raises((dg.Failure, ValueError), match=cause):
        in_asset(instance, resource, lambda context, shardframe: shardframe.run(context, command))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"address": ""}, "`address` is empty"), ({"memory_limit": "plenty"}, "plenty")],
)
def test_a_bad_setting_is_named(instance, settings, cause):
    with pytest.raises(dg.DagsterResourceFunctionError) as raised:
        in_asset(instance, ShardframeResource(**settings), lambda *_: None)
    assert cause in str(raised.value.__cause__)


def test_a_cluster_needs_a_worker():
    with pytest.raises(ValidationError, match="workers"):
        ShardframeResource(workers=0)


def test_there_is_no_cluster_outside_a_run():
    with pytest.raises(dg.DagsterInvariantViolationError, match="only during a run"):
        _ = ShardframeResource().scheduler_address
