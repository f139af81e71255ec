"""Messages reach Dagster however a program cuts them into writes."""

import json
import sys

import dagster as dg
import pytest
from runs import metadata
from shardframe_dagster import ShardframeResource

WRITE_SLOWLY = """
import os, sys, time, dagster_pipes
path = dagster_pipes.decode_param(os.environ["DAGSTER_PIPES_MESSAGES"])["path"]
with open(path, "ab", buffering=0) as messages:
    for piece in sys.argv[1:]:
        messages.write(bytes.fromhex(piece))
        time.sleep(0.2)
"""


def message(method, **params):
    fields = {"__dagster_pipes_version": "0.1", "method": method, "params": params}
    return json.dumps(fields, ensure_ascii=False).encode()


def materialize(instance, cluster, pieces):
    @dg.asset
    def town(context: dg.AssetExecutionContext, shardframe: ShardframeResource):
        command = [sys.executable, "-c", WRITE_SLOWLY, *(piece.hex() for piece in pieces)]
        return shardframe.run(context, command).get_materialize_result()

    resource = ShardframeResource(address=cluster.scheduler_address)
    dg.materialize([town], resources={"shardframe": resource}, instance=instance)


def test_messages_may_come_in_pieces(instance, cluster):
    report = message(
        "report_asset_materialization",
        asset_key="town",
        metadata={"name": {"raw_value": "Tromsø", "type": "text"}},
        data_version=None,
    )
    cut = report.index("ø".encode()) + 1
    pieces = [message("opened", extras={}), b"\n", report[:cut], report[cut:] + b"\n"]
    materialize(instance, cluster, [*pieces, message("closed")])
    assert metadata(instance, "town")["name"].value == "Tromsø"


def test_a_broken_message_fails_the_step(instance, cluster):
    with pytest.raises(dg.Failure, match="is not JSON: b'nonsense"):
        materialize(instance, cluster, [b"nonsense\n"])
